"""`statebench show`"""

import argparse
from pathlib import Path

from pytest_statebench.cli.common import say
from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.files import read_model
from pytest_statebench.records.result import Result
from pytest_statebench.reports.terminal import describe_episode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="TRAJECTORY", help="such as outputs/travel/run1/<id>.json")
    parser.add_argument("--full", action="store_true", help="do not cut long arguments and results of calls")


def run(args: argparse.Namespace) -> int:
    result = None if args.path.is_dir() else read_model(args.path, Result)
    if not (result and (result.conversation or result.format_version)):
        raise BenchError(f"{args.path} is not a trajectory; name one episode's file, run<N>/<task_id>.json")
    say(describe_episode(result, full=args.full))
    return ExitStatus.OK
