"""Run the workflow on a project. Other options, such as --dry-run or --cores, go to Snakemake."""

import argparse
import time
from pathlib import Path

from fleetseq.project.launch import run_workflow
from fleetseq.project.outcome import log_failures, log_results

PASS_THROUGH = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--profile",
        default="local",
        metavar="NAME",
        help="where jobs run: local (default), slurm, aws-batch, aws-lambda, aws-sqs or a path",
    )
    parser.add_argument(
        "-d",
        "--directory",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the project (default: the current folder)",
    )


def run(args: argparse.Namespace) -> int:
    start = time.time() - 1  # some file systems keep whole seconds
    status = run_workflow(args.directory, args.profile, args.extra)
    log_results(args.directory, since=start)
    if status:
        log_failures(args.directory, since=start)
    return status
