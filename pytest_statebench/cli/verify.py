"""`statebench verify`"""

import argparse
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from pytest_statebench.audit.archives import unpacked
from pytest_statebench.audit.verification import Verification, verify
from pytest_statebench.cli.common import add_source_options, say, source_of, warn_about
from pytest_statebench.errors import ExitStatus
from pytest_statebench.reports.terminal import describe_verification
from pytest_statebench.results.sources import Source, find_folders
from pytest_statebench.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, metavar="DIR|ZIP", help="a domain's results, their parent, or a zip"
    )
    add_source_options(parser)
    parser.add_argument(
        "--checks", metavar="FUNCTIONS", help="the run's checks, to run again: module:function,..."
    )


def run(args: argparse.Namespace) -> int:
    is_archive = args.path.is_file()
    with unpacked(args.path) if is_archive else nullcontext(args.path) as root:
        checks = Settings.parse({"checks": args.checks}).checks
        runs = verify_all(root, source_of(args), Path() if is_archive else root, checks)
    return ExitStatus.FAILED if any(run.problems for run in runs) else ExitStatus.OK


def verify_all(
    root: Path, source: Source, shown_as: Path, checks: Sequence[object] = ()
) -> list[Verification]:
    """Verify each domain under `root`, and print what was found."""
    runs = []
    warn_about(root)
    for folder in find_folders(root):
        runs.append(verify(folder, source, checks))
        say(describe_verification(runs[-1], shown_as / folder.path.relative_to(root)))
    return runs
