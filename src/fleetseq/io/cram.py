"""CRAM through pysam, in a child process that trades uncompressed BAM with us over a pipe."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from fleetseq.errors import InputError

MAGIC = b"CRAM"
_END_MARK = b"\xe0EOF"  # the position field of the last container, from version 2.1 on
_VIEW = (
    "import sys, pysam\n"
    "try: pysam.samtools.view(*sys.argv[1:], catch_stdout=False)\n"
    "except pysam.SamtoolsError as error: sys.exit(str(error))"
)


def check_whole(path: Path, name: str) -> None:
    with path.open("rb") as file:
        version = tuple(file.read(6)[4:])
        file.seek(max(0, path.stat().st_size - 38))
        if version != (2, 0) and _END_MARK not in file.read():
            raise InputError(name, "the file is cut short: it lacks the end-of-file container")


@contextmanager
def decoder(path: Path, name: str, reference: Path | None, threads: int) -> Iterator[IO[bytes]]:
    """The file as a BAM stream."""
    arguments = ["-u", "--input-fmt-option", "decode_md=0", str(path.absolute())]
    problem = "cannot decode this CRAM; is it whole, and is --reference the FASTA it was made with?"
    with _view(arguments, name, problem, reference, threads, subprocess.PIPE) as child:
        assert child.stdout
        yield child.stdout


@contextmanager
def encoder(
    output: IO[bytes], name: str, reference: Path | None, threads: int
) -> Iterator[IO[bytes]]:
    """A stream for BAM, which reaches `output` as CRAM."""
    arguments = [
        "-O",
        "cram,version=3.0,store_md=1,store_nm=1" + ",no_ref=1" * (not reference),
        "-",
    ]
    with _view(arguments, name, "cannot write CRAM", reference, threads, output) as child:
        assert child.stdin
        yield child.stdin


@contextmanager
def _view(
    arguments: list[str],
    name: str,
    problem: str,
    reference: Path | None,
    threads: int,
    output: int | IO[bytes],
) -> Iterator[subprocess.Popen[bytes]]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        if reference:
            arguments = ["-T", str(_indexable(reference, Path(folder))), *arguments]
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", _VIEW, "--no-PG", "-@", str(threads - 1), *arguments],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=log,
            env={"REF_PATH": folder} | dict(os.environ),  # without it, htslib asks a web server
        )
        assert child.stdin

        def check() -> None:
            if child.returncode:
                log.seek(0)
                said = log.read().decode(errors="replace").strip().splitlines()
                said = [line for line in said if line.startswith("[E::")] or said
                raise InputError(name, f"{problem} ({' '.join(said[:2])[:300]})") from None

        try:
            yield child
            child.stdin.close()
            if not (child.stdout and child.stdout.read(1)):  # or else only the header was wanted
                child.wait()
            check()
        except (InputError, BrokenPipeError):  # perhaps only the echo of the child's failure
            with suppress(subprocess.TimeoutExpired):
                child.wait(2)
            check()
            raise
        finally:
            child.kill()
            with suppress(BrokenPipeError), child:
                pass


def _indexable(reference: Path, folder: Path) -> Path:
    """The FASTA, or a link to it in a folder where htslib may write the index that it lacks."""
    with reference.open("rb") as file:
        compressed = file.read(2) == b"\x1f\x8b"
    if Path(f"{reference}.fai").exists() and (not compressed or Path(f"{reference}.gzi").exists()):
        return reference.absolute()
    (folder / reference.name).symlink_to(reference.absolute())
    return folder / reference.name
