"""Input files as bytes or text, whatever their compression and encoding."""

import zlib
from collections.abc import Generator
from pathlib import Path
from typing import cast

from charset_normalizer import from_bytes
from isal import igzip_lib
from xopen import xopen

from fleetseq.errors import InputError

BLOCK = 4 << 20
_ISAL_ERROR = cast(type[Exception], igzip_lib.IsalError)  # its stub calls it an instance
UNPACKING_ERRORS = (EOFError, OSError, zlib.error, _ISAL_ERROR)


def read_blocks(path: Path) -> Generator[bytes, None, None]:
    """The file's content, unpacked, in blocks of BLOCK bytes."""
    try:
        with xopen(path, "rb", threads=0) as stream:
            while block := stream.read(BLOCK):
                yield block
    except UNPACKING_ERRORS as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(path, error.strerror) from None
        raise InputError(path, f"the file is cut or corrupt ({error}); copy it again") from None


def read_bytes(path: Path, limit: int) -> bytes:
    blocks = []
    size = 0
    for block in read_blocks(path):
        size += len(block)
        if size > limit:
            raise InputError(path, f"holds over {limit >> 20} MB; is it the file that you meant?")
        blocks.append(block)
    return b"".join(blocks)


def decode(data: bytes, path: Path) -> str:
    """Text with \\n line ends, from the encodings that editors and spreadsheets save."""
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(path, "is not a text file; save it as UTF-8 text")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
