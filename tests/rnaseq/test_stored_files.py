"""Files that users may have kept. Never make them again: add a folder for a new version."""

from pathlib import Path

import pytest

from fleetseq.cli import main
from rnaseq.bench import matrix

STORED = Path(__file__).parents[1] / "stored/counting-1"


@pytest.mark.parametrize("name", ["chunk.fsc", "records.fsh", "shard.fsp"])
def test_the_first_formats_give_the_counts_they_gave(tmp_path, name):
    index, source = ["--index", str(STORED)], str(STORED / name)
    if name == "chunk.fsc":
        assert main(["align", *index, "-o", str(tmp_path / "records"), source]) == 0
        source = str(tmp_path / "records")
    assert main(["merge", *index, "-o", str(tmp_path), source]) == 0
    assert matrix(tmp_path / "umis.tsv.gz").equals(matrix(STORED / "umis.tsv"))
