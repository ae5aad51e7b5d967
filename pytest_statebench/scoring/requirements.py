"""The shapes of a state requirement."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from pytest_statebench.files import validate
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json


class Lookup(BaseModel):
    """Finds a record by its fields, because the key of a new one is not known beforehand."""

    entity_type: str = Field(min_length=1)
    match_fields: Json = Field(min_length=1)


class Matcher(Lookup):
    """Exactly one record matches, and it also has `expected_fields`."""

    expected_fields: Json


class _OnField(BaseModel):
    entity_type: str = Field(min_length=1)
    record_key: str
    field: str


class Direct(_OnField):
    """A field ends with this value."""

    expected_value: Any


class Reference(_OnField):
    """A field ends up holding the key of the one record that matches."""

    expected_value_from_match: Lookup


class Deletion(BaseModel):
    """The record is deleted. STATE-Bench has no such shape."""

    entity_type: str = Field(min_length=1)
    record_key: str
    deleted: Literal[True]


Requirement = Matcher | Direct | Reference | Deletion


def parse_requirements(task: Task) -> list[Requirement]:
    """A malformed requirement is refused. STATE-Bench would fail every agent on it, in silence."""
    return [
        validate(shape_of(written), written, source=f"task {task.task_id}: state_requirements.{position}")
        for position, written in enumerate(task.state_requirements)
    ]


def shape_of(written: Json) -> type[Requirement]:
    if "deleted" in written and not written.keys() & {"field", "match_fields"}:
        return Deletion
    if "expected_value_from_match" in written:
        return Reference
    return Matcher if "match_fields" in written and "record_key" not in written else Direct
