"""References and known sites in each form, their cache, and the files of earlier releases."""

import gzip
import os
from pathlib import Path

import pysam
import pytest

from fleetseq.io import intervals, text
from fleetseq.prep import packed, reference, sites
from prep.helpers import line, prep, refusal, run, write_sam

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def table(dna, tmp_path):
    def count(known=dna / "known.vcf", genome=dna / "reference.fa"):
        words = ["--bqsr-tables-only", tmp_path / "table", "--reference", genome]
        prep(dna / "reads.bam", os.devnull, *words, "--known-sites", known)
        return (tmp_path / "table").read_text()

    return count


def test_every_form_gives_the_same_table(dna, tmp_path, table, monkeypatch):
    expected = table()
    for name in ("reference.fa", "known.vcf"):
        pysam.tabix_compress(str(dna / name), str(tmp_path / f"{name}.gz"))
    assert table(tmp_path / "known.vcf.gz", tmp_path / "reference.fa.gz") == expected

    rows = [row.split() for row in (dna / "known.vcf").read_text().splitlines() if row[0] != "#"]
    bed = [f"{contig}\t{int(at) - 1}\t{at}\n" for contig, at, *_ in reversed(rows)]
    (tmp_path / "a.bed").write_text("".join(bed[::2]))
    (tmp_path / "b.bed.gz").write_bytes(gzip.compress("".join(bed[1::2]).encode()))
    assert table(f"{tmp_path}/a.bed,{tmp_path}/b.bed.gz") == expected != table(tmp_path / "a.bed")

    run("pack", "--reference", dna / "reference.fa", "-o", tmp_path / "bases")
    run("pack", "--known-sites", dna / "known.vcf", "-o", tmp_path / "sites")
    assert table(tmp_path / "sites", tmp_path / "bases") == expected

    for module in (text, intervals):  # as if the files were large
        monkeypatch.setattr(module, "BLOCK", 97)
    assert table() == table(f"{tmp_path}/a.bed,{tmp_path}/b.bed.gz") == expected


def test_files_are_parsed_once_until_they_change(dna, tmp_path, table, monkeypatch, cache):
    monkeypatch.setattr(packed, "CACHED_FROM", 0)
    known = tmp_path / "known.vcf"
    known.write_text((dna / "known.vcf").read_text())
    expected = table(known)
    with monkeypatch.context() as patch:
        patch.delattr(sites, "SpanReader")
        patch.delattr(reference, "read_blocks")
        assert table(known) == expected
    for path in cache.iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert table(known) == expected
    known.write_text("##fileformat=VCFv4.2\n#CHROM\n")
    assert table(known) != expected


def test_a_cache_that_cannot_be_written_is_done_without(table, monkeypatch, cache):
    expected = table()
    monkeypatch.setattr(packed, "CACHED_FROM", 0)
    cache.write_text("a file, where a folder would have to be made")
    assert table() == expected


def test_end_in_a_vcf_gives_the_span(tmp_path):
    rows = ["1\t5\t.\tAC\tA\t.\t.\tSVEND=9", "1\t7\t.\tA\t<DEL>\t.\t.\tX;END=20\tGT\t0/1"]
    (tmp_path / "a.vcf").write_text("\n".join(["##fileformat=VCFv4.3", *rows]))
    found = [
        span for _, spans in intervals.SpanReader(tmp_path / "a.vcf") for span in spans.tolist()
    ]
    assert found == [[4, 6], [6, 20]]


def test_files_of_version_1_still_open(tmp_path, capsys):
    source = write_sam(tmp_path / "in.sam", [line(at=1)], "@SQ\tSN:chr1\tLN:11\n@RG\tID:a\n")
    words = ["--bqsr-tables-only", tmp_path / "table", "--known-sites", STORED / "v1.sites"]
    prep(source, os.devnull, *words, "--reference", STORED / "v1.bases")
    assert "40.0000             8    1.00" in (tmp_path / "table").read_text()
    run(
        "gather-metrics",
        STORED / "v1-counts-1.json",
        STORED / "v1-counts-2.json",
        "-o",
        tmp_path / "m",
    )
    assert "one\t0\t3\t0\t0\t0\t1\t1\t0.333333\t\n" in (tmp_path / "m").read_text()

    (tmp_path / "cut").write_bytes((STORED / "v1.bases").read_bytes()[:-3])
    assert "cut" in refusal(
        capsys, "prep", source, os.devnull, *words, "--reference", tmp_path / "cut"
    )
