"""The `Run` of a pytest session: begun with the selection, finished with the reports, and the exit status."""

import json
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable
from typing import Any

import pytest

from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.plugin.collection import locate
from pytest_statebench.plugin.plan import REROLLING_OPTIONS
from pytest_statebench.plugin.reporting import ROW, VERDICT
from pytest_statebench.redaction import printable
from pytest_statebench.results.rows import Row
from pytest_statebench.runs.run import Run, Summary


class Controller:
    def __init__(self, config: pytest.Config, run: Run) -> None:
        self.run, self.summary = run, Summary()
        self._failures_only = any(config.getoption(name, False) for name in REROLLING_OPTIONS)
        self._rows: dict[str, list[Row]] = defaultdict(list)
        self._interrupted, self._other_failures = False, 0
        config.add_cleanup(run.close)

    def begin(self, nodeids: Iterable[str]) -> None:
        located = Counter(map(locate, nodeids))
        if max(located.values(), default=1) > 1:
            raise pytest.UsageError("an episode was collected twice; a benchmark's items cannot be repeated")
        selection = {name: [slot for owner, slot in located if owner == name] for name in self.run.benchmarks}
        try:
            self.run.begin(selection, failures_only=self._failures_only)
        except (BenchError, OSError) as error:
            raise pytest.UsageError(printable(str(error))) from None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.begin(item.nodeid for item in session.items)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken off the report, which pytest keeps to the end.
        if row := vars(report).pop(ROW, None):
            self._rows[locate(report.nodeid)[0]].append(Row.model_validate(json.loads(row)))
        if report.failed and getattr(report, VERDICT, None) not in ("fail", "void"):
            self._other_failures += 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # xdist ends a run that -x stopped with an interrupt of its own class.
        self._interrupted = not excinfo.type.__module__.startswith("xdist")

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None]:
        self.summary = self.run.finish(self._rows)
        # Assigned on both sides: json-report reads the status in between, and syrupy ORs the old one back in.
        session.exitstatus = status = self._status(exitstatus)
        yield
        session.exitstatus = status

    @pytest.hookimpl(optionalhook=True)
    def pytest_json_modifyreport(self, json_report: dict[str, Any]) -> None:
        for test in json_report.get("tests", ()):
            name, slot = locate(test["nodeid"])
            if row := self.run.tallies[name].rows.get(slot):
                test.setdefault("metadata", {})["statebench"] = row.model_dump(exclude={"provenance"})
        json_report["statebench"] = {
            name: metrics.model_dump() for name, metrics in self.summary.metrics.items()
        }

    def _status(self, status: int) -> int:
        ran_its_course = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        stopped_in_order = status == pytest.ExitCode.INTERRUPTED and not self._interrupted
        if not self.summary.checks or not (ran_its_course or stopped_in_order):
            return status
        # A fixture's teardown can fail after a good episode, and a gate must not hide that.
        return int(max(self.summary.status, ExitStatus.FAILED if self._other_failures else ExitStatus.OK))
