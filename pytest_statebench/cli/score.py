"""`statebench score`"""

import argparse
from pathlib import Path

from pytest_statebench.cli.common import add_selection, count, read_selection, say
from pytest_statebench.clients.recording import recording_for
from pytest_statebench.errors import BenchError, ExitStatus, some
from pytest_statebench.protocols import open_protocol
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.results.summary import describe_metrics
from pytest_statebench.runs.execute import execute
from pytest_statebench.runs.rescoring import Rescoring, RescoringRun
from pytest_statebench.settings import EFFORTS, Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--results-dir", type=Path, required=True, metavar="DIR")
    add_selection(parser)
    parser.add_argument(
        "--protocol", choices=("live", "official"), help="for files that STATE-Bench wrote (default: live)"
    )
    parser.add_argument("--reasoning-effort", choices=EFFORTS, help="default: the lock's")
    parser.add_argument("--num-workers", type=count, default=25, metavar="N", help="default: 25")
    parser.add_argument("--prices", help="MODEL=INPUT/CACHED/OUTPUT, with commas between")
    parser.add_argument(
        "--max-cost", metavar="DOLLARS", help="ask no more once the judges have cost this much"
    )
    parser.add_argument("--resume", action="store_true", help="leave what these judges have scored already")
    parser.add_argument("--checks", metavar="FUNCTIONS", help="module:function, with commas between")
    parser.add_argument(
        "--drop-checks", default="", metavar="NAMES", help="take these checks' findings out of the verdicts"
    )
    parser.add_argument(
        "--cache", metavar="DIR", help="answer repeated requests from here, and keep new replies"
    )
    parser.add_argument("--replay", metavar="DIR", help="answer every request from this cache, with no key")
    scope = parser.add_mutually_exclusive_group()
    for flag, value, summary in (
        ("--no-ux-score", "no_ux", "leave user experience as it is"),
        ("--only-ux-score", "only_ux", "leave the conduct verdict as it is"),
        ("--only-checks", "only_checks", "ask no judge"),
        ("--no-score", "stamp", "only write the judges' names and prompt hashes"),
    ):
        scope.add_argument(flag, dest="scope", action="store_const", const=value, default="all", help=summary)


def run(args: argparse.Namespace) -> int:
    folder = ResultsFolder(args.results_dir)
    saved = read_selection([folder], args, any_judges=True)
    if not saved.domain or not saved.rows:
        raise BenchError(f"{folder.path} holds no conversations to score in those runs")
    recorded = saved.rows[0].provenance
    if recorded and not recorded.setup.locked:
        raise BenchError(
            f"{folder.path} was made with overridden fixtures; score it with --statebench-resume"
        )
    if recorded and recorded.setup.protocol == "official" and not args.data:
        raise BenchError(
            "official results are scored by a checkout's code; name one that you trust with --data"
        )
    names = ("num_workers", "prices", "max_cost", "resume", "checks", "cache", "replay")
    settings = Settings.parse({name: getattr(args, name) for name in names})
    with recording_for(settings):
        protocol = open_protocol(
            recorded.setup.protocol if recorded else args.protocol or "live",
            args.domain or saved.domain.name,
            saved.domain.folder.root,
            roles=[] if args.scope == "only_checks" else ["judge"],
            effort=args.reasoning_effort,
        )
        dropped = args.drop_checks.replace(",", " ").split()
        benchmark = Rescoring(settings, protocol, folder, saved, args.scope, dropped)
        summary = execute(rescoring := RescoringRun(benchmark))
    say([f"checks that keep their saved findings: {some(list(benchmark.kept))}"] * bool(benchmark.kept))
    say(
        f"the earlier scores were copied to {tally.moved_to}"
        for tally in rescoring.tallies.values()
        if tally.moved_to
    )
    say(line for metrics in summary.metrics.values() for line in describe_metrics(metrics))
    doubts = [f"not scored: {some(slots)}: {cause}" for cause, slots in rescoring.failures.items()]
    doubts += [
        one.message
        for checks in summary.checks.values()
        for one in checks
        if one.status is ExitStatus.INCONCLUSIVE
    ]
    doubts += [f"missing: {some(saved.gaps)}"] * bool(saved.gaps)
    doubts += [f"stopped: {rescoring.stop.reason}"] * bool(rescoring.stop.reason)
    say(doubts or ["there was nothing left to score"] * (not summary.checks))
    return ExitStatus.INCONCLUSIVE if doubts else ExitStatus.OK
