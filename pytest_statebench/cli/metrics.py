"""`statebench metrics`"""

import argparse
from pathlib import Path

from pytest_statebench.cli.common import add_selection, read_selection, say
from pytest_statebench.errors import BenchError, ExitStatus, some
from pytest_statebench.files import write_json
from pytest_statebench.results.comparison import check_alike, compare
from pytest_statebench.results.metrics import compute_metrics
from pytest_statebench.results.store import OUTPUTS, ResultsFolder
from pytest_statebench.results.summary import describe_metrics


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--results-dir",
        type=Path,
        nargs="+",
        action="extend",
        metavar="DIR",
        help="default: outputs/<domain>. Several folders are merged as the shards of one run",
    )
    add_selection(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--output-dir", type=Path, metavar="DIR", help="default: the results folder")
    where.add_argument("--save-filepath", type=Path, metavar="FILE", help="write metrics.json alone, here")
    parser.add_argument("--ignore-missing-runs", action="store_true", help="accept missing and void episodes")
    parser.add_argument("--verbose", action="store_true", help="add mean turns and tool calls")
    parser.add_argument("--compare", type=Path, metavar="DIR", help="also test against this results folder")


def run(args: argparse.Namespace) -> int:
    if not args.results_dir and not args.domain:
        raise BenchError("name the results with --results-dir or --domain")
    folders = [ResultsFolder(path) for path in args.results_dir or [OUTPUTS / args.domain]]
    if len(folders) > 1 and not (args.output_dir or args.save_filepath):
        raise BenchError("merging several folders needs --output-dir")
    saved = read_selection(folders, args)
    if saved.gaps:
        say([f"missing: {len(saved.gaps)} of {len(saved.plan.slots)} episodes: {some(saved.gaps, 20)}"])
        if not args.ignore_missing_runs:
            say(["Nothing was written. Run those episodes, or pass --ignore-missing-runs."])
            return ExitStatus.INCONCLUSIVE

    if args.save_filepath:
        metrics = compute_metrics(saved.rows, saved.plan, verbose=args.verbose)
        write_json(args.save_filepath, metrics.model_dump())
    else:
        target = ResultsFolder(args.output_dir or folders[0].path)
        with target.locked():
            if len(folders) > 1:
                _gather(folders, target)
            if moved_to := target.archive_foreign_totals(saved.rows):
                say([f"earlier metrics were moved to {moved_to}"])
            metrics = target.write_metrics(saved.rows, saved.plan, verbose=args.verbose)
    say([*describe_metrics(metrics), f"{'results':<9}{args.save_filepath or target.path}"])
    if args.verbose:
        say(f"{name}: {value}" for name, value in metrics.metrics.items())
    if args.compare:
        other = read_selection([ResultsFolder(args.compare)], args)
        baseline = compute_metrics(other.rows, other.plan)
        check_alike(baseline, metrics)
        say(f"against {args.compare}, {answer}" for answer in compare(baseline, metrics).answers)
    if (unscored := [row.slot for row in saved.rows if not row.scored]) and not args.ignore_missing_runs:
        say([f"inconclusive: {len(unscored)} episodes are void or unscored: {some(unscored)}"])
        return ExitStatus.INCONCLUSIVE
    return ExitStatus.OK


def _gather(shards: list[ResultsFolder], target: ResultsFolder) -> None:
    """Copy the trajectories too, so that the merged folder can be verified, reported on and resumed."""
    others = [shard for shard in shards if shard.path.resolve() != target.path.resolve()]
    if len(others) == len(shards) and (moved_to := target.archive()):
        say([f"earlier results were moved to {moved_to}"])
    for shard in others:
        shard.copy_to(target, shard.slots())
