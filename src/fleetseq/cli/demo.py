"""Make a small project of two plates and a DNA sample, and run the workflow on it.

Other options go to Snakemake.
"""

import argparse
from pathlib import Path

from fleetseq.project.bundle import install_workflow
from fleetseq.project.demo import write_demo
from fleetseq.project.launch import profile_path, run_workflow
from fleetseq.project.outcome import log_results

PASS_THROUGH = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path("demo"), metavar="DIR", help="default: demo"
    )
    parser.add_argument(
        "--profile", default="local", metavar="NAME", help="where jobs run (default: local)"
    )
    parser.add_argument("--no-run", action="store_true", help="only write the project")


def run(args: argparse.Namespace) -> int:
    profile_path(args.profile, args.folder)
    write_demo(args.folder)
    if args.no_run:
        install_workflow(args.folder)
        print(f"Wrote the demo project in {args.folder}.")
        return 0
    if status := run_workflow(args.folder, args.profile, args.extra):
        return status
    results = args.folder / "results"
    log_results(args.folder, since=0)
    if results.exists():
        print(f"The results are in {results}. Start with:")
    for pattern in ("counts/*/report.html", "joined/umis.tsv.gz", "prep/*.bam", "prep/*/*.html"):
        for path in sorted(results.glob(pattern)):
            print(f"  {path}")
    return 0
