"""`statebench score`"""

import argparse
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest_statebench.cli.common import add_selection, count, read_selection, say
from pytest_statebench.errors import BenchError, ExitStatus, some
from pytest_statebench.protocols import open_protocol
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rescoring import Scope, check_same_benchmark, rescored
from pytest_statebench.results.rows import Row
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.results.summary import describe_metrics


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--results-dir", type=Path, required=True, metavar="DIR")
    add_selection(parser)
    parser.add_argument(
        "--protocol", choices=("live", "official"), help="for files that STATE-Bench wrote (default: live)"
    )
    parser.add_argument("--reasoning-effort", choices=("low", "medium", "high"), help="default: the lock's")
    parser.add_argument("--num-workers", type=count, default=25, metavar="N", help="default: 25")
    parser.add_argument("--prices", default="", help="MODEL=INPUT/CACHED/OUTPUT, with commas between")
    scope = parser.add_mutually_exclusive_group()
    for flag, value, summary in (
        ("--no-ux-score", "no_ux", "leave user experience as it is"),
        ("--only-ux-score", "only_ux", "leave the conduct verdict as it is"),
        ("--no-score", "stamp", "only write the judges' names and prompt hashes"),
    ):
        scope.add_argument(flag, dest="scope", action="store_const", const=value, default="all", help=summary)


def run(args: argparse.Namespace) -> int:
    folder = ResultsFolder(args.results_dir)
    saved = read_selection([folder], args)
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
    protocol = open_protocol(
        recorded.setup.protocol if recorded else args.protocol or "live",
        args.domain or saved.domain.name,
        saved.domain.folder.root,
        roles=["judge"],
        effort=args.reasoning_effort,
    )
    check_same_benchmark(recorded, protocol)
    scorer = _Scorer(folder, protocol, args.scope, Prices(filter(None, args.prices.split(","))))
    with folder.locked():
        if backup := folder.back_up(row.slot for row in saved.rows if row.verdict):
            say([f"the earlier scores were copied to {backup}"])
        if moved_to := folder.archive_foreign_totals(saved.rows):
            say([f"earlier metrics were moved to {moved_to}"])
        rows = scorer.score_all(saved.rows, args.num_workers)
        say(f"not scored: {some(slots)}: {cause}" for cause, slots in scorer.failures.items())
        if len({row.provenance.setup for row in rows if row.provenance}) > 1:
            say(["inconclusive: the folder now mixes two judges' scores; run this again to finish"])
            return ExitStatus.INCONCLUSIVE
        say(describe_metrics(folder.write_metrics(rows, saved.plan)))
    if saved.gaps:
        say([f"missing: {some(saved.gaps)}"])
    doubtful = scorer.failures or saved.gaps or any(row.verdict == "void" for row in rows)
    return ExitStatus.INCONCLUSIVE if doubtful else ExitStatus.OK


class _Scorer:
    def __init__(self, folder: ResultsFolder, protocol: EvalProtocol, scope: Scope, prices: Prices) -> None:
        self._folder, self._protocol, self._scope, self._prices = folder, protocol, scope, prices
        self._stop = threading.Event()
        self.failures: dict[str, list[object]] = {}

    def score_all(self, rows: list[Row], workers: int) -> list[Row]:
        with ThreadPoolExecutor(workers) as pool:
            try:
                return list(pool.map(self._score, rows))
            finally:
                self._stop.set()

    def _score(self, row: Row) -> Row:
        if self._stop.is_set():
            return row
        result = rescored(self._folder.read(row.slot), self._protocol, self._scope)
        if result.finished and result.fault and self._scope != "stamp":
            self.failures.setdefault(result.fault.message, []).append(row.slot)
            if result.fault.fatal:
                self._stop.set()
            if row.scored:
                return row  # A judge's outage must not cost a verdict that was paid for.
        result = self._prices.applied_to(result)
        self._folder.save(result, row.run)
        return Row.of(result, row.run)
