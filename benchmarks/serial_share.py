"""Run a fleetseq command, and print the share of its CPU time that more cores cannot spread.

That is all of the directing thread's, and what other threads spend while they hold the GIL.
Usage: python serial_share.py count ... (Linux, with a C compiler)
"""

import ctypes
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from shlex import join

COMMAND = join([sys.executable, str(Path(__file__).resolve())])
TICK_MICROSECONDS = 4000


def load_sampler() -> ctypes.CDLL:
    source = Path(__file__).with_name("serial_sampler.c")
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/sampler.so"
        headers = f"-I{sysconfig.get_path('include')}"
        subprocess.run(["cc", "-shared", "-fPIC", headers, source, "-o", library], check=True)
        return ctypes.CDLL(library)


def share_in(log: Path) -> str:
    """The figures that a run of COMMAND left in its log."""
    return log.read_text().rpartition("Serial share: ")[2].strip()


def main() -> None:
    from fleetseq import cli

    sampler = load_sampler()
    sampler.sample_every(TICK_MICROSECONDS)
    status = cli.main()
    sampler.sample_every(0)
    _, with_gil, free = (ctypes.c_long * 3).in_dll(sampler, "samples")
    directing = time.thread_time() / time.process_time()
    locked = (1 - directing) * with_gil / (with_gil + free)
    print(f"Serial share: {directing + locked:.1%} ({directing:.1%} directing, {locked:.1%} GIL)")
    sys.exit(status)


if __name__ == "__main__":
    main()
