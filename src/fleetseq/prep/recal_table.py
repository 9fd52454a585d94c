"""The counts of base quality recalibration, and the qualities that they imply."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fleetseq.prep import quantize

Key = TypeVar("Key")
MISMATCH = "M"  # reports may also count insertions and deletions, which GATK 4 does not apply
ARGUMENTS = {
    "binary_tag_name": "null",
    "covariate": "ReadGroupCovariate,QualityScoreCovariate,ContextCovariate,CycleCovariate",
    "default_platform": "null",
    "deletions_default_quality": "45",
    "force_platform": "null",
    "indels_context_size": "3",
    "insertions_default_quality": "45",
    "low_quality_tail": "2",
    "maximum_cycle_value": "500",
    "mismatches_context_size": "2",
    "mismatches_default_quality": "-1",
    "no_standard_covs": "false",
    "quantizing_levels": "16",
    "recalibration_report": "null",
    "run_without_dbsnp": "false",
    "solid_nocall_strategy": "THROW_EXCEPTION",
    "solid_recal_mode": "SET_Q_ZERO",
}
MODEL = {
    "max_cycle": "maximum_cycle_value",
    "context_size": "mismatches_context_size",
    "low_quality_tail": "low_quality_tail",
}


class Count(NamedTuple):
    observations: int
    errors: float


@dataclass
class RecalTable:
    """Keys are the leading columns of GATK's three tables, which start with the read group."""

    arguments: dict[str, str] = field(default_factory=lambda: dict(ARGUMENTS))
    groups: dict[tuple[str, str], Count] = field(default_factory=dict)
    reported: dict[tuple[str, str], float] = field(default_factory=dict)  # each group's quality
    qualities: dict[tuple[str, int, str], Count] = field(default_factory=dict)
    covariates: dict[tuple[str, int, str, str, str], Count] = field(default_factory=dict)
    histogram: list[int] = field(default_factory=list)  # observations by empirical quality
    quantized: list[int] = field(default_factory=list)

    def setting(self, name: str) -> int:
        return int(self.arguments.get(name, ARGUMENTS[name]))

    @property
    def model(self) -> dict[str, int]:
        """The settings that define cycles and contexts."""
        return {key: self.setting(name) for key, name in MODEL.items()}

    def add(self, other: "RecalTable") -> None:
        for key, count in other.groups.items():
            reported = other.reported[key]
            if key in self.groups:
                mine = (self.groups[key].observations, self.reported[key])
                reported = mean_quality([mine, (count.observations, reported)])
            self.reported[key] = reported
        _add(self.groups, other.groups)
        _add(self.qualities, other.qualities)
        _add(self.covariates, other.covariates)

    def derive_groups(self) -> None:
        """Sum the first table from the second, free of the rounding in a printed report."""
        rows: dict[tuple[str, str], list[tuple[int, Count]]] = {}
        for (group, quality, event), count in sorted(self.qualities.items()):
            rows.setdefault((group, event), []).append((quality, count))
        for key, own in rows.items():
            counts = [count for _, count in own]
            self.groups[key] = Count(sum(n for n, _ in counts), sum(e for _, e in counts))
            self.reported[key] = round(mean_quality((n, q) for q, (n, _) in own), 10)

    def derive_quantization(self) -> None:
        self.histogram = [0] * quantize.QUALITIES
        counts = list(self.qualities.values())
        empirical = empirical_qualities(counts, [key[1] for key in self.qualities])
        for quality, count in zip(empirical.tolist(), counts, strict=True):
            self.histogram[quality] += count.observations
        self.quantized = quantize.by_levels(self.histogram, self.setting("quantizing_levels"))


def mean_quality(parts: Iterable[tuple[int, float]]) -> float:
    """The quality whose error rate is the mean over so many bases of each quality."""
    total, expected = 0, 0.0
    for observations, quality in parts:
        total += observations
        expected += observations * 10 ** (quality / -10)
    return -10 * math.log10(expected / total) if total else 0.0


def empirical_qualities(counts: Iterable[Count], priors: ArrayLike) -> NDArray[np.int64]:
    """For each count, the quality from 0 to 60 with the highest posterior."""
    rows = list(counts)
    observations = np.array([row[0] for row in rows], float) + 2
    errors = np.floor(np.array([row[1] for row in rows], float) + 0.5) + 1
    most = 2.0**31 - 2  # GATK scales larger counts down to fit an int
    errors = np.where(observations > most, np.floor(errors * (most / observations) + 0.5), errors)
    correct = np.minimum(observations, most) - errors
    prior = np.asarray(priors, float)
    best, highest = np.zeros(len(rows), np.int64), np.full(len(rows), -np.inf)
    for quality in range(1, 61):  # 0 would mean that every base is wrong, and one never is
        rate = 10 ** (quality / -10)
        distance = np.minimum(np.abs(np.trunc(quality - prior)), 40)
        posterior = errors * math.log(rate) + correct * math.log1p(-rate) - 2 * distance**2
        best[posterior > highest] = quality
        highest = np.maximum(highest, posterior)
    return best


def _add(total: dict[Key, Count], other: dict[Key, Count]) -> None:
    for key, (observations, errors) in other.items():
        before = total.get(key, (0, 0.0))
        total[key] = Count(before[0] + observations, before[1] + errors)
