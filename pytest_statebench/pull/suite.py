"""A suite file: tasks, each naming a kind of environment and a spec for it."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from pytest_statebench import bundled
from pytest_statebench.data.domain import load_domain
from pytest_statebench.domains import domain_names
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_json, validate
from pytest_statebench.pull.kinds import CONVERSATION
from pytest_statebench.records.transcript import Json
from pytest_statebench.settings import Settings

SuiteSource = str | PathLike[str] | Mapping[str, Any]

BUNDLED_SUITES = bundled.ROOT / "suites"
DEFAULT_STEP_CAP = 10_000
_MAX_ID_BYTES = 200
_NOT_IN_FILE_NAMES = '/\\:*?"<>|'


def _file_name(text: str) -> str:
    if not text or text[0] == "." or not text.isprintable() or set(text) & set(_NOT_IN_FILE_NAMES):
        raise ValueError(
            f"{text!r:.80} cannot name a results file; an id is not blank, does not start with a dot, "
            f"and has none of {' '.join(_NOT_IN_FILE_NAMES)}"
        )
    if len(text.encode()) > _MAX_ID_BYTES:
        raise ValueError(f"must be at most {_MAX_ID_BYTES} bytes long, because it names a results file")
    return text


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _spelt_right(cls, given: Any) -> Any:
        """Other keys are ignored, but a misspelt one of ours would leave its default to decide verdicts."""
        for key in given.keys() - cls.model_fields.keys() if isinstance(given, dict) else ():
            if meant := get_close_matches(str(key).lower(), cls.model_fields.keys() - given.keys(), 1, 0.85):
                raise ValueError(f"{key} is not a known key; did you mean {meant[0]}?")
        return given


class EnvChoice(_Part, extra="forbid"):
    kind: str
    spec: Json = {}


class SuiteTask(_Part):
    id: Annotated[str, AfterValidator(_file_name)]
    env: EnvChoice
    step_cap: int | None = Field(default=None, ge=1)

    @property
    def cap(self) -> int:
        """The driver's own limit, which by default never comes before the spec's."""
        allowed = self.env.spec.get("max_steps")
        return self.step_cap or max(DEFAULT_STEP_CAP, allowed if isinstance(allowed, int) else 0)


class Suite(_Part):
    name: str = Field(min_length=1)
    version: str = "1"
    control: Literal["pull"] = "pull"
    tasks: list[SuiteTask] = Field(min_length=1)

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^\w.-]+", "_", self.name)[:60].strip("._") or "suite"

    @field_validator("tasks")
    @classmethod
    def _distinct(cls, tasks: list[SuiteTask]) -> list[SuiteTask]:
        seen = set()
        for task in tasks:
            # Ids that differ only by case would share a file on macOS and Windows.
            if task.id.casefold() in seen:
                raise ValueError(f"the id {task.id!r} is used more than once")
            seen.add(task.id.casefold())
        return tasks


def suite_file(name: str | PathLike[str]) -> Path | None:
    """The user's file, or else the bundled suite of that name."""
    path = Path(name).expanduser()
    ours = BUNDLED_SUITES / f"{path.name.removesuffix('.json')}.json"
    candidates = [path, ours] if path.parent in (Path(), Path("suites")) else [path]
    return next(filter(Path.is_file, candidates), None)


def load_suite(source: SuiteSource, settings: Settings) -> tuple[Suite, str]:
    """The suite, and what to call it in a message. A domain's name stands for the tasks of its split."""
    if isinstance(source, Mapping):
        document, origin = {"name": "suite", **source}, "the suite"
    elif path := suite_file(source):
        if not isinstance(content := read_json(path), dict):
            raise BenchError(f"{path} must be a JSON object with a name and tasks")
        document, origin = {"name": path.stem, **content}, str(path)
    elif source in domain_names():
        return _of_domain(str(source), settings), str(source)
    else:
        names = [*sorted(path.stem for path in BUNDLED_SUITES.glob("*.json")), *domain_names()]
        raise BenchError(f"the suite {source} does not exist; name a file, or one of: {', '.join(names)}")
    if settings.split:
        raise BenchError(f"{origin} has no splits; drop the split option")
    return validate(Suite, document, source=origin), origin


def own_file(origin: str) -> str | None:
    """The suite's file, unless it is bundled or there is none."""
    return origin if Path(origin).is_file() and Path(origin).resolve().parent != BUNDLED_SUITES else None


def _of_domain(name: str, settings: Settings) -> Suite:
    split = settings.chosen_split
    tasks = [
        {"id": task_id, "env": {"kind": CONVERSATION, "spec": {"domain": name, "task": task_id}}}
        for task_id in load_domain(name, settings.data).task_ids(split)
    ]
    return validate(Suite, {"name": f"{name}_{split}_pull", "tasks": tasks}, source=name)
