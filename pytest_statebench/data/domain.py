"""A world together with a folder of tasks for it."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from pytest_statebench import bundled
from pytest_statebench.data.faults import repeated_keys, task_faults
from pytest_statebench.data.folder import DataFolder
from pytest_statebench.data.sampling import dev_of
from pytest_statebench.data.vocabulary import Vocabulary
from pytest_statebench.domains import find_world
from pytest_statebench.domains.environment import Environment, WorldEnvironment
from pytest_statebench.domains.world import World
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.files import (
    complaints,
    digest_json,
    explain,
    parse_json,
    read_model,
    read_text,
    validate,
)
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import DONE, Json
from pytest_statebench.scoring.requirements import parse_requirements
from pytest_statebench.scoring.state import StateVerdict, check_state

SPLITS = ("train", "dev", "test", "all")
_FILES_KEPT = 512
BUNDLED_DATA = bundled.ROOT / "datasets"


class _Splits(BaseModel):
    train: list[str] = []
    test: list[str]


class _SplitFile(BaseModel):
    splits: _Splits


class Domain:
    """Tasks, fresh environments and the state check."""

    max_turns = 15
    trusts_reported_calls = False
    """STATE-Bench shows judges an agent's own account of its tool calls. We show them what ran."""

    def __init__(self, world: World[Any], folder: DataFolder) -> None:
        self.name = world.name
        self.world = world
        self.folder = folder
        # An episode asks for the same few files again and again.
        self._text = lru_cache(_FILES_KEPT)(read_text)
        self._digests: dict[str, str] = {}

    @property
    def own_data(self) -> str | None:
        """The world's own folder as a user would name it, when the tasks are read from there."""
        root, here = self.folder.root, Path.cwd()
        if not self.world.data or Path(self.world.data).resolve() != root:
            return None
        return (root.relative_to(here) if root.is_relative_to(here) else root).as_posix()

    def task_ids(self, split: str = "test") -> list[str]:
        if split not in SPLITS:
            raise unknown("split", split, SPLITS)
        if split == "dev":
            return dev_of(self.task_ids("train"))
        if split == "all":
            return list(self._all_ids)
        ids = self.listed_ids()[split]
        if missing := [task_id for task_id in ids if task_id not in self._all_ids]:
            raise BenchError(
                f"{self.folder.splits} lists {missing[0]}, but {self.folder.tasks} has no such file"
            )
        return list(dict.fromkeys(ids))

    def listed_ids(self) -> dict[str, list[str]]:
        """By split, as the file has them, whether or not the tasks exist."""
        return read_model(self.folder.splits, _SplitFile).splits.model_dump()

    def task(self, task_id: str) -> Task:
        path = self._path(task_id)
        task = validate(Task, parse_json(self._text(path), path), source=path)
        if task.task_id != task_id:
            raise BenchError(f"{path}: task_id is {task.task_id!r}, but must equal the file's name")
        return task

    def task_digest(self, task_id: str) -> str:
        """Of what a task and its database say, whatever their files are called and however they are laid out."""
        if task_id not in self._digests:
            database, path = self.database(self.task(task_id)), self._path(task_id)
            task = parse_json(self._text(path), path)
            content = [_without(task, "$schema", "task_id", "task_env_path"), _without(database, "$schema")]
            self._digests[task_id] = digest_json(content)[:16]
        return self._digests[task_id]

    def environment(self, task: Task, now: str | None = None) -> Environment:
        """A fresh database for `task`. `now` overrides its clock."""
        try:
            return WorldEnvironment(self.world, self.database(task), now or task.now)
        except ValidationError as error:
            raise BenchError(f"{self.database_path(task)}: {explain(error)}") from None

    def check_state(self, task: Task, diff: StateDiff) -> StateVerdict:
        """STATE-Bench's data gets STATE-Bench's verdict. Any other data is scored strictly."""
        document = self.database(task)
        start = {
            name: table.index(document.get(name, [])) for name, table in self.world.database.tables().items()
        }
        return check_state(parse_requirements(task), start, diff, strict=not self.folder.upstream)

    def system_prompt(self, task: Task) -> str:
        return self.world.agent_prompt.format(now=task.now, user_id=task.user_id)

    def ends_conversation(self, reply: str) -> bool:
        return DONE in reply

    def prompt(self, name: str) -> str:
        return self._text(self.folder.prompts / name)

    def database_path(self, task: Task) -> Path:
        return self.folder.root / task.task_env_path

    def database(self, task: Task) -> Json:
        """The task's starting database, as its file has it."""
        path = self.database_path(task)
        document = parse_json(self._text(path), path)
        if not isinstance(document, dict):
            raise BenchError(f"{path} must be an object of tables")
        return document

    def validate(
        self, task_ids: Iterable[str], more_faults: Callable[[Task], Iterable[str]] = lambda task: ()
    ) -> None:
        """Raise now, before any model is paid, with every fault that would spoil playing or scoring a task."""
        paths = map(self._path, task_ids)
        if faults := list(
            dict.fromkeys(fault for path in paths for fault in self._faults(path, more_faults))
        ):
            heading = [f"the tasks of {self.name} have {len(faults)} faults:"] if len(faults) > 1 else []
            raise BenchError("\n  ".join([*heading, *faults]))

    def _faults(self, path: Path, more_faults: Callable[[Task], Iterable[str]]) -> Iterator[str]:
        try:
            document = parse_json(self._text(path), path)
            if not isinstance(document, dict):
                raise BenchError(f"{path} must be a JSON object")
            yield from (f"{path}: {fault}" for fault in self._file_faults(document))
            if not self.folder.upstream:
                yield from (f"{path}: {fault}" for fault in repeated_keys(self._text(path)))
            try:
                task = Task.model_validate(document)
            except ValidationError:
                return  # Said above.
            if task.task_id != path.stem:
                yield f"{path}: task_id is {task.task_id!r}, but must equal the file's name"
        except BenchError as error:
            yield str(error)
            return
        yield from (f"{path}: {fault}" for fault in more_faults(task))
        try:
            yield from self._database_faults(path, task)
        except BenchError as error:
            yield str(error)

    def _file_faults(self, document: Json) -> Iterator[str]:
        return task_faults(document, self._vocabulary)

    def _database_faults(self, path: Path, task: Task) -> Iterator[str]:
        file = self.database_path(task)
        if file.resolve().parent != self.folder.databases.resolve():
            yield f"{path}: task_env_path must name a file in {self.folder.databases}, where the lock covers it"
            return
        if not file.is_file():
            yield f"{path}: task_env_path: there is no file {file}"
            return
        document = self.database(task)
        try:
            self.world.customer_profile(self.world.database.load(document, task.now), task.user_id)
        except ValidationError as error:
            yield from (f"{file}: {fault}" for fault in complaints(error))
        except KeyError:
            yield f"{path}: user_id: {file} has no customer {task.user_id!r}"

    def _path(self, task_id: str) -> Path:
        if task_id not in self._all_ids:
            raise unknown(f"{self.name} task", task_id, self._all_ids)
        return self._all_ids[task_id]

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.world)

    @cached_property
    def _all_ids(self) -> dict[str, Path]:
        def number(path: Path) -> tuple[int, str]:
            digits = re.match(r"[0-9]+", path.stem)
            return int(digits[0]) if digits else 0, path.stem

        paths = (path for path in self.folder.tasks.glob("*.json") if not path.name.startswith("."))
        return {path.stem: path for path in sorted(paths, key=number)}


def _without(document: Json, *keys: str) -> Json:
    return {key: value for key, value in document.items() if key not in keys}


def load_domain(name: str | World[Any], data: str | PathLike[str] | None = None) -> Domain:
    """The domain `name`, with the tasks in the folder `data` or else the bundled ones."""
    world = find_world(name)
    return Domain(world, DataFolder.open(Path(data or world.data or BUNDLED_DATA), world.name))
