"""The one process that writes results and decides the exit status."""

import signal
import threading
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.harness import Harness
from pytest_statebench.plugin.collection import is_subset, locate
from pytest_statebench.plugin.job import outcome_of
from pytest_statebench.plugin.reporting import VERDICT, take_result
from pytest_statebench.plugin.run import Part, Run
from pytest_statebench.records.result import Result
from pytest_statebench.redaction import printable, redact
from pytest_statebench.results.budget import check_priced, overspent
from pytest_statebench.results.comparison import check_comparable
from pytest_statebench.results.gates import Check, exit_status, run_checks
from pytest_statebench.results.ledger import Ledger, choose_folder
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.reading import read_metrics
from pytest_statebench.results.rows import Row, Slot

DEAD_AFTER = 5
"""Episodes in a row that could not connect, after which the agent's own endpoint is taken for dead."""


class Controller:
    def __init__(self, config: pytest.Config, run: Run) -> None:
        self.run = run
        self.ledgers: dict[str, Ledger] = {}
        self.metrics: dict[str, Metrics] = {}
        self.checks: dict[str, list[Check]] = {}
        self.interrupted = False
        self._here = config.invocation_params.dir
        self._baselines: dict[str, Metrics] = {}
        self._begun = False
        self._unsaved = False
        self._other_failures = 0
        self._unconnected: set[tuple[str, Slot]] = set()
        resources = ExitStack()
        config.add_cleanup(resources.close)
        resources.callback(run.stop.clean_up)
        for part in run.parts.values():
            if part.task_ids:
                self._open(part, is_subset(config), resources)
        run.deliver = self.record
        if threading.current_thread() is threading.main_thread():
            # A cancelled CI job gets SIGTERM, on which pytest would run no hook at all.
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            resources.callback(signal.signal, signal.SIGTERM, previous)

    @property
    def spent(self) -> float:
        return sum(ledger.spent for ledger in self.ledgers.values())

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
        planned = {name: [slot for part, slot in located if part == name] for name in self.ledgers}
        planned = {name: slots for name, slots in planned.items() if slots}
        try:
            for name in planned.keys() & self._baselines.keys():
                ledger = self.ledgers[name]
                task_ids = {slot.task_id for slot in (*planned[name], *ledger.rows)}
                check_comparable(self._baselines[name], ledger.provenance, task_ids)
            for name, slots in planned.items():
                self.ledgers[name].begin(slots)
        except (BenchError, OSError) as error:
            raise pytest.UsageError(printable(str(error))) from None
        self._watch_budget(None)

    def record(self, name: str, slot: Slot, result: Result) -> None:
        """Called from an episode's thread, or for each report of an xdist worker."""
        fault = result.fault
        if fault and fault.no_connection:
            self._unconnected.add((name, slot))
        elif result.verdict:
            self._unconnected.clear()
        if fault and (fault.fatal or len(self._unconnected) >= DEAD_AFTER):
            self.run.stop.request(fault.message)
        try:
            self._watch_budget(self.ledgers[name].record(slot, result))
        except (BenchError, OSError) as error:
            self._could_not_save(error)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.begin(item.nodeid for item in session.items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := take_result(report):
            self.record(*locate(report.nodeid), result)
        if report.failed and getattr(report, VERDICT, None) not in ("fail", "void"):
            self._other_failures += 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # xdist ends a run that we or -x stopped with an interrupt of its own class.
        self.interrupted = not excinfo.type.__module__.startswith("xdist")
        self.run.stop.abort()

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None]:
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
        # json-report keeps its own copy of what an agent printed or logged.
        json_report.update(redact(json_report))

    def _open(self, part: Part, subset: bool, resources: ExitStack) -> None:
        assert part.harness
        settings, several = self.run.settings, len(self.run.parts) > 1
        provenance = part.harness.provenance.model_copy(update={"subset": subset or bool(settings.tasks)})
        check_priced(provenance.setup, settings)
        if settings.baseline:
            nested = settings.baseline / part.name
            self._baselines[part.name] = read_metrics(
                nested if several or nested.is_dir() else settings.baseline
            )
        folder = choose_folder(settings, provenance, several=several)
        resources.enter_context(folder.locked())
        ledger = self.ledgers[part.name] = Ledger(folder, provenance, part.split_ids, settings)
        part.folder = self.shown(folder.path)
        if isinstance(part.harness, Harness):
            part.harness.output_dir = folder.path
        for slot, result in ledger.earlier():
            if result.verdict in ("pass", "fail"):
                part.kept[slot] = outcome_of(result, part, slot)
            else:
                part.unjudged[slot] = result

    def _watch_budget(self, latest: Row | None) -> None:
        if reason := overspent(self.spent, latest, self.run.settings):
            self.run.stop.request(reason)

    def _could_not_save(self, error: Exception) -> None:
        self._unsaved = True
        self.run.stop.request(f"cannot save results: {error}")

    def _conclude(self) -> None:
        for name, ledger in self.ledgers.items():
            if ledger.slots:
                try:
                    metrics = self.metrics[name] = ledger.finish()
                    self.checks[name] = run_checks(metrics, self.run.settings, self._baselines.get(name))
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
