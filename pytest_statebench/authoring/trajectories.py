"""Train trajectories, in STATE-Bench's format."""

from collections.abc import Callable
from pathlib import Path

from pytest_statebench.data.domain import Domain
from pytest_statebench.files import write_json
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json


def write_trajectory(
    folder: Path, domain: Domain, result: Result, write: Callable[[Path, Json], None] = write_json
) -> None:
    """The conversation alone, with no verdict, after the system prompt with its date taken out."""
    task = domain.task(result.task_id)
    system = {"role": "system", "content": domain.system_prompt(task).replace(task.now, "<REDACTED>")}
    write(folder / f"{task.task_id}.json", {"conversation": [system, *result.conversation]})
