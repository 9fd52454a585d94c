"""What to tell the user once the workflow has run."""

import json
import logging
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)


def log_results(results: Path, since: float) -> None:
    """Sum up the plates counted after `since`. Their warnings would otherwise stay in the logs."""
    for path in sorted(results.glob("counts/*/summary.json")):
        if path.stat().st_mtime < since:
            continue
        summary, plate = _read(path), path.parent.name
        counted = sum(n for fate, n in summary["fates"].items() if fate.startswith("assigned"))
        share = counted / max(summary["reads"], 1)
        log.info(f"{plate}: {summary['reads']:,} reads, {share:.1%} of them assigned to a gene")
        for warning in summary["warnings"]:
            log.warning(f"{plate}: {warning}")


def fleet_usage(plates: list[Path]) -> str | None:
    """What the run that has just ended used and cost, beside the estimate."""
    from fleetseq.fleet.usage import last_usage
    from fleetseq.plan.spent import summarise

    if (usage := last_usage()) is None:
        return None
    counted = [folder for folder in plates if (folder / "summary.json").exists()]
    reads = sum(_read(folder / "summary.json")["reads"] for folder in counted)
    wells = sum(len((folder / "wells.tsv").read_bytes().splitlines()) - 1 for folder in counted)
    return summarise(usage, reads, wells)


def _read(summary: Path) -> dict[str, Any]:
    return dict(json.loads(summary.read_bytes()))
