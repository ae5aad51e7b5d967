"""The setting of one task: its dice, its clock, its database, and how that database must end up."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from random import Random
from typing import Any, TypeVar, get_args

from pytest_statebench.domains.database import Record, as_json
from pytest_statebench.domains.world import World
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.records.transcript import Json
from pytest_statebench.scoring.requirements import Lookup

T = TypeVar("T")
R = TypeVar("R", bound=Record)

_GIVEN_NAMES = (
    "Adaeze Anselm Bettina Caspian Delphine Dorian Eamon Eudora Farida Florian Gideon Halima Ignatius Ilse "
    "Joaquim Kenji Leocadia Lorcan Mirela Nikolai Odalys Perpetua Quentin Rosalind Soren Tamsin Ulrich "
    "Vesna Wendell Xiomara Yevgenia Zoltan"
)
_FAMILY_NAMES = (
    "Abernathy Bergstrom Castellano Dunmore Esterhazy Fairweather Gallardo Hollingworth Iwasaki Jablonski "
    "Kavanagh Lindqvist Mbeki Nightingale Oyelaran Pemberton Quiroga Rasmussen Szabo Thackeray Underhill "
    "Vasquez Whitlock Yilmaz Zielinski"
)


def spoken(moment: str) -> str:
    """An ISO date or time as a person says the day: "June 5"."""
    day = datetime.fromisoformat(moment)
    return f"{day:%B} {day.day}"


class Stage:
    """Draw everything that may vary from here, and never from `random`, so that a seed fixes the task."""

    def __init__(self, world: World[Any], seed: str) -> None:
        self.world = world
        self.user_id = ""
        """The customer who is writing. A domain's builder of customers sets it."""
        self._random = Random(seed)
        # April to September, clear of holiday rules. A scenario that needs another day sets `now` first.
        self.now = datetime(
            self.number(2026, 2028), self.number(4, 9), self.number(1, 28), self.number(9, 16)
        )
        self._records: list[Record] = []
        self._taken: set[object] = set()
        self._fields: dict[tuple[str, str, str], object] = {}
        self._matches: list[Lookup] = []
        self._deleted: list[tuple[str, str]] = []

    def number(self, low: int, high: int, step: int = 1) -> int:
        """From `low` to `high`, both included."""
        return self._random.randrange(low, high + 1, step)

    def pick(self, options: Sequence[T]) -> T:
        return self._random.choice(options)

    def fresh(self, options: Sequence[T]) -> T:
        """One of `options` that `fresh` has not yet given in this task."""
        if not (left := [option for option in options if option not in self._taken]):
            raise BenchError(f"every option like {options[0]!r} is used up; add more")
        self._taken.add(choice := self.pick(left))
        return choice

    def new_id(self, prefix: str) -> str:
        while (name := f"{prefix}{self.number(1100, 8900)}") in self._taken:
            pass
        self._taken.add(name)
        return name

    def person(self) -> Json:
        """A `name` and an `email`."""
        given, family = self.fresh(_GIVEN_NAMES.split()), self.fresh(_FAMILY_NAMES.split())
        return {"name": f"{given} {family}", "email": f"{given}.{family}@example.com".lower()}

    def time(self, days: int = 0, hours: int = 0) -> str:
        """So long after `now`, or before it when negative."""
        return (self.now + timedelta(days=days, hours=hours)).isoformat()

    def day(self, days: int = 0) -> str:
        return self.time(days)[:10]

    def add(self, kind: type[R], fields: Json | None = None, /, **more: object) -> R:
        """Put a record in the starting database. Later edits to it are included."""
        fields = (fields or {}) | more
        self._table(kind)  # A kind with no table is refused here, where the message can name the line.
        self._check_fields(kind, fields)
        self._records.append(record := kind.model_validate(fields))
        return record

    def expect(self, record: Record, /, **fields: object) -> None:
        """The record must end with these values. A change to any field that is not named fails the task."""
        table, key = self._place(record)
        self._check_fields(type(record), fields)
        self._fields |= {(table, key, name): value for name, value in fields.items()}

    def expect_one(self, kind: type[Record], /, **fields: object) -> Lookup:
        """Exactly one record must end with these values, which is how to ask for a new one.

        Give the result to `expect` as the value of a field that must hold that record's id.
        """
        self._check_fields(kind, fields)
        self._matches.append(Lookup(entity_type=self._table(kind), match_fields=as_json(fields)))
        return self._matches[-1]

    def expect_deleted(self, record: Record) -> None:
        self._deleted.append(self._place(record))

    def database(self) -> Json:
        """Rows go in the order of their random ids, so that a row's place says nothing about its part."""
        tables: Json = {name: [] for name in self.world.database.tables()}
        for record in sorted(self._records, key=self._place):
            tables[self._table(type(record))].append(record.to_dict())
        return tables

    def state_requirements(self) -> list[Json]:
        def ending(value: object) -> Json:
            if isinstance(value, Lookup):
                return {"expected_value_from_match": value.model_dump()}
            return {"expected_value": as_json(value)}

        return [
            *(
                {"entity_type": table, "record_key": key, "field": name, **ending(value)}
                for (table, key, name), value in self._fields.items()
            ),
            *(match.model_dump() | {"expected_fields": {}} for match in self._matches),
            *({"entity_type": table, "record_key": key, "deleted": True} for table, key in self._deleted),
        ]

    def _table(self, kind: type[Record]) -> str:
        fields: Json = self.world.database.model_fields
        tables = [name for name in fields if get_args(fields[name].annotation)[-1:] == (kind,)]
        if len(tables) > 1:  # A database's memory may hold records too.
            tables = [name for name in tables if name in self.world.database.tables()]
        if len(tables) != 1:
            raise BenchError(
                f"{len(tables)} tables of {self.world.name} hold a {kind.__name__}; a scenario needs one that does"
            )
        return tables[0]

    def _place(self, record: Record) -> tuple[str, str]:
        table = self._table(type(record))
        return table, getattr(record, self.world.database.tables()[table].key)

    def _is_key(self, value: object) -> bool:
        fields = {table.key for table in self.world.database.tables().values()}
        return isinstance(value, str) and any(
            getattr(record, name, None) == value for record in self._records for name in fields
        )

    def _check_fields(self, kind: type[Record], fields: Json) -> None:
        for name in fields:
            if name not in kind.model_fields:
                raise unknown(f"{kind.__name__} field", name, kind.model_fields)
