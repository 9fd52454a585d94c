"""Every case of the real data, against the results of Picard and GATK."""

import csv
import os
import shutil
from pathlib import Path

import pysam
import pytest

from fleetseq.io.intervals import SpanReader
from prep.helpers import (
    SORT,
    metrics_of,
    prep,
    reads,
    records,
    refusal,
    run,
    tables_of,
    text_of,
    without_derived,
)

SPELLINGS = {
    "--OPTICAL_DUPLICATE_PIXEL_DISTANCE": "--optical-duplicates-pixel-distance",
    "--static-quantized-quals": "--sqq",
    "--quantize-quals": "--quantize-levels",
}


def cases(folder):
    """Without the data there is one empty case, which the `data` fixture then skips."""
    root = os.environ.get("FLEETSEQ_DATA")
    rows = [{"case": "all"}]
    if root:
        with Path(root, "prep", folder, "cases.tsv").open() as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return pytest.mark.parametrize("case", rows, ids=[row["case"] for row in rows])


def options_of(case):
    words = [
        w for w in case["options"].split() if w not in ("-", "true", "-indels", "--enable-baq")
    ]
    return [
        SPELLINGS.get(word, word.lower().replace("_", "-")) if word.startswith("--") else word
        for word in words
    ]


def listed(folder, cell):
    return [folder / name for name in cell.split(",")]


def place(read):
    return (
        f"{read.query_name}\t{read.flag}\t{read.reference_name or '*'}\t{read.reference_start + 1}"
    )


@cases("markdup")
def test_duplicates(case, data, tmp_path):
    folder = data / "prep" / "markdup"
    words = options_of(case) + SORT * (case["sort_first"] == "yes")
    words += ["--wrap-pixel-coordinates"] * ("VERSION-SENSITIVE" in case["note"])
    out, metrics = tmp_path / "out.bam", tmp_path / "metrics.txt"
    prep(*listed(folder, case["inputs"]), out, "--mark-optical-duplicates", metrics, *words)
    found = reads(out)
    typed = [f"{place(read)}\t{read.get_tag('DT')}" for read in found if read.has_tag("DT")]
    results = {
        "flags": sorted(map(place, found)),
        "order": list(map(place, found)),
        "dt": sorted(typed),
        "metrics": metrics_of(metrics).splitlines(),
    }
    for path in listed(folder, case["expected"]):
        assert results[path.name.split(".")[1]] == text_of(path).splitlines(), path.name


def observations(path):
    tables = tables_of(path)
    return [
        [row[:2] + row[3:5] for row in tables["RecalTable0"] if row[1] == "M"],
        [row[:3] + row[4:5] for row in tables["RecalTable1"] if row[2] == "M"],
        [row[:5] + row[6:7] for row in tables["RecalTable2"] if row[4] == "M"],
    ]


def qualities(path):
    return sorted((place(read), read.query_qualities_str) for read in reads(path))


@cases("bqsr")
def test_recalibration(case, data, tmp_path):
    folder = data / "prep" / "bqsr"
    out, table = tmp_path / "out.bam", tmp_path / "recal.txt"
    sites = ",".join(map(str, listed(folder, case["known_sites"])))
    words = ["--reference", folder / case["reference"], "--known-sites", sites, *options_of(case)]
    words += [*SORT, "--mark-duplicates"] * (case["sort_and_mark_first"] == "yes")
    prep(folder / case["input"], out, "--bqsr", table, *words)
    compared = case["compare"].split("+")
    assert set(compared) <= {"all", "observations", "qualities"}
    if "all" in compared:
        assert tables_of(table) == tables_of(folder / case["expected_table"])
        assert records(out) == records(folder / case["expected_bam"])
    if "observations" in compared:
        assert observations(table) == observations(folder / case["expected_table"])
    if "qualities" in compared:
        assert qualities(out) == qualities(folder / case["expected_bam"])


def test_site_that_ends_in_a_deletion_follows_current_gatk(data, tmp_path):
    folder, table = data / "prep" / "bqsr", tmp_path / "recal.txt"
    prep(
        *(folder / "inputs/ceu-chr20.bam", os.devnull, "--bqsr-tables-only", table),
        *("--reference", folder / "ref/b37-20-21.padded.fa.gz"),
        *("--known-sites", folder / "sites/dbsnp-chr20-1m.vcf"),
    )
    assert sum(int(row[4]) for row in tables_of(table)["RecalTable0"]) == 124878


def test_files_converted_by_elprep(data, tmp_path):
    folder, table = data / "prep" / "bqsr", tmp_path / "recal.txt"
    prep(
        *(folder / "../markdup/inputs/hiseqx-mito.bam", os.devnull, "--bqsr-tables-only", table),
        *("--bqsr-reference", folder / "ref/hg38-chrM.elfasta"),
        *("--known-sites", folder / "sites/calls-chrM.elsites"),
    )
    assert tables_of(table) == tables_of(folder / "expected/hiseqx-mito.recal.txt.gz")


def whole(read):
    """A record without regard to the order of its tags, which GATK changes."""
    cells = read.to_string().split("\t")
    return cells[:11], sorted(cells[11:])


@cases("apply")
def test_applying(case, data, tmp_path, capsys):
    folder, out = data / "prep" / "apply", tmp_path / "out.bam"
    words = [folder / case["input"], out, "--bqsr-apply", folder / case["table"], *options_of(case)]
    if case["expected"] == "error":
        assert "--max-cycle" in refusal(capsys, "prep", *words)
        assert not out.exists()
    else:
        prep(*words)
        assert list(map(whole, reads(out))) == list(map(whole, reads(folder / case["expected"])))


@cases("gather")
def test_gathering(case, data, tmp_path):
    folder, out = data / "prep" / "gather", tmp_path / "out.txt"
    run("gather-recal", *listed(folder, case["inputs"]), "-o", out)
    assert tables_of(out) == tables_of(folder / case["expected"])
    if "compares the text" in case["note"]:  # the expected file has lost its last, empty line
        assert out.read_text().rstrip("\n") == text_of(folder / case["expected"]).rstrip("\n")


def first_columns(path):
    return [line.split("\t")[:6] for line in path.read_text().splitlines() if line[0] != "@"]


@cases("formats")
def test_formats(case, data, tmp_path):
    folder = data / "prep" / "formats"
    source = folder / case["input"]
    if source.suffix in (".vcf", ".bed"):
        assert sum(len(spans) for _, spans in SpanReader(source)) == int(case["records"])
        return
    words = []
    if case["reference"] != "-":  # a copy, since htslib writes an index beside it
        words = ["--reference", shutil.copy(folder / case["reference"], tmp_path)]
    prep(source, tmp_path / "out.bam", *words)
    prep(tmp_path / "out.bam", tmp_path / "out.sam")
    found = records(tmp_path / "out.sam")
    assert len(found) == int(case["records"])
    if source.suffix == ".sam":  # htslib's SAM parser changes some flags, and prep must not
        assert found == records(source)
        assert first_columns(tmp_path / "out.sam") == first_columns(source)
    elif source.suffix == ".bam":
        assert found == records(tmp_path / "out.bam") == records(source)
    else:
        assert without_derived(found) == without_derived(records(folder / case["expected_sam"]))
        prep(tmp_path / "out.sam", tmp_path / "out.cram", *words)
        assert pysam.view("-T", words[1], str(source)).splitlines() == found
        again = pysam.view("-T", words[1], str(tmp_path / "out.cram")).splitlines()
        assert without_derived(again) == without_derived(found)
