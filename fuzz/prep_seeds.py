"""Seeds for the harnesses of prep's parsers, and the steps that their records go through."""

import os

from harness import FOLDER

from fleetseq.prep.options import Options
from fleetseq.prep.run import prep
from prep.helpers import HEADER, line
from prep.plain import random_lines

REFERENCE, SITES, TABLE = FOLDER / "reference.fa", FOLDER / "sites.bed", FOLDER / "table.txt"
REFERENCE.write_text(f">chr1\n{'ACGTN' * 200}\n>chr2\n{'GGCAT' * 100}\n")
SITES.write_text("chr1\t22\t23\nchr1\t25\t31\nchr2\t0\t24\n")

TAGS = ["RG:Z:b", "OQ:Z:5555555555", "XA:A:x", "XB:B:s,-1,2", "XF:f:1.5", "XH:H:1F", "DT:Z:LB"]
LINES = [
    *(random_lines(seed, 4, 2) for seed in range(4)),
    [line(tags=TAGS), line(at=995, mate=("=", 996), tags=["MC:Z:10M", "BI:Z:x", "XI:i:-70000"])],
    [line(cigar="10S10N", tags=["RG:Z:a", "CG:B:I,80,80"])],
]
SAMS = [(HEADER + "".join(lines)).encode() for lines in LINES]
SMALL = {"threads": 1, "memory": 1 << 28}
CHAIN = {
    "mark_duplicates": True,
    "tagging_policy": "All",
    "barcode_tag": "RX",
    "clean_sam": True,
    "bqsr": TABLE,
    "reference": REFERENCE,
    "known_sites": [SITES],
    "use_original_qualities": True,
    "max_cycle": 40,
}


def through_every_kernel(data: bytes) -> None:
    source = FOLDER / "alignments"
    source.write_bytes(data)
    prep(source, FOLDER / "out.sam", Options(sorting_order="queryname", **SMALL))
    options = Options(sorting_order="coordinate", write_index=True, **CHAIN, **SMALL)
    prep(source, FOLDER / "out.bam", options)


def converted(sam: bytes) -> bytes:
    (FOLDER / "seed.sam").write_bytes(sam)
    prep(FOLDER / "seed.sam", FOLDER / "seed.bam", Options(**SMALL))
    return (FOLDER / "seed.bam").read_bytes()


def recalibrate(**options: object) -> None:
    (FOLDER / "reads.sam").write_bytes(SAMS[0])
    prep(FOLDER / "reads.sam", os.devnull, Options(**options, **SMALL))
