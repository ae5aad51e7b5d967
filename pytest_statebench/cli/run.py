"""`statebench run`: every plugin option without its prefix. Anything else goes to pytest as it is."""

import argparse

import pytest

from pytest_statebench.errors import BenchError
from pytest_statebench.settings import OPTIONS


def configure(parser: argparse.ArgumentParser) -> None:
    for option in OPTIONS:
        parser.add_argument(*option.flags(), dest=option.field, **option.argparse_keywords)
    parser.add_argument("--task", nargs="+", default=[], metavar="ID", help="task ids, with spaces between")
    parser.epilog = "Other arguments, such as -n 16 or -k refund, are handed to pytest."
    parser.set_defaults(pytest_args=[])


def run(args: argparse.Namespace) -> int:
    if args.domain is None and args.suite is None:
        raise BenchError("name what to run with --domain or --suite")
    if args.task:
        args.tasks = ",".join(filter(None, [args.tasks, *args.task]))
    flags = [
        f"--statebench-{option.name}={value}" if option.metavar else f"--statebench-{option.name}"
        for option in OPTIONS
        if (value := getattr(args, option.field)) is not None
    ]
    return pytest.main([*flags, *args.pytest_args])
