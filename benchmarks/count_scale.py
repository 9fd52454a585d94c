"""Time `count` on a plate's lanes repeated, under a limit of memory."""

import json
import tempfile
from pathlib import Path

from count import Plate, arguments


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--times", type=int, nargs="+", default=[10])
    parser.add_argument("--memory", default="600M")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        plate = Plate(args.plate, Path(work), args.threads)
        plate.index()
        print("| Reads | Wall s | CPU s | Peak MB | Against the first |\n" + "| --- " * 5 + "|")
        first = None
        for times in (1, *args.times):
            command = plate.count_command(f"--memory {args.memory}", plate.repeated(times))
            usage = plate.run(command, args.repeats if times == 1 else 1)
            first = first or usage
            reads = json.loads((plate.work / "counts/summary.json").read_text())["reads"]
            print(usage.row(f"{reads:,}", f"{usage.wall / first.wall:.1f}x"))


if __name__ == "__main__":
    main()
