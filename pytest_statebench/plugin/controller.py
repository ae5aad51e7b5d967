"""The one process that writes results and decides the exit status."""

import signal
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.plugin.collection import locate
from pytest_statebench.plugin.job import ABORT_SECONDS, Claim
from pytest_statebench.plugin.reporting import VERDICT
from pytest_statebench.plugin.run import Part, Run
from pytest_statebench.records.result import Result
from pytest_statebench.redaction import printable
from pytest_statebench.results.baselines import Baseline
from pytest_statebench.results.budget import check_priced, overspent
from pytest_statebench.results.comparison import check_comparable
from pytest_statebench.results.gates import Check, exit_status, run_checks
from pytest_statebench.results.ledger import Ledger, choose_folder
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rows import Row, Slot

DEAD_AFTER = 5
"""Episodes in a row that could not connect, after which the agent's own endpoint is taken for dead."""


class Controller:
    def __init__(self, config: pytest.Config, run: Run) -> None:
        self.run = run
        self.ledgers: dict[str, Ledger] = {}
        self.metrics: dict[str, Metrics] = {}
        self.checks: dict[str, list[Check]] = {}
        self.baselines: dict[str, Baseline] = {}
        self.interrupted = False
        self.stop_reason: str | None = None
        self.on_abort: list[Callable[[], None]] = []
        self._here = config.invocation_params.dir
        self._failures_only = any(config.getoption(name, False) for name in ("lf", "stepwise"))
        self._begun = self._aborted = self._unsaved = False
        self._other_failures = 0
        self._unconnected: set[tuple[str, Slot]] = set()
        self._in_flight: set[tuple[str, Slot]] = set()
        self._landed = threading.Condition()
        self._resources = ExitStack()
        config.add_cleanup(self._resources.close)
        for part in run.parts.values():
            assert part.harness
            check_priced(part.harness.provenance.setup, run.settings)
        Prices(run.settings.prices)
        run.host = self
        if threading.current_thread() is threading.main_thread():
            # A cancelled CI job gets SIGTERM, on which pytest would run no hook at all.
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            self._resources.callback(signal.signal, signal.SIGTERM, previous)

    @property
    def spent(self) -> float:
        return sum(ledger.spent for ledger in self.ledgers.values())

    @property
    def stopping(self) -> bool:
        return bool(self.stop_reason) or self._aborted

    def shown(self, path: Path) -> Path:
        return path.relative_to(self._here) if path.is_relative_to(self._here) else path

    def begin(self, nodeids: Iterable[str]) -> None:
        """Called once the selection is known. Only now are earlier results moved aside."""
        if self._begun:
            return
        self._begun = True
        located = Counter(map(locate, nodeids))
        if max(located.values(), default=1) > 1:
            raise pytest.UsageError("an episode was collected twice; a benchmark's items cannot be repeated")
        planned = {name: [slot for part, slot in located if part == name] for name in self.run.parts}
        planned = {name: slots for name, slots in planned.items() if slots}
        try:
            ledgers = {
                name: self._open(self.run.parts[name], slots, len(planned)) for name, slots in planned.items()
            }
            finished = (len(ledger.kept) == len(ledger.slots) for ledger in ledgers.values())
            if ledgers and self.run.settings.gated and all(finished):
                raise BenchError(
                    "the resume has nothing left to play or judge, so the gate would not measure the agent "
                    "as it is now; drop the resume option"
                )
            self.ledgers = ledgers
            for name, ledger in ledgers.items():
                ledger.begin(self.baselines.get(name))
        except (BenchError, OSError) as error:
            self.ledgers = {}
            raise pytest.UsageError(printable(str(error))) from None
        self._watch_budget(None)

    def claim(self, name: str, slot: Slot) -> Claim | None:
        """None once the run is stopping, unless the episode is done already."""
        ledger = self.ledgers[name]
        with self._landed:
            if slot not in ledger.kept:
                if self.stopping:
                    return None
                self._in_flight.add((name, slot))
        try:
            return Claim(ledger.folder.path, ledger.start(slot))
        except (BenchError, OSError) as error:
            self._could_not_save(error)
            self._in_flight.discard((name, slot))
            return None

    def record(self, name: str, slot: Slot, result: Result | None, *, final: bool) -> None:
        """Called from an episode's thread, or from the one that answers an xdist worker."""
        fault = result and result.fault
        if fault and fault.no_connection:
            self._unconnected.add((name, slot))
        elif result and result.verdict:
            self._unconnected.clear()
        if fault and (fault.fatal or len(self._unconnected) >= DEAD_AFTER):
            self.stop_reason = self.stop_reason or fault.message
        try:
            self._watch_budget(self.ledgers[name].record(slot, result, final=final))
        except (BenchError, OSError) as error:
            self._could_not_save(error)
        with self._landed:
            if final:
                self._in_flight.discard((name, slot))
            self._landed.notify_all()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.begin(item.nodeid for item in session.items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and getattr(report, VERDICT, None) not in ("fail", "void"):
            self._other_failures += 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # xdist ends a run that we or -x stopped with an interrupt of its own class.
        self.interrupted = not excinfo.type.__module__.startswith("xdist")

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None]:
        self._aborted = True
        for abort in self.on_abort:
            abort()
        with self._landed:
            self._landed.wait_for(lambda: not self._in_flight, ABORT_SECONDS)
        self._conclude()
        # Assigned on both sides: json-report reads the status in between, and syrupy ORs the old one back in.
        session.exitstatus = status = self._status(exitstatus)
        yield
        session.exitstatus = status

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_modifyreport(self, json_report: dict[str, Any]) -> None:
        for test in json_report.get("tests", ()):
            name, slot = locate(test["nodeid"])
            if row := self.ledgers[name].rows.get(slot):
                test.setdefault("metadata", {})["statebench"] = row.model_dump(exclude={"provenance"})
        json_report["statebench"] = {name: metrics.model_dump() for name, metrics in self.metrics.items()}

    def _open(self, part: Part, slots: list[Slot], domains: int) -> Ledger:
        assert part.harness
        settings, several = self.run.settings, len(self.run.parts) > 1
        whole = {slot.task_id for slot in slots} >= set(part.split_ids)
        whole &= not self._failures_only or len(slots) == len(part.split_ids) * settings.num_runs
        folder = choose_folder(settings, part.name, whole=whole, several=several)
        self._resources.enter_context(folder.locked())
        ledger = Ledger(folder, part.harness.provenance, part.split_ids, slots, settings, part.harness.blank)
        if settings.baseline:
            baseline = Baseline.find(
                settings.baseline, part.name, folder.path, several=several, joins=settings.joins
            )
            task_ids = {slot.task_id for slot in (*slots, *ledger.rows)}
            check_comparable(baseline.metrics, ledger.provenance, task_ids, domains=domains)
            self.baselines[part.name] = baseline
        return ledger

    def _watch_budget(self, latest: Row | None) -> None:
        self.stop_reason = self.stop_reason or overspent(self.spent, latest, self.run.settings)

    def _could_not_save(self, error: Exception) -> None:
        self._unsaved = True
        self.stop_reason = self.stop_reason or f"cannot save results: {error}"

    def _conclude(self) -> None:
        for name, ledger in self.ledgers.items():
            baseline = self.baselines.get(name)
            try:
                metrics = self.metrics[name] = ledger.finish()
                self.checks[name] = run_checks(
                    metrics,
                    self.run.settings,
                    baseline.metrics if baseline else None,
                    domains=len(self.ledgers),
                )
            except (BenchError, OSError) as error:
                self.checks[name] = [Check(ExitStatus.INCONCLUSIVE, f"inconclusive: {error}")]

    def _status(self, status: int) -> int:
        ran_its_course = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        stopped_in_order = status == pytest.ExitCode.INTERRUPTED and not self.interrupted
        if not self.checks or not (ran_its_course or stopped_in_order):
            return status
        if self._unsaved:
            return ExitStatus.INCONCLUSIVE
        verdict = exit_status(check for checks in self.checks.values() for check in checks)
        # A fixture's teardown can fail after a good episode, and a gate must not hide that.
        return int(max(verdict, ExitStatus.FAILED if self._other_failures else ExitStatus.OK))
