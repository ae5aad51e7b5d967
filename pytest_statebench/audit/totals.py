"""Checking metrics.json and per_task_metrics/ against the trajectories, and finding the ones that are gone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean, pstdev
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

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


def check_metrics(
    folder: ResultsFolder, rows: Sequence[Row], metrics: Metrics, *, subset: bool
) -> Iterator[Problem]:
    file = folder.path / METRICS
    recorded, expected = read_json(file), plain(metrics.model_dump())
    claims = validate(Claims, recorded, source=file)
    if claims.format_version:
        expected["timestamp"] = recorded.get("timestamp")
        # Which of the absent episodes were asked for is written nowhere else.
        if claims.planned >= metrics.aggregate.count and (subset or claims.planned <= metrics.planned):
            expected["planned"] = claims.planned
        with suppress(ValidationError):  # The differences say what is wrong with it.
            recorded = _with_later_keys(
                recorded, plain(Metrics.model_validate(recorded).model_dump()), expected
            )
        found = differences(recorded, expected, "")
    else:
        theirs, ours = ({key: side.get(key) for key in _UPSTREAM_KEYS} for side in (recorded, expected))
        found = differences(theirs, ours, "", _is_mean_of_nothing)
        if (rates := _with_empty_runs_as_zero(rows, metrics)).items() <= claims.metrics.items():
            found = differences(theirs, ours | {"metrics": metrics.metrics | rates}, "", _is_mean_of_nothing)
    return (Problem(file, message) for message in found)


def _with_later_keys(written: Any, read: Any, expected: Any) -> Any:
    """An earlier release wrote fewer keys. The others count as they are `read`, and a null claims nothing."""
    if not all(isinstance(side, dict) for side in (written, read, expected)):
        return written
    later = {key: expected.get(key) if value is None else value for key, value in read.items()}
    return later | {key: _with_later_keys(written[key], read.get(key), expected.get(key)) for key in written}


def _with_empty_runs_as_zero(rows: Sequence[Row], metrics: Metrics) -> Json:
    """We leave a run with no verdict out of pass@1. To STATE-Bench the mean of nothing is 0."""
    scored = [row for row in rows if row.scored and row.task_id in metrics.tasks]
    rates = [
        fmean([row.verdict == "pass" for row in scored if row.run == run] or [0]) for run in metrics.runs
    ]
    figures = {"": fmean(rates or [0]), "_std_dev": pstdev(rates or [0])}
    return {f"task_completion_pass@1{name}": round(round(value, 4), 2) for name, value in figures.items()}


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


def check_gaps(folder: ResultsFolder, plan: Plan, claims: Claims, *, totals_agree: bool) -> Iterator[Problem]:
    """An episode that never ran is no fault, as long as the totals do not count it."""
    present = set(folder.slots())
    gaps = [slot for slot in plan.slots if slot not in present]
    if claims.aggregate and claims.aggregate.count <= len(plan.slots) - len(gaps):
        return
    counted = {slot: _was_scored(folder, slot, plan) for slot in gaps}
    certain = [slot for slot in gaps if counted[slot]]
    # STATE-Bench's metrics.json counts no episodes. Its per-task files do, and a task that never ran has none.
    unexplained = not totals_agree and not (folder.path / PER_TASK).is_dir()
    for slot in certain or (gaps if claims.aggregate or unexplained else []):
        yield Problem(folder.file(slot), "is missing")


def _was_scored(folder: ResultsFolder, slot: Slot, plan: Plan) -> bool:
    """By the task's own metrics, if it has any."""
    try:
        passes = read_model(folder.path / PER_TASK / f"{slot.task_id}.json", _TaskFile).passes
        return passes[plan.runs.index(slot.run)] is not None
    except (BenchError, IndexError):
        return False


def _is_mean_of_nothing(key: str, recorded: object, expected: object) -> bool:
    """STATE-Bench writes 0.0 where we write null."""
    return recorded == 0 and expected is None
