"""Time a shell command, and read its peak memory."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts from its parent's, so a small process does the launching.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
shell = os.posix_spawnp(
    "bash", ["bash", "-eo", "pipefail", "-c", sys.argv[1]], os.environ,
    file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)],
)
_, status, usage = os.wait4(shell, 0)
print(status, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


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
        report = subprocess.check_output(
            [sys.executable, "-S", "-c", _LAUNCHER, command], stderr=output
        )
    status, wall, cpu, peak_kb = map(float, report.split())
    if status:
        raise SystemExit(f"failed: {command}\n{log.read_text()[-2000:]}")
    return Usage(wall, cpu, peak_kb * 1024 / 1e6)
