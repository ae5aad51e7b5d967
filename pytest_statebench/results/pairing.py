"""Which tasks of a baseline a later run still has, going by their digests and not by their names."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self, TypeVar

from pytest_statebench.errors import some

T = TypeVar("T")
_NAMED = 20


@dataclass(frozen=True)
class TaskChanges:
    added: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    """From the old id to the new one. Such a task is still paired."""

    @classmethod
    def between(cls, before: Mapping[str, str], after: Mapping[str, str]) -> Self:
        """Takes each side's digests, by task id."""
        old = sorted(name for name in before if before[name] != after.get(name))
        new = {name for name in after if after[name] != before.get(name)}
        by_digest: dict[str, list[str]] = defaultdict(list)
        for name in sorted(new):
            by_digest[after[name]].append(name)
        renamed = {name: twins.pop(0) for name in old if (twins := by_digest[before[name]])}
        gone, fresh = set(old) - renamed.keys(), new - set(renamed.values())
        return cls(sorted(fresh - gone), sorted(fresh & gone), sorted(gone - fresh), renamed)

    def unchanged_before(self, tasks: Mapping[str, T]) -> dict[str, T]:
        """Those of the baseline's tasks that the later run has too, under the ids that they have there."""
        lost = {*self.edited, *self.removed}
        return {self.renamed.get(name, name): task for name, task in tasks.items() if name not in lost}

    def unchanged_after(self, tasks: Mapping[str, T]) -> dict[str, T]:
        new = {*self.edited, *self.added}
        return {name: task for name, task in tasks.items() if name not in new}

    def __bool__(self) -> bool:
        return bool(self.added or self.edited or self.removed or self.renamed)

    def __str__(self) -> str:
        kinds = {
            "added": self.added,
            "edited": self.edited,
            "removed": self.removed,
            "renamed": [f"{old} to {new}" for old, new in self.renamed.items()],
        }
        return "; ".join(f"{kind} {some(names, _NAMED)}" for kind, names in kinds.items() if names)
