"""Time a shell command, and read its peak memory."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    peak_mb: float  # of the largest single process

    def row(self, label: str, *more: str) -> str:
        """A row of a Markdown table."""
        cells = [label, f"{self.wall:.2f}", f"{self.cpu:.2f}", f"{self.peak_mb:.0f}", *more]
        return f"| {' | '.join(cells)} |"


def measure(command: str, log: Path, repeats: int = 1) -> Usage:
    """Run `command` in bash with its output in `log`; return the run of median wall time."""
    runs = sorted((_once(command, log) for _ in range(repeats)), key=lambda run: run.wall)
    return runs[len(runs) // 2]


def _once(command: str, log: Path) -> Usage:
    with log.open("w") as output:
        start = time.perf_counter()
        shell = subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", command], stdout=output, stderr=subprocess.STDOUT
        )
        _, status, usage = os.wait4(shell.pid, 0)
        wall = time.perf_counter() - start
    if status:
        raise SystemExit(f"failed: {command}\n{log.read_text()[-2000:]}")
    return Usage(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
