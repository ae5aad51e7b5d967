"""The typed tables of a world, and one episode's copy of them."""

import json
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema, to_jsonable_python

from pytest_statebench.records.diff import Snapshot
from pytest_statebench.records.task import check_clock
from pytest_statebench.records.transcript import Json


class Record(BaseModel):
    """One row. It is validated on load only: several tools store an agent's values exactly as sent."""

    def to_dict(self) -> Json:
        # Not model_dump(), which would coerce those values or warn about them.
        return {name: v if type(v) in _SCALARS else as_json(v) for name, v in vars(self).items()}


def as_json(value: object) -> Any:
    """A copy in JSON's types: a record as its dict, and a date, an enum or a model as pydantic writes it."""
    return json.loads(_ENCODER.encode(value))


_SCALARS = {str, int, float, bool, type(None)}
_ENCODER = json.JSONEncoder(default=lambda v: v.to_dict() if isinstance(v, Record) else to_jsonable_python(v))


@dataclass(frozen=True)
class Table:
    """Marks a `dict[str, SomeRecord]` field as a table, which a database file holds as a list of rows."""

    key: str
    static: bool = False
    """No tool changes it, so snapshots leave it out."""

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self.index, handler(source))

    def index(self, rows: object) -> dict[str, Json]:
        if not isinstance(rows, list):
            raise ValueError("must be a list of rows")
        indexed: dict[str, Json] = {}
        for position, row in enumerate(rows, start=1):
            if not isinstance(row, dict) or not isinstance(row.get(self.key), str):
                raise ValueError(f"row {position} has no {self.key}")
            indexed[row[self.key]] = row
        return indexed


class Database(BaseModel):
    """Subclass it with a `Table` field for each table.

    Any other field is what the tools remember during an episode. It is neither loaded nor scored.
    """

    now: Annotated[str, AfterValidator(check_clock)]
    """The task's clock, which never advances."""

    @classmethod
    def tables(cls) -> dict[str, Table]:
        return {
            name: mark
            for name, field in cls.model_fields.items()
            for mark in field.metadata
            if isinstance(mark, Table)
        }

    @classmethod
    def load(cls, document: Json, now: str) -> Self:
        tables = {name: deepcopy(document[name]) for name in cls.tables() if name in document}
        return cls.model_validate({**tables, "now": now})

    @property
    def clock(self) -> datetime:
        return datetime.fromisoformat(self.now)

    def snapshot(self) -> Snapshot:
        return {
            name: {key: record.to_dict() for key, record in getattr(self, name).items()}
            for name, table in self.tables().items()
            if not table.static
        }


def highest_number(ids: Iterable[str], prefix: str) -> int | None:
    """The largest n among ids shaped `<prefix>-<n>` or `<prefix>-<n>-...`."""
    pieces = (name.split("-")[1] for name in ids if name.startswith(f"{prefix}-"))
    return max((int(piece) for piece in pieces if piece.isdecimal()), default=None)
