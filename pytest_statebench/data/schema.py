"""The JSON Schema of a task file, made from the models that read one."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from pytest_statebench.files import write_json
from pytest_statebench.records.script import Extras
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json
from pytest_statebench.scoring.requirements import Requirement

SCHEMA_FILE = "task.schema.json"
SCHEMA_FROM_A_TASK = f"../../../{SCHEMA_FILE}"


class Conduct(BaseModel):
    """What the agent must or must not do. A model judge is shown all of it, with any other keys."""

    id: str | int = Field(description="Unique in the task. Its rule in `checks` goes by this id.")
    kind: str | None = Field(default=None, examples=["must", "must_not"])
    requirement: str | None = Field(default=None, description="In prose.")
    evidence: str | None = Field(
        default=None, examples=["conversation", "tool_calls", "conversation_or_tool_calls"]
    )


class _TaskFile(Extras, Task):
    """One task of a pytest-statebench domain. `statebench lock` also checks its names against the world."""

    # `Task` keeps both kinds of requirement as they were written, and their readers come later.
    model_config = ConfigDict(title="Task")

    editor_schema: Annotated[str, Field(alias="$schema", description="For editors. It decides nothing.")] = ""
    task_requirements: list[Conduct] | None = Field(
        default=[], description="What the agent must and must not do."
    )  # type: ignore[assignment]
    state_requirements: list[Requirement] | None = Field(
        default=[], description="Every change to the database."
    )  # type: ignore[assignment]


def task_schema() -> Json:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | _TaskFile.model_json_schema()


def write_schema(root: Path) -> None:
    """Into a data folder, so that an editor finds it with no network."""
    write_json(root / SCHEMA_FILE, task_schema())
