"""The test behind every task x run of a pull suite."""

from pytest_statebench.plugin.reporting import assert_passed
from pytest_statebench.runs.job import Job


def test_task(statebench_suite_job: Job) -> None:
    """The policy reaches the environment's goal."""
    assert_passed(statebench_suite_job)
