"""`statebench generate`"""

import argparse
from pathlib import Path

from pytest_statebench.authoring.generator import TEST_TASKS, TRAIN_TASKS, generate
from pytest_statebench.authoring.requests import hard_domains
from pytest_statebench.domains import BUILT_IN
from pytest_statebench.errors import ExitStatus


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, required=True, metavar="N", help="one seed, one set of tasks")
    parser.add_argument("--output-dir", type=Path, required=True, metavar="DIR", help="the data folder")
    parser.add_argument("--domain", choices=[*BUILT_IN, "all"], default="all", help="default: all")
    parser.add_argument("--hard", action="store_true", help="hard tasks, like those of bundled:hard")


def run(args: argparse.Namespace) -> int:
    every = hard_domains() if args.hard else list(BUILT_IN)
    domains = every if args.domain == "all" else [args.domain]
    root = args.output_dir.expanduser()
    generate(domains, args.seed, root, hard=args.hard)
    for domain in domains:
        print(f"{domain}: {TRAIN_TASKS} train and {TEST_TASKS} test tasks")
    print(f"run them with --statebench-data={root}")
    return ExitStatus.OK
