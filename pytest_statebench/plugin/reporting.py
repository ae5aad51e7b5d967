"""An item's job, and its verdict and row on pytest's reports, in whichever process runs the item."""

import json
from collections.abc import Generator, Mapping
from pathlib import Path

import pytest

from pytest_statebench.clients.tape import playing
from pytest_statebench.episodes.faults import describe
from pytest_statebench.errors import BenchError
from pytest_statebench.plugin.collection import locate
from pytest_statebench.plugin.live import Live
from pytest_statebench.records.result import Fault, Result
from pytest_statebench.redaction import printable
from pytest_statebench.results.dialogue import Narrator, dialogue
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.results.summary import explain
from pytest_statebench.runs.job import Job, Jobs

JOB = pytest.StashKey[Job]()
# Plain attributes of a report cross xdist. The row goes as ASCII JSON, which execnet cannot choke on.
VERDICT = "statebench_verdict"
ROW = "statebench_row"


class Reporting:
    def __init__(self, jobs: Jobs, live: Live) -> None:
        self._jobs, self._live = jobs, live

    def claim(self, item: pytest.Item) -> Job | None:
        """Give the item its job, unless the run is stopping."""
        if JOB not in item.stash and (job := self._jobs.claim(*locate(item.nodeid))):
            item.stash[JOB] = job
            if item.config.getoption("capture", None) == "no":
                job.audience.guests.append(Narrator(f"{job.benchmark.name}/{job.slot}", self._live.say))
        return item.stash.get(JOB, None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """Once the run is stopping, an episode that has not started leaves no report: it never ran."""
        if self.claim(item):
            return None
        if nextitem and nextitem.parent is not item.parent:
            _leave_module(item, nextitem)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        """The fixtures make the threads on which the agent and the customer will ask their models."""
        with playing(item.stash[JOB].tape if JOB in item.stash else None):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if not (job := item.stash.get(JOB, None)):
            raise pytest.UsageError(
                "another plugin runs episodes again, which would re-roll them; turn it off"
            )
        if call.excinfo and isinstance(call.excinfo.value, BenchError) and not job.started:
            raise pytest.UsageError(printable(str(call.excinfo.value)))
        report = yield
        if call.excinfo and report.failed and not job.done.done():
            job.void(_fault(call.excinfo.value, job))
        if call.when == "teardown":
            job.release()
            del item.stash[JOB]
        elif job.done.done() and (call.when == "call" or report.failed):
            path = trajectory_path(item.config, job.folder, job.slot)
            state_verdict(report, job.done.result(), job.row, path)
            if report.failed and item.config.get_verbosity() >= 2:
                # A section, as the short summary would repeat all that is in the reasons.
                report.sections.append(("conversation", "\n".join(dialogue(job.done.result()))))
            if job.audience.guests:
                self._live.catch_up()
            item.user_properties += [
                ("verdict", getattr(report, VERDICT) or "unscored"),
                ("trajectory", str(path)),
            ]
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self) -> None:
        self._jobs.abort()  # Before pytest works out its traceback, which busy agents would hold up.

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        self._jobs.close()
        self._live.close()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(
        self, report: pytest.TestReport
    ) -> tuple[str, str, tuple[str, Mapping[str, bool]]] | None:
        # Underneath, a void stays "failed": JUnit then errs on the safe side, and --lf runs it again.
        if report.failed and getattr(report, VERDICT, None) == "void":
            return "void", "V", ("VOID", {"yellow": True})
        return None


def _leave_module(item: pytest.Item, nextitem: pytest.Item) -> None:
    """The last item that ran expected another of its module, so that module's fixtures are still set up."""
    item.add_marker(pytest.mark.skip)
    _, teardown = set_up_and_tear_down(item, nextitem)
    if teardown.excinfo:
        item.ihook.pytest_runtest_logreport(report=pytest.TestReport.from_item_and_call(item, teardown))


def set_up_and_tear_down(item: pytest.Item, nextitem: pytest.Item | None) -> list[pytest.CallInfo[None]]:
    """With no test between the two, and no report."""
    hooks, reraise = item.ihook, (KeyboardInterrupt, pytest.exit.Exception)
    return [
        pytest.CallInfo.from_call(lambda: hooks.pytest_runtest_setup(item=item), "setup", reraise),
        pytest.CallInfo.from_call(
            lambda: hooks.pytest_runtest_teardown(item=item, nextitem=nextitem), "teardown", reraise
        ),
    ]


def assert_passed(job: Job) -> None:
    job.start()
    verdict = job.result().verdict
    if verdict is None:
        pytest.skip("played, and left for `statebench score`")
    if verdict != "pass":
        pytest.fail(verdict, pytrace=False)  # `state_verdict` gives the reasons.


def state_verdict(report: pytest.TestReport, result: Result, row: Row | None, path: Path) -> None:
    setattr(report, VERDICT, result.verdict)
    if row:
        setattr(report, ROW, json.dumps(row.model_dump()))
    if report.failed and result.verdict in ("fail", "void"):
        report.longrepr = printable(explain(result, path))


def trajectory_path(config: pytest.Config, folder: Path | None, slot: Slot) -> Path:
    return shown(config, ResultsFolder(folder or Path()).file(slot))


def shown(config: pytest.Config, path: Path) -> Path:
    here = config.invocation_params.dir
    return path.relative_to(here) if path.is_relative_to(here) else path


def _fault(error: BaseException, job: Job) -> Fault:
    if not job.started:
        return describe("harness", error)
    # Such a limit also counts the customer's and the judges' time, so it says nothing about the agent.
    cure = "raise that limit, and limit the agent with --statebench-timeout"
    return Fault(source="harness", message=f"pytest stopped waiting for the episode ({error}); {cure}")
