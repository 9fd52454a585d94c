"""The word count example, on both executors."""

import random
import zlib
from collections import Counter

import pytest

from fleet.emulator import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("profile", ["aws-lambda", "aws-sqs"])
def test_each_shard_holds_just_its_own_words_with_their_counts(toy, tmp_path, profile):
    chance, expected = random.Random(1), Counter()
    (toy.folder / "text").mkdir()
    for number, size in enumerate([0, 10, 90_000]):
        words = [f"wörd{int(chance.paretovariate(0.3))}" for _ in range(size)]
        expected.update(words)
        text = "".join(chance.choice([" ", "\r\n", "\t "]) + word for word in words)
        (toy.folder / f"text/book {number}.txt").write_bytes(text.encode())
    with toy.cloud.worker(tmp_path / "node", tasks={"default": 2}):
        toy.run(profile, "-s", ROOT / "examples/wordcount/Snakefile", "--config", "shards=3")
    for shard in range(3):
        lines = (toy.folder / f"results/3-shards/{shard}.tsv").read_bytes().decode().splitlines()
        own = [word for word in expected if zlib.crc32(word.encode()) % 3 == shard]
        assert lines == [f"{word}\t{expected[word]}" for word in sorted(own)]
