"""What an episode did to the database."""

import math
from dataclasses import asdict, dataclass, field
from typing import TypeGuard

from pytest_statebench.records.transcript import Json

Snapshot = dict[str, dict[str, Json]]
"""table -> primary key -> record"""


@dataclass
class StateDiff:
    """`created` and `deleted` hold whole records; `modified` holds `{field: {"old": ..., "new": ...}}`."""

    created: Snapshot = field(default_factory=dict)
    modified: Snapshot = field(default_factory=dict)
    deleted: Snapshot = field(default_factory=dict)

    @classmethod
    def compute(cls, before: Snapshot, after: Snapshot) -> "StateDiff":
        diff = cls()
        for table in before | after:
            old, new = before.get(table, {}), after.get(table, {})
            for key in old | new:
                if key not in old:
                    diff.created.setdefault(table, {})[key] = new[key]
                elif key not in new:
                    diff.deleted.setdefault(table, {})[key] = old[key]
                elif changes := _changes(old[key], new[key]):
                    diff.modified.setdefault(table, {})[key] = changes
        return diff

    def is_empty(self) -> bool:
        return not (self.created or self.modified or self.deleted)

    def to_dict(self) -> dict[str, Snapshot]:
        return asdict(self)


def without_rounding_error(found: object, expected: object) -> object:
    """`found`, with each number that only rounding sets apart from its like in `expected` replaced by that."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: without_rounding_error(value, expected.get(key)) for key, value in found.items()}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(without_rounding_error, found, expected))
    return expected if _is_number(found) and _is_number(expected) and _close(found, expected) else found


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _close(a: float, b: float) -> bool:
    """To twelve digits or nine decimals, but never as far apart as half a cent, however large they are."""
    if max(abs(a), abs(b)) > 2**53:  # No float this large has a fraction, and an integer may not fit one.
        return a == b
    return math.isclose(a, b, rel_tol=1e-12, abs_tol=1e-9) and abs(a - b) < 0.005


def _changes(old: Json, new: Json) -> Json:
    return {
        name: {"old": old.get(name), "new": new.get(name)}
        for name in old | new
        if old.get(name) != new.get(name)
    }
