"""Putting an episode's verdict on pytest's reports, in whichever process runs the item."""

import json
from collections.abc import Generator, Mapping

import pytest

from pytest_statebench.episodes.faults import describe
from pytest_statebench.errors import BenchError
from pytest_statebench.plugin.collection import locate, part_of
from pytest_statebench.plugin.job import JOB, Job
from pytest_statebench.plugin.run import RUN
from pytest_statebench.records.result import Result
from pytest_statebench.redaction import printable

# Plain attributes of a report cross xdist. The result goes as ASCII JSON, which execnet cannot choke on.
VERDICT = "statebench_verdict"
_RESULT = "statebench_result"


class Reporting:
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        """Once the run is stopping, an episode that has not started leaves no report: it never ran."""
        return None if JOB in item.stash or prepare_job(item) else True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        job = item.stash[JOB]
        if call.excinfo and isinstance(call.excinfo.value, BenchError) and not job.started:
            raise pytest.UsageError(printable(str(call.excinfo.value)))
        report = yield
        report.sections = [(title, printable(text)) for title, text in report.sections]
        if call.excinfo and report.failed and not job.started:
            job.void(describe("harness", call.excinfo.value))
        if call.when == "teardown":
            del item.stash[JOB]
        elif job.done.done() and (call.when == "call" or report.failed):
            _state_verdict(item, report, job)
        if job.outbox:
            # Each result supersedes the one before it, and the episode's thread may be adding one now.
            latest = [job.outbox.pop(0) for _ in range(len(job.outbox))][-1]
            setattr(report, _RESULT, json.dumps(latest.to_dict()))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(
        self, report: pytest.TestReport
    ) -> tuple[str, str, tuple[str, Mapping[str, bool]]] | None:
        # Underneath, a void stays "failed": JUnit then errs on the safe side, and --lf runs it again.
        if report.failed and getattr(report, VERDICT, None) == "void":
            return "void", "V", ("VOID", {"yellow": True})
        return None


def prepare_job(item: pytest.Item) -> Job | None:
    """Give the item its job, unless the run is stopping and the job would have to start an episode."""
    run = item.config.stash[RUN]
    job = Job(run, part_of(item), locate(item.nodeid)[1])
    if run.stop.requested and not job.started:
        return None
    item.stash[JOB] = job
    return job


def take_result(report: pytest.TestReport) -> Result | None:
    """Remove the result that a worker's report carries. pytest keeps reports, and results are large."""
    payload = vars(report).pop(_RESULT, None)
    return Result.model_validate(json.loads(payload)) if payload else None


def _state_verdict(item: pytest.Item, report: pytest.TestReport, job: Job) -> None:
    verdict, explanation = job.outcome()
    setattr(report, VERDICT, verdict)
    if report.failed and explanation:
        report.longrepr = explanation
    path = part_of(item).file(locate(item.nodeid)[1])
    item.user_properties += [("verdict", verdict or "unscored"), ("trajectory", str(path))]
