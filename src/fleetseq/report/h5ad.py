"""Results as AnnData: wells by features, with the sheet's columns."""

import json

import pandas as pd
from anndata import AnnData
from scipy import sparse

from fleetseq.report.results import Results


def to_anndata(results: Results, umis: sparse.csr_matrix, flags: "pd.Series[str]") -> AnnData:
    """X holds the UMIs, and the layer "reads" the reads."""
    return AnnData(
        X=umis.T.tocsr(),
        layers={"reads": results.sparse("reads").T.tocsr()},
        obs=storable(results.wells.assign(flags=flags)),
        var=results.features.copy(),
        uns={"summary": json.dumps(results.summary)},
    )


def storable(table: pd.DataFrame) -> pd.DataFrame:
    """Each column becomes an HDF5 path, in which / and . have meanings."""
    titles: list[str] = []
    for original in table.columns:
        title = original.replace("/", "_")
        while title in (".", "_index", *titles) or (title != original and title in table):
            title += "_"
        titles.append(title)
    return table.set_axis(titles, axis="columns")
