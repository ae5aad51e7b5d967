"""The options of the commands that open saved results."""

import argparse
from pathlib import Path

from pytest_statebench.data.domain import SPLITS
from pytest_statebench.results.sources import Source


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="the tasks that the results were made on")
    parser.add_argument(
        "--domain", help="a name, or module:attribute (default: the recorded one, else the folder's name)"
    )
    parser.add_argument("--split", choices=SPLITS, help="default: the recorded one, else test")


def source_of(args: argparse.Namespace) -> Source:
    return Source(args.domain, args.data and args.data.expanduser(), args.split)
