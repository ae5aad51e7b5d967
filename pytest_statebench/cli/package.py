"""`statebench package`"""

import argparse
from pathlib import Path

from pytest_statebench.audit.packaging import disagreements, objections, write_archive
from pytest_statebench.cli.common import add_source_options, say, source_of
from pytest_statebench.cli.verify import verify_all
from pytest_statebench.domains import BUILT_IN
from pytest_statebench.errors import BenchError, ExitStatus


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        type=Path,
        nargs="?",
        default=Path("outputs"),
        metavar="DIR",
        help="a domain's results, or their parent (default: outputs)",
    )
    parser.add_argument(
        "--output", type=Path, default=Path("outputs.zip"), metavar="ZIP", help="default: outputs.zip"
    )
    parser.add_argument("--allow-unofficial", action="store_true", help="pack a run that is not official")
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.output.suffix != ".zip":
        raise BenchError(f"--output must end in .zip, but is {args.output}")
    runs = verify_all(args.path, source_of(args), shown_as=args.path)
    if any(run.problems for run in runs):
        print("nothing was packed: the results did not verify")
        return ExitStatus.FAILED
    if mixed := disagreements(runs):
        refusal = "nothing was packed: the domains are not one submission. Run them alike, or pack each alone"
        say([refusal, *(f"  {line}" for line in mixed)])
        return ExitStatus.FAILED
    reasons = [f"  {run.metrics.domain}: {reason}" for run in runs for reason in objections(run)]
    if reasons and not args.allow_unofficial:
        refusal = (
            "nothing was packed: only an official run can be submitted (--allow-unofficial packs it anyway)"
        )
        say([refusal, *reasons])
        return ExitStatus.FAILED
    count = write_archive(runs, args.output)
    say([f"wrote {args.output}: {count} files{', not official' if reasons else ''}"])
    absent = [name for name in BUILT_IN if name not in {run.metrics.domain for run in runs}]
    if absent and not reasons:
        print(f"a complete entry also has {' and '.join(absent)}")
    return ExitStatus.OK
