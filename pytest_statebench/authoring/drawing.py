"""Drawing tasks from a user's scenarios, into a folder that may hold other tasks too.

A draw depends on nothing but the seed, its scenario and its place among that scenario's draws. So more tasks, or
an edit to another scenario, leave it as it was, and a baseline still pairs on it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from pytest_statebench.authoring.generator import Draw, check_output
from pytest_statebench.authoring.proving import write_proven
from pytest_statebench.authoring.scenario import Scenario
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.folder import DataFolder
from pytest_statebench.data.lock import write_lock
from pytest_statebench.data.schema import write_schema
from pytest_statebench.domains import find_world
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest_json, read_json, read_model, read_text, write_json, write_text

LEDGER = "drawn.json"
MAX_TASKS = 10_000
TASKS_OF_A_VARIANT = 4


class Order(BaseModel):
    """What to draw."""

    seed: int = 1
    tasks: int | None = None
    """Of the test split. With None, each variant gets the same number."""
    train_tasks: int = 0


class _Entry(BaseModel):
    task_id: str
    digest: str


class _Ledger(Order):
    """The last order and the tasks that it gave, which are safe to replace for as long as they are unedited."""

    drawn: dict[str, _Entry] = {}


@dataclass(frozen=True)
class Outcome:
    """Task ids, by what became of them."""

    new: list[str]
    changed: list[str]
    same: list[str]
    removed: list[str]
    kept: list[str]
    """Those that the user added or edited."""


def draw_tasks(name: str, scenarios: Sequence[Scenario], root: Path, asked: dict[str, int]) -> Outcome:
    """`asked` holds fields of an `Order`, and the rest are as last time. Nothing changes unless all is proven."""
    check_output(root)
    world = find_world(name)
    target = Domain(world, DataFolder(root.resolve(), world.name))
    file = target.folder.home / LEDGER
    ledger = (read_model(file, _Ledger) if file.exists() else _Ledger()).model_copy(update=asked)
    ours = _untouched(target, ledger)
    kept = [task_id for task_id in target.task_ids("all") if task_id not in ours]
    target.validate(kept)
    held = {place: entry for place, entry in ledger.drawn.items() if entry.task_id in kept}
    draws = _numbered(
        {place: draw for place, draw in _plan(scenarios, ledger) if place not in held}, ledger, target
    )

    with TemporaryDirectory() as scratch:
        folder = DataFolder(Path(scratch).resolve(), world.name)
        write_proven(name, Domain(world, folder), list(draws.values()))
        draft = Domain(world, folder)
        draws = _distinct(draws, draft, {target.task_digest(task_id) for task_id in kept})
        digests = {draw.task_id: _digest(draft, draw.task_id) for draw in draws.values()}
        removed = [task_id for task_id in ours if task_id not in digests]
        splits = _splits(target, list(draws.values()), ours, removed)
        for task_id in digests:
            _copy(draft.folder, target.folder, task_id)
    for path in (path for task_id in removed for path in _files(target.folder, task_id)):
        path.unlink(missing_ok=True)
    ledger.drawn = held | {
        place: _Entry(task_id=draw.task_id, digest=digests[draw.task_id]) for place, draw in draws.items()
    }
    write_json(file, ledger.model_dump())
    write_json(target.folder.splits, splits)
    write_lock(target)
    write_schema(target.folder.root)
    return Outcome(
        new=[task_id for task_id in digests if task_id not in ours],
        changed=[task_id for task_id in digests if ours.get(task_id) not in (None, digests[task_id])],
        same=[task_id for task_id in digests if ours.get(task_id) == digests[task_id]],
        removed=removed,
        kept=kept,
    )


def _plan(scenarios: Sequence[Scenario], order: Order) -> Iterator[tuple[str, Draw]]:
    """Each draw by its place, with no id yet. The variants of all the scenarios take turns."""
    variants = sum(len(one.variants) for one in scenarios)
    tasks = TASKS_OF_A_VARIANT * variants if order.tasks is None else order.tasks
    if tasks < variants:
        raise BenchError(
            f"{tasks} task(s) would leave out some of the {variants} variants of the scenarios; raise --tasks"
        )
    if tasks + order.train_tasks > MAX_TASKS:
        raise BenchError(f"{tasks + order.train_tasks:,} tasks are more than the limit of {MAX_TASKS:,}")
    for split, total in (("test", tasks), ("train", order.train_tasks)):
        turns = (
            (lap, one, index) for lap in count() for one in scenarios for index in range(len(one.variants))
        )
        for lap, one, index in islice(turns, total):
            place = f"{split}/{one.name}/{index}/{lap}"
            yield place, Draw("", split, one, one.variants[index], f"{order.seed}/{place}")


def _numbered(draws: dict[str, Draw], ledger: _Ledger, target: Domain) -> dict[str, Draw]:
    """A draw keeps its id, since tests name it. A new one gets a number that no file has."""
    files = (file for part in _parts(target.folder) for file in part.glob("*.json"))
    names = [*(file.stem for file in files), *(entry.task_id for entry in ledger.drawn.values())]
    numbers = count(
        1 + max((int(found[0]) for one in names if (found := re.match("[0-9]+", one))), default=0)
    )
    lent = _lent_databases(target)

    def task_id(place: str, topic: str) -> str:
        known = ledger.drawn[place].task_id if place in ledger.drawn else ""
        fits = known not in lent and re.fullmatch(f"[0-9]+-{topic}", known)
        return known if fits else f"{next(numbers):03d}-{topic}"

    return {
        place: replace(draw, task_id=task_id(place, draw.scenario.topic)) for place, draw in draws.items()
    }


def _lent_databases(target: Domain) -> set[str]:
    """The names of the databases that a task of another name starts from."""
    names = {task_id: target.database_path(target.task(task_id)).stem for task_id in target.task_ids("all")}
    return {name for task_id, name in names.items() if name != task_id}


def _untouched(target: Domain, ledger: _Ledger) -> dict[str, str]:
    """The digests of the drawn tasks that are as they were written, and whose databases serve them alone."""
    alone = set(target.task_ids("all")) - _lent_databases(target)
    return {
        entry.task_id: entry.digest
        for entry in ledger.drawn.values()
        if entry.task_id in alone and _digest(target, entry.task_id) == entry.digest
    }


def _distinct(draws: dict[str, Draw], draft: Domain, kept: set[str]) -> dict[str, Draw]:
    """Copies would count as evidence many times over. One of a task that the user renamed is just left out."""
    first: dict[str, Draw] = {}
    for draw in draws.values():
        if (twin := first.setdefault(draft.task_digest(draw.task_id), draw)) is not draw:
            raise BenchError(
                f"{draw} is the same task as {twin}; vary it, as with s.number(), or lower --tasks"
            )
    return {place: draw for place, draw in draws.items() if draft.task_digest(draw.task_id) not in kept}


def _splits(target: Domain, draws: Sequence[Draw], ours: dict[str, str], removed: list[str]) -> object:
    """A task that was there before stays in the split where the user has it."""
    file, new = target.folder.splits, [draw for draw in draws if draw.task_id not in ours]
    stay = set(target.task_ids("all")) - set(removed)
    listed = target.listed_ids() if file.exists() else {"train": [], "test": []}
    document = read_json(file) if file.exists() else {"splits": {}}
    for split, ids in listed.items():
        document["splits"][split] = [
            *(task_id for task_id in ids if task_id in stay),
            *(draw.task_id for draw in new if draw.split == split),
        ]
    return document


def _parts(folder: DataFolder) -> tuple[Path, ...]:
    return folder.tasks, folder.databases, folder.train_trajectories


def _files(folder: DataFolder, task_id: str) -> list[Path]:
    return [part / f"{task_id}.json" for part in _parts(folder)]


def _digest(domain: Domain, task_id: str) -> str:
    return digest_json([read_json(file) for file in _files(domain.folder, task_id) if file.exists()])[:16]


def _copy(source: DataFolder, target: DataFolder, task_id: str) -> None:
    for new, old in zip(_files(source, task_id), _files(target, task_id), strict=True):
        if new.exists():
            write_text(old, read_text(new))
