"""The test behind every task x run of a pull suite."""

from pytest_statebench.plugin.job import Job


def test_task(statebench_rollout: Job) -> None:
    """The policy reaches the environment's goal."""
    statebench_rollout.assert_passed()
