"""The test behind every task x run of a conversation benchmark."""

from pytest_statebench.plugin.job import Job


def test_task(statebench_episode: Job) -> None:
    """The database ends up right, and the agent's conduct was right."""
    statebench_episode.assert_passed()
