"""The folder that count and merge write, read back with every name as text."""

import csv
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from xopen import xopen

from fleetseq.errors import InputError
from fleetseq.io.text import UNPACKING_ERRORS

WELL_NUMBERS = re.compile(r"reads(_.*)?|umis|genes|(spike|mito)_share|saturation")
_FEATURE_NUMBERS = re.compile("reads|umis|ambiguous_reads")
_CHUNK_CELLS = 4_000_000


@dataclass(frozen=True, repr=False)
class Results:
    """One plate's results. Each table is read when it is first asked for."""

    folder: Path
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Results of {self.summary['reads']:,} reads in {self.folder}>"

    @cached_property
    def wells(self) -> pd.DataFrame:
        """A row for each well: its barcode and place, its figures, and the sheet's columns."""
        needed = ["well", "plate", "position", "reads", "umis", "genes"]
        needed += ["barcode", "spike_share", "mito_share", "saturation"]
        return _read_table(self.folder / "wells.tsv", WELL_NUMBERS, needed).set_index("well")

    @cached_property
    def features(self) -> pd.DataFrame:
        """A row for each feature: its ID, biotype, kind and totals."""
        table = _read_table(self.folder / "features.tsv", _FEATURE_NUMBERS, ["feature", "kind"])
        return table.set_index("feature")

    @cached_property
    def copies(self) -> pd.DataFrame:
        """How many of each well's molecules were read once, twice and so on."""
        numbers = re.compile("copies|molecules")
        return _read_table(self.folder / "copies.tsv", numbers, ["well", "copies", "molecules"])

    @cached_property
    def umis(self) -> pd.DataFrame:
        """Molecules, with features as rows and wells as columns."""
        return self._frame("umis")

    @cached_property
    def reads(self) -> pd.DataFrame:
        """Reads, with features as rows and wells as columns."""
        return self._frame("reads")

    @property
    def fates(self) -> "pd.Series[int]":
        """The number of reads that met each fate."""
        return pd.Series(self.summary["fates"], name="reads").rename_axis("fate")

    def sparse(self, name: str) -> sparse.csr_matrix:
        """The matrix NAME.tsv.gz, such as "umis", without ever holding its zeros."""
        path = self.folder / f"{name}.tsv.gz"
        wells = list(self.wells.index)
        with _intact(path), xopen(path, "rt", encoding="utf-8", threads=0) as stream:
            header = next(csv.reader([stream.readline()], delimiter="\t"))
            if header[1:] != wells:
                raise ValueError("its wells are not those of wells.tsv")
            chunks = pd.read_csv(
                stream,
                sep="\t",
                header=None,
                usecols=range(1, len(header)),
                dtype=np.int64,
                chunksize=_CHUNK_CELLS // len(header) + 1,
            )
            matrix = sparse.vstack([sparse.csr_matrix(chunk.to_numpy()) for chunk in chunks])
            if matrix.shape[0] != len(self.features):
                raise ValueError("its features are not those of features.tsv")
        return matrix

    def _frame(self, name: str) -> pd.DataFrame:
        counts = self.sparse(name).toarray()
        return pd.DataFrame(counts, index=self.features.index, columns=self.wells.index, copy=False)


def read_results(folder: str | os.PathLike[str]) -> Results:
    """Open the folder of a finished `count` or `merge`."""
    path = Path(folder) / "summary.json"
    if not path.is_file():
        problem = "has no summary.json" if Path(folder).is_dir() else "is not a folder"
        raise InputError(folder, f"{problem}; give the folder that count or merge wrote")
    with _intact(path):
        summary = json.loads(path.read_bytes())
        if not isinstance(summary, dict) or not {"reads", "fates", "settings"} <= summary.keys():
            raise ValueError("it lacks reads, fates or settings")
    return Results(Path(folder), summary)


def _read_table(path: Path, numbers: re.Pattern[str], needed: list[str]) -> pd.DataFrame:
    with _intact(path):
        table = pd.read_csv(path, sep="\t", dtype=str, na_filter=False)
        if missing := [column for column in needed if column not in table]:
            raise ValueError(f"it has no column {missing[0]}")
        for column in filter(numbers.fullmatch, table.columns):
            table[column] = pd.to_numeric(table[column].mask(table[column].isin(["", "NA"])))
    return table


@contextmanager
def _intact(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(path, "is missing; count the plate again") from None
    except (ValueError, *UNPACKING_ERRORS) as error:
        raise InputError(path, f"is cut or altered ({error}); count the plate again") from None
