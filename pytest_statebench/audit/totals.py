"""Checking metrics.json and per_task_metrics/ against the trajectories, and finding the ones that are gone."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from pytest_statebench.audit.differences import differences
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_json, read_model, validate
from pytest_statebench.records.transcript import Json, plain
from pytest_statebench.results import upstream
from pytest_statebench.results.aggregate import Aggregate
from pytest_statebench.results.metrics import Metrics, Plan, in_order
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.store import METRICS, PER_TASK, ResultsFolder
from pytest_statebench.settings import MAX_RUNS

_UPSTREAM_KEYS = ("num_runs", "agent_model", "metrics")
_Run = Annotated[int, Field(ge=1, le=2 * MAX_RUNS)]


class Problem(NamedTuple):
    file: Path
    message: str

    @classmethod
    def unreadable(cls, file: Path, error: BenchError) -> "Problem":
        if not file.exists():
            return cls(file, "is missing")
        return cls(file, str(error).removeprefix(str(file)).lstrip(": ").replace(str(file), file.name))


class Claims(BaseModel):
    """What a metrics.json, ours or STATE-Bench's, says that it covers."""

    num_runs: _Run
    metrics: Json
    format_version: int | None = None
    split: str | None = None
    runs: list[_Run] = Field(default=[], max_length=2 * MAX_RUNS)
    planned: int = 0
    aggregate: Aggregate | None = None
    tasks: Json = {}


class _TaskFile(BaseModel):
    passes: list[bool | None]


def check_metrics(folder: ResultsFolder, metrics: Metrics, *, subset: bool) -> Iterator[Problem]:
    file = folder.path / METRICS
    recorded, expected = read_json(file), plain(metrics.model_dump())
    claims = validate(Claims, recorded, source=file)
    if claims.format_version:
        expected["timestamp"] = recorded.get("timestamp")
        # Which of the absent episodes were asked for is written nowhere else.
        if claims.planned >= metrics.aggregate.count and (subset or claims.planned <= metrics.planned):
            expected["planned"] = claims.planned
        found = differences(recorded, expected, "")
    else:
        theirs, ours = ({key: side.get(key) for key in _UPSTREAM_KEYS} for side in (recorded, expected))
        found = differences(theirs, ours, "", _is_mean_of_nothing)
    return (Problem(file, message) for message in found)


def check_per_task(
    folder: ResultsFolder, rows: Sequence[Row], plan: Plan, *, ours: bool
) -> Iterator[Problem]:
    """A submission leaves the whole folder out."""
    home = folder.path / PER_TASK
    if not home.is_dir():
        return
    files = {
        home / f"{task['task_id']}.json": task for task in upstream.per_task(in_order(rows, plan), plan.runs)
    }
    for file, expected in files.items():
        try:
            found = differences(read_json(file), expected, "", None if ours else _is_mean_of_nothing)
            yield from (Problem(file, message) for message in found)
        except BenchError as error:
            yield Problem.unreadable(file, error)
    # STATE-Bench leaves the files of earlier runs lying.
    for file in sorted(set(home.glob("[!.]*.json")) - files.keys()) if ours else ():
        yield Problem(file, "there is no scored trajectory for this task")


def check_gaps(folder: ResultsFolder, plan: Plan, claims: Claims) -> Iterator[Problem]:
    """An episode that never ran is no fault, as long as the totals do not count it."""
    present = set(folder.slots())
    gaps = [slot for slot in plan.slots if slot not in present]
    if claims.aggregate and claims.aggregate.count <= len(plan.slots) - len(gaps):
        return
    counted = {slot: _was_scored(folder, slot, plan) for slot in gaps}
    certain = [slot for slot in gaps if counted[slot]]
    for slot in certain or [slot for slot in gaps if claims.aggregate or counted[slot] is None]:
        yield Problem(folder.file(slot), "is missing")


def _was_scored(folder: ResultsFolder, slot: Slot, plan: Plan) -> bool | None:
    """By the task's own metrics. None when they do not say."""
    try:
        passes = read_model(folder.path / PER_TASK / f"{slot.task_id}.json", _TaskFile).passes
        return passes[plan.runs.index(slot.run)] is not None
    except (BenchError, IndexError):
        return None


def _is_mean_of_nothing(key: str, recorded: object, expected: object) -> bool:
    """STATE-Bench writes 0.0 where we write null."""
    return recorded == 0 and expected is None
