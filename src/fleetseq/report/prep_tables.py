"""Picard's duplicate metrics and GATK's recalibration report, as DataFrames."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fleetseq.errors import InputError
from fleetseq.io.text import decode, read_bytes

MAX_BYTES = 512 << 20
_COUNTS = [
    "UNPAIRED_READS_EXAMINED",
    "READ_PAIRS_EXAMINED",
    "UNPAIRED_READ_DUPLICATES",
    "READ_PAIR_DUPLICATES",
    "READ_PAIR_OPTICAL_DUPLICATES",
    "ESTIMATED_LIBRARY_SIZE",
]
_RECAL_NUMBERS = ["QualityScore", "EmpiricalQuality", "Observations", "Errors"]


@dataclass(frozen=True)
class Recalibration:
    arguments: dict[str, str]
    qualities: pd.DataFrame  # a row for each read group and reported quality
    covariates: pd.DataFrame  # the same, for each cycle and each context


def read_duplicates(path: Path) -> pd.DataFrame:
    """A row for each library, counted in reads, apart from `pairs` and `library_size`."""
    text = decode(read_bytes(path, MAX_BYTES), path)
    block = re.search(r"(?m)^## METRICS CLASS.*DuplicationMetrics\s*\n((?:.+\n?)+)", text)
    try:
        lines = io.StringIO(block[1] if block else "")
        table = pd.read_csv(lines, sep="\t", dtype=str, na_filter=False, quoting=3)
        counts = table.set_index("LIBRARY")[_COUNTS].apply(pd.to_numeric).astype(float)
        if counts[_COUNTS[:-1]].isna().any(axis=None):
            raise ValueError
    except (ValueError, KeyError):
        raise InputError(path, "is not a whole file of duplicate metrics") from None
    single, pairs, single_copies, pair_copies, optical, size = (counts[key] for key in _COUNTS)
    columns = {
        "reads": single + 2 * pairs,
        "duplicates": single_copies + 2 * pair_copies,
        "optical": 2 * optical,
        "pairs": pairs - optical,  # those that sampled the library anew
        "library_size": size,
    }
    return pd.DataFrame(columns)


def read_recalibration(path: Path) -> Recalibration:
    text = decode(read_bytes(path, MAX_BYTES), path)
    tables = {}
    pattern = r"(?m)^#:GATKTable:\d+:(\d+):.*\n#:GATKTable:(\w+):.*\n(.+)\n((?:.+\n)*)"
    try:
        for stated, name, header, body in re.findall(pattern, text + "\n"):
            columns = header.split()
            # Only the first column, the read group, can hold blanks.
            rows = [line.rsplit(None, len(columns) - 1) for line in body.splitlines()]
            if len(rows) != int(stated) or any(len(row) != len(columns) for row in rows):
                raise ValueError
            tables[name] = pd.DataFrame(rows, columns=columns)
        qualities, covariates = (
            table[table["EventType"] == "M"].astype(dict.fromkeys(_RECAL_NUMBERS, float))
            for table in (tables["RecalTable1"], tables["RecalTable2"])
        )
        arguments = dict(tables["Arguments"].to_numpy())
    except (ValueError, KeyError):
        raise InputError(path, "is not a whole recalibration table") from None
    return Recalibration(arguments, qualities, covariates)


def pooled(table: pd.DataFrame, key: "str | pd.Series[int]") -> pd.DataFrame:
    """For each value of the key: its bases, and their quality as reported and as measured."""
    expected = table["Observations"] * 10 ** (-table["QualityScore"] / 10)
    sums = (
        table.assign(Expected=expected).groupby(key)[["Observations", "Errors", "Expected"]].sum()
    )
    bases = sums["Observations"]
    columns = {
        "bases": bases,
        "errors": sums["Errors"],
        "reported": -10 * np.log10(sums["Expected"] / bases),
        "measured": -10 * np.log10((sums["Errors"] + 1) / (bases + 2)),
    }
    return pd.DataFrame(columns)
