"""What an episode did to the database."""

from dataclasses import asdict, dataclass, field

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


def _changes(old: Json, new: Json) -> Json:
    return {
        name: {"old": old.get(name), "new": new.get(name)}
        for name in old | new
        if old.get(name) != new.get(name)
    }
