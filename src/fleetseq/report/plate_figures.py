"""The plate report's charts of read fates, saturation and correlation."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from fleetseq.report.page import BLUE, GREEN, GREY, ORANGE, RED, embedded, short
from fleetseq.report.quality import Assessment, expected_molecules

MAX_DRAWN_WELLS = 1536
_MAX_CURVES = 384
_MAX_LABELS = 48


def fates_figure(fates: "pd.Series[int]") -> str:
    shares = fates[fates > 0].sort_values(kind="stable") / max(fates.sum(), 1)
    figure = Figure(figsize=(4.8, 0.9 + 0.25 * len(shares)), layout="constrained")
    axes = figure.subplots()
    colours = [GREEN if fate.startswith("assigned") else ORANGE for fate in shares.index]
    bars = axes.barh(list(shares.index), shares, color=colours)
    axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3)
    axes.set(xlim=(0, 1.12), xlabel="Share of all reads")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return embedded(figure)


def saturation_figure(copies: pd.DataFrame, flags: "pd.Series[str]") -> str:
    figure = Figure(figsize=(9.6, 3.3), layout="constrained")
    whole, each = figure.subplots(1, 2)
    depths = np.linspace(0, 2, 41)
    reads = (copies["copies"] * copies["molecules"]).sum()
    molecules = expected_molecules(copies, depths)
    whole.plot(depths[:21] * reads, molecules[:21], color=BLUE, lw=2, label="by thinning the reads")
    whole.plot(depths[20:] * reads, molecules[20:], "--", color=BLUE, label="estimated")
    whole.plot(reads, molecules[20], "o", color=BLUE, label="this run")
    whole.set_title("The whole plate")
    whole.legend(loc="lower right")

    wells = list(copies.groupby("well", sort=False))
    wells = wells[:: len(wells) // (_MAX_CURVES + 1) + 1]
    depths = np.linspace(0, 1, 13) ** 2
    for label, colour, flagged in (("passed", GREY, False), ("flagged", RED, True)):
        curves = [
            np.column_stack(
                [depths * (own["copies"] @ own["molecules"]), expected_molecules(own, depths)]
            )
            for well, own in wells
            if bool(flags[str(well)]) == flagged
        ]
        if curves:
            each.add_collection(
                LineCollection(curves, color=colour, lw=0.7, alpha=0.7, label=label)
            )
    each.autoscale()
    each.set_title("Each well")
    each.legend(loc="lower right")
    for axes in (whole, each):
        axes.set(xlabel="Assigned reads", ylabel="Molecules (UMIs)", xlim=0, ylim=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    return embedded(figure)


def correlation_figure(assessment: Assessment) -> str:
    step = len(assessment.flags) // (MAX_DRAWN_WELLS + 1) + 1
    profiles, names = assessment.profiles[::step], assessment.flags.index[::step]
    empty = np.asarray(~profiles.any(axis=1))
    correlations = np.ma.masked_where(empty[:, None] | empty, profiles @ profiles.T)
    figure = Figure(figsize=(7.6, 6.4), layout="constrained")
    axes = figure.subplots(subplot_kw={"facecolor": "#eaeef2"})
    lowest = np.clip(np.floor(np.quantile(correlations.compressed(), 0.01) * 10) / 10, 0, 0.5)
    # A pixel for each pair of 1,536 wells would make the page twelve megabytes.
    blending = "none" if len(names) <= 400 else "hanning"
    image = axes.imshow(correlations, "magma", vmin=lowest, vmax=1, interpolation=blending)
    ticks = range(0, len(names), len(names) // (_MAX_LABELS + 1) + 1)
    labels = [short(names[at]) for at in ticks]
    axes.set_xticks(ticks, labels, rotation=90, size=7)
    axes.set_yticks(ticks, labels, size=7)
    figure.colorbar(image, label="Pearson correlation", shrink=0.6)
    return embedded(figure)
