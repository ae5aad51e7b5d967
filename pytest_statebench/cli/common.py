"""Arguments and output that the commands share."""

import argparse
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pytest_statebench.data.domain import SPLITS
from pytest_statebench.errors import BenchError
from pytest_statebench.redaction import printable
from pytest_statebench.results.reading import SavedRun, read_run
from pytest_statebench.results.sources import Source, find_folders
from pytest_statebench.results.store import METRICS, ResultsFolder
from pytest_statebench.settings import MAX_WORKERS


def count(text: str) -> int:
    if not 1 <= int(text) <= MAX_WORKERS:
        raise argparse.ArgumentTypeError(f"must be from 1 to {MAX_WORKERS}")
    return int(text)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="the tasks that the results were made on")
    parser.add_argument(
        "--domain", help="a name, or module:attribute (default: the recorded one, else the folder's name)"
    )
    parser.add_argument("--split", choices=SPLITS, help="default: the recorded one, else test")


def source_of(args: argparse.Namespace) -> Source:
    return Source(args.domain, args.data and args.data.expanduser(), args.split)


def add_selection(parser: argparse.ArgumentParser) -> None:
    """Which of the saved episodes a command is about."""
    add_source_options(parser)
    parser.add_argument("--num-runs", type=count, metavar="N", help="default: every run")
    parser.add_argument("--num-runs-idx-start", type=count, metavar="N", help="the first run's number")


def warn_about(*paths: Path) -> None:
    """Print the caveats of the results that each path stands for."""
    for path in paths:
        with suppress(BenchError):
            for folder in find_folders(path.parent if path.name == METRICS else path):
                for caveat in folder.caveats():
                    print(printable(f"note: {caveat}"), file=sys.stderr)


def read_selection(
    folders: list[ResultsFolder], args: argparse.Namespace, *, any_judges: bool = False
) -> SavedRun:
    warn_about(*(folder.path for folder in folders))
    return read_run(
        folders,
        domain=args.domain,
        data=source_of(args).data,
        split=args.split,
        num_runs=args.num_runs,
        first_run=args.num_runs_idx_start,
        any_judges=any_judges,
    )


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))
