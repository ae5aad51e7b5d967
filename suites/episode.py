"""The test behind every task x run of a conversation benchmark."""

from pytest_statebench.plugin.reporting import assert_passed
from pytest_statebench.runs.job import Job


def test_task(statebench_job: Job) -> None:
    """The database ends up right, and the agent's conduct was right."""
    assert_passed(statebench_job)
