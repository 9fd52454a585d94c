"""The two steps of a word count. A word is whatever lies between ASCII white space.

wordcount.py map TEXT SHARD...      count a text, and deal its words to the shards by hash
wordcount.py reduce TOTAL SHARD...  add up one shard from every text
"""

import sys
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

BLOCK = 1 << 18


def map_text(text: Path, shards: list[Path]) -> None:
    counts: Counter[bytes] = Counter()
    with text.open("rb") as stream:
        cut = b""
        while block := stream.read(BLOCK):
            words = (cut + block).split()
            cut = b"" if block[-1:].isspace() else words.pop()
            counts.update(words)
        counts.update(cut.split())
    dealt: list[list[tuple[bytes, int]]] = [[] for _ in shards]
    for entry in counts.items():
        # Python's own hash() differs from process to process.
        dealt[zlib.crc32(entry[0]) % len(shards)].append(entry)
    for shard, entries in zip(shards, dealt, strict=True):
        write_counts(shard, entries)


def reduce_shard(total: Path, parts: list[Path]) -> None:
    counts: dict[bytes, int] = {}
    for part in parts:
        fields = part.read_bytes().split()
        for word, count in zip(fields[::2], map(int, fields[1::2]), strict=True):
            counts[word] = counts.get(word, 0) + count
    write_counts(total, sorted(counts.items()))


def write_counts(path: Path, entries: Iterable[tuple[bytes, int]]) -> None:
    with path.open("wb") as stream:
        stream.writelines(b"%b\t%d\n" % entry for entry in entries)


if __name__ == "__main__":
    step, first, *rest = sys.argv[1:]
    {"map": map_text, "reduce": reduce_shard}[step](Path(first), list(map(Path, rest)))
