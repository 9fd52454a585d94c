"""Measure the share of `count`'s work that more cores cannot spread. Needs py-spy.

That is all the main thread's time, and the time for which any other thread holds the GIL.
"""

import sys
import tempfile
from pathlib import Path
from shlex import quote

from count import Plate, arguments

RATE = 200
TIMED = (
    "import sys, time; from fleetseq.cli import main; main(sys.argv[2:]); "
    "print(time.thread_time(), time.process_time(), file=open('times', 'w'))"
)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--times", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        plate = Plate(args.plate, Path(work), args.threads)
        plate.index()
        plate.run(
            f"py-spy record --gil --threads --nonblocking --format raw --rate {RATE} -o stacks -- "
            f"{quote(sys.executable)} -c {quote(TIMED)} "
            f"{plate.count_command(reads=plate.repeated(args.times))} || test -s stacks"
        )
        main_thread, total = map(float, Path(work, "times").read_text().split())
        stacks = [line.rpartition(" ") for line in Path(work, "stacks").read_text().splitlines()]
        with_gil = sum(int(seen) for stack, _, seen in stacks if "_bootstrap (thr" in stack) / RATE
        print(f"All threads: {total:.1f} CPU s")
        print(f"The main thread: {main_thread:.2f} s. Other threads with the GIL: {with_gil:.2f} s")
        print(f"Serial share: {(main_thread + with_gil) / total:.1%}")


if __name__ == "__main__":
    main()
