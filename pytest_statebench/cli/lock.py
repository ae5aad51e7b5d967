"""`statebench lock`"""

import argparse
from pathlib import Path

from pytest_statebench.data.domain import load_domain
from pytest_statebench.data.lock import write_lock
from pytest_statebench.data.schema import write_schema
from pytest_statebench.errors import ExitStatus


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--domain", required=True, help="a name, or module:attribute")
    parser.add_argument("--data", type=Path, metavar="DIR", help="default: the domain's own folder")


def run(args: argparse.Namespace) -> int:
    domain = load_domain(args.domain, args.data)
    task_ids = domain.task_ids("all")
    domain.validate(task_ids)
    write_lock(domain)
    write_schema(domain.folder.root)
    print(f"locked {len(task_ids)} tasks in {domain.folder.lock}")
    return ExitStatus.OK
