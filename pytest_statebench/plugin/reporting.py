"""Putting an episode's verdict on pytest's reports, in whichever process runs the item."""

from collections.abc import Generator, Mapping
from functools import partial

import pytest

from pytest_statebench.episodes.faults import describe
from pytest_statebench.errors import BenchError
from pytest_statebench.plugin.collection import locate, part_of
from pytest_statebench.plugin.job import JOB, Job, abandon
from pytest_statebench.plugin.run import RUN
from pytest_statebench.records.result import Fault
from pytest_statebench.redaction import printable

VERDICT = "statebench_verdict"
"""A plain attribute of a report, which crosses xdist."""


class Reporting:
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        """Once the run is stopping, an episode that has not started leaves no report: it never ran."""
        return None if item.config.stash[RUN].dry or JOB in item.stash or prepare_job(item) else True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if item.config.stash[RUN].dry:
            return (yield)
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
            item.config.stash[RUN].jobs.discard(item.stash[JOB])
            del item.stash[JOB]
        elif job.done.done() and (call.when == "call" or report.failed):
            _state_verdict(item, report, job)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        """Whatever ended the session, the episodes that are still under way hand in what they spent."""
        if run := session.config.stash.get(RUN, None):
            abandon(list(run.jobs))
        return (yield)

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
    run, (name, slot) = item.config.stash[RUN], locate(item.nodeid)
    if run.aborted:
        raise KeyboardInterrupt
    assert run.host
    if not (claim := run.host.claim(name, slot)):
        return None
    job = item.stash[JOB] = Job(run.host, name, slot, claim, partial(part_of(item).blank, slot))
    run.jobs.add(job)
    if run.aborted:
        job.abort()
    return job


def _fault(error: BaseException, job: Job) -> Fault:
    if not job.started:
        return describe("harness", error)
    # Such a limit also counts the customer's and the judges' time, so it says nothing about the agent.
    cure = "raise that limit, and limit the agent with --statebench-timeout"
    return Fault(source="harness", message=f"pytest stopped waiting for the episode ({error}); {cure}")


def _state_verdict(item: pytest.Item, report: pytest.TestReport, job: Job) -> None:
    verdict = job.done.result().verdict
    setattr(report, VERDICT, verdict)
    if report.failed and (explanation := job.explanation()):
        report.longrepr = explanation
    here = item.config.invocation_params.dir
    path = job.file.relative_to(here) if job.file.is_relative_to(here) else job.file
    item.user_properties += [("verdict", verdict or "unscored"), ("trajectory", str(path))]
