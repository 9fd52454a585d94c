"""Write a plate's HTML report and h5ad file, join plates, or report on a prepared sample."""

import argparse
import logging
from pathlib import Path

from fleetseq.errors import FleetseqError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="*", type=Path, metavar="DIR", help="results of count or merge")
    add(
        "-o", "--output", type=Path, metavar="DIR", help="where to write (default: the same folder)"
    )
    add(
        "--name",
        action="append",
        default=[],
        help="the plate's or sample's name, once for each DIR (default: the folder's name)",
    )
    add("--join", action="store_true", help="write one matrix over all the plates, to -o")
    add = parser.add_argument_group("a prepared sample, in place of DIR").add_argument
    add("--metrics", type=Path, metavar="FILE", help="its duplicate metrics")
    add("--recal", type=Path, metavar="TABLE", help="its recalibration table")
    add(
        "--recal-after", type=Path, metavar="TABLE", help="a table made from the recalibrated reads"
    )
    add("--alignments", type=Path, metavar="FILE", help="prep's output, for the methods paragraph")


def run(args: argparse.Namespace) -> None:
    if args.metrics or args.recal or args.recal_after or args.alignments:
        _report_sample(args)
        return
    if not args.folders:
        raise FleetseqError("give the folder that count wrote or, for prep, --metrics or --recal")
    names = args.name or [folder.resolve().name for folder in args.folders]
    if len(names) != len(args.folders):
        raise FleetseqError(f"give --name once for each of the {len(args.folders)} folders")
    if args.join:
        _join(args.folders, names, args.output)
        return
    if args.output and len(args.folders) > 1:
        raise FleetseqError("several reports cannot share -o; leave it out, or add --join")

    from fleetseq.report.plate import write_plate_report
    from fleetseq.report.results import read_results

    for results, name in zip(list(map(read_results, args.folders)), names, strict=True):
        log.info("wrote %s", write_plate_report(results, args.output or results.folder, name))


def _join(folders: list[Path], names: list[str], output: Path | None) -> None:
    from fleetseq.report.join import write_joined
    from fleetseq.report.results import read_results

    if output is None:
        raise FleetseqError("--join needs -o DIR")
    if len(set(names)) < len(names):
        raise FleetseqError("two plates have one name; give each its own with --name")
    if not all(name.isprintable() for name in names):
        raise FleetseqError("a plate's name holds a tab or a line break; give another with --name")
    write_joined(dict(zip(names, map(read_results, folders), strict=True)), output)
    log.info("joined %d plates in %s", len(names), output)


def _report_sample(args: argparse.Namespace) -> None:
    from fleetseq.report.prep import write_prep_report

    if args.folders or args.join or len(args.name) > 1:
        raise FleetseqError("a report is of a plate's folder or of one prepared sample, not both")
    if args.recal_after and not args.recal:
        raise FleetseqError("--recal-after needs --recal, the table from before recalibration")
    if not (source := args.metrics or args.recal):
        raise FleetseqError("a prepared sample's report needs --metrics or --recal")
    page = write_prep_report(
        args.output or source.parent,
        args.name[0] if args.name else source.name.partition(".")[0],
        metrics=args.metrics,
        recal=args.recal,
        recal_after=args.recal_after,
        alignments=args.alignments,
    )
    log.info("wrote %s", page)
