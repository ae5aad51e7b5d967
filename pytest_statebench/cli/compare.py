"""`statebench compare`"""

import argparse
from pathlib import Path

from pytest_statebench.cli.common import add_source_options, say, source_of, warn_about
from pytest_statebench.errors import ExitStatus
from pytest_statebench.reports.contrast import Contrast
from pytest_statebench.reports.terminal import describe_contrast
from pytest_statebench.results.sources import counterpart, metrics_at


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="the baseline: a results folder or a metrics.json")
    parser.add_argument("b", type=Path, metavar="B", help="the run to hold against it")
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    source = source_of(args)
    warn_about(args.a, args.b)
    baselines = metrics_at(args.a, source)
    contrasts = [Contrast.of(counterpart(b, baselines, args.a), b) for b in metrics_at(args.b, source)]
    for position, contrast in enumerate(contrasts):
        say([""] * bool(position) + describe_contrast(contrast, args.a, args.b))
    return ExitStatus.OK
