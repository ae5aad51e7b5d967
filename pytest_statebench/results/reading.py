"""Opening results that are already on disk, ours or STATE-Bench's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_statebench.data.domain import Domain, load_domain
from pytest_statebench.domains import domain_names
from pytest_statebench.errors import BenchError, some
from pytest_statebench.files import read_model
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.results.metrics import Metrics, Plan, check_poolable
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.store import METRICS, ResultsFolder
from pytest_statebench.settings import MAX_RUNS

PULL = "pull"
"""The `protocol` of a pull suite's results, whose `domain` is the suite's name."""


@dataclass(frozen=True)
class SavedRun:
    rows: list[Row]
    """Those that the plan covers."""
    plan: Plan
    domain: Domain | None
    """None for a pull suite."""

    @property
    def gaps(self) -> list[Slot]:
        present = {row.slot for row in self.rows}
        return [slot for slot in self.plan.slots if slot not in present]


def read_run(
    folders: Sequence[ResultsFolder],
    *,
    domain: str | None = None,
    data: Path | None = None,
    split: str | None = None,
    num_runs: int | None = None,
    first_run: int | None = None,
    any_judges: bool = False,
) -> SavedRun:
    """One folder, or the shards of one run. Whatever is not given is taken from what the results record."""
    rows = _rows_of(folders)
    check_poolable([_without_judges(row) for row in rows] if any_judges else rows)
    recorded = rows[0].provenance
    whole_split = (
        bool(split) or len(folders) > 1 or not all(row.provenance and row.provenance.subset for row in rows)
    )
    splits = {row.provenance.split for row in rows if row.provenance}
    if not split and len(splits) > 1:
        raise BenchError(
            f"the results are of different splits ({', '.join(sorted(splits))}); name one with --split"
        )
    split = split or (recorded.split if recorded else "test")
    present = list(dict.fromkeys(row.task_id for row in rows))

    if recorded and recorded.setup.protocol == PULL:
        name, tasks, split_ids = recorded.setup.domain, None, list(recorded.suite_tasks)
    else:
        tasks = _domain(domain, data, recorded, folders[0])
        name, split_ids = tasks.name, tasks.task_ids(split)
    if not set(present) & set(split_ids):
        raise BenchError(
            f"no trajectory in {folders[0].path} is of the {split} split of {name}; check --data and --split"
        )
    if recorded and recorded.split == split:
        # A task that has since been taken out of the data must not drop out of its results.
        split_ids = list(dict.fromkeys([*split_ids, *present]))

    first = first_run or (1 if num_runs or len(folders) > 1 else min(row.run for row in rows))
    last = max(max(row.run, row.provenance.last_run if row.provenance else 0) for row in rows)
    if last > 2 * MAX_RUNS:
        raise BenchError(
            f"{folders[0].path} names a run {last!s:.20}, but no run's number is above {2 * MAX_RUNS}; "
            "check its run<N> folders"
        )
    runs = range(first, first + num_runs if num_runs else last + 1)
    task_ids = [task_id for task_id in split_ids if whole_split or task_id in present]
    slots = dict.fromkeys(Slot(task_id, run) for run in runs for task_id in task_ids)
    return SavedRun([row for row in rows if row.slot in slots], Plan(name, split, split_ids, slots), tasks)


def read_metrics(path: Path) -> Metrics:
    """A metrics.json of ours, or the one in a folder."""
    file = path / METRICS if path.is_dir() else path
    if not file.is_file():
        raise BenchError(f"{file} does not exist; name a results folder or a metrics.json")
    try:
        return read_model(file, Metrics)
    except BenchError as error:
        raise BenchError(f"{error}. Write it afresh with `statebench metrics`") from None


def _rows_of(folders: Sequence[ResultsFolder]) -> list[Row]:
    rows: list[Row] = []
    for folder in folders:
        if not (found := folder.rows()):
            raise BenchError(f"{folder.path} holds no trajectories (run<N>/<task_id>.json); check the folder")
        rows += found
    if overlaps := [slot for slot, count in Counter(row.slot for row in rows).items() if count > 1]:
        raise BenchError(f"the folders overlap in {some(overlaps)}; keep one copy of each episode")
    return rows


def _without_judges(row: Row) -> Row:
    """For a folder that is being scored again, and so holds two judges' verdicts for a while."""
    return row.model_copy(
        update={
            "provenance": row.provenance and row.provenance.judged_by(None, None, None, None).checked_by({})
        }
    )


def domain_name(folder: ResultsFolder, recorded: Provenance | None, given: str | None) -> str:
    """A name that is safe to load: only the user may give a `module:attribute`."""
    name = recorded.setup.domain if recorded else folder.path.resolve().name
    if given or name in domain_names():
        return given or name
    raise BenchError(
        f"{name!r} is not a known domain, and results never choose what is imported. "
        "Give --domain module:attribute, such as --domain my_world:WORLD, or a known domain's name"
    )


def _domain(
    name: str | None, data: Path | None, recorded: Provenance | None, folder: ResultsFolder
) -> Domain:
    if not recorded and not data:
        raise BenchError(f"{folder.path} was written by STATE-Bench, so name its tasks with --data")
    domain = load_domain(domain_name(folder, recorded, name), data or (recorded.data if recorded else None))
    if recorded and domain.name != recorded.setup.domain:
        raise BenchError(f"{folder.path} holds results for {recorded.setup.domain}, not {domain.name}")
    return domain
