"""Did the database end up right?"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_statebench.records.diff import Snapshot, StateDiff, without_rounding_error
from pytest_statebench.records.transcript import Json
from pytest_statebench.scoring.requirements import Deletion, Direct, Lookup, Matcher, Requirement

_ABSENT = object()
_LINES_OF_A_CART = ("cart_items", "carts", "item_ids")


@dataclass(frozen=True)
class StateVerdict:
    met: bool
    reasoning: str
    details: Json | None = None
    """STATE-Bench's account of a failure."""
    problems: list[str] = field(default_factory=list)
    """The same for a reader: one line for each field, with what was expected and what was found."""
    overlooked: list[str] = field(default_factory=list)
    """Unrequested records and deletions, which only strict scoring fails."""
    rounded: bool = False
    """It was met, with some rounding error allowed for."""


class _Fact(NamedTuple):
    entity_type: str
    record_key: str
    field: str
    value: Any

    @property
    def place(self) -> str:
        return f"{self.entity_type}[{self.record_key}].{self.field}"


def check_state(
    requirements: Sequence[Requirement], start: Snapshot, diff: StateDiff, *, strict: bool
) -> StateVerdict:
    """Strict scoring also fails unrequested records and deletions, but allows for rounding error."""
    check = _Check(requirements, start, diff, strict)
    missing, unexpected, strays = check.missing(), check.unexpected(), list(check.strays())
    everything_counts = strict or not requirements
    problems = [
        *(item["error"] for item in check.unresolved),
        *(f"{fact.place}: expected {_text(fact.value)}, found {check.found(fact)}" for fact in missing),
        *(
            f"{fact.place}: expected it to name the required record, found {_text(fact.value)}"
            if awaits_a_record(check.unresolved, fact.entity_type, fact.record_key, fact.field)
            else f"{fact.place}: expected it to stay {_text(_value(start, fact, None))}, "
            f"found {_text(fact.value)}"
            for fact in unexpected
            if fact.place not in {other.place for other in missing}
        ),
        *(strays if everything_counts else ()),
    ]
    if not problems:
        return StateVerdict(
            True, "The final state meets every requirement.", overlooked=strays, rounded=check.rounded
        )
    details = {
        "unresolved_match_requirements": check.unresolved,
        "missing_assertions": [fact._asdict() for fact in missing],
        "unexpected_assertions": [fact._asdict() for fact in unexpected],
        "unrequested_records": strays if strict else [],
    }
    return StateVerdict(
        met=False,
        reasoning=f"The final state differs from the required one in {len(problems)} place(s).",
        details={name: items for name, items in details.items() if items} if requirements else None,
        problems=problems,
        overlooked=[] if everything_counts else strays,
    )


def awaits_a_record(unresolved: Sequence[Json], table: str, key: str, name: str) -> bool:
    """Whether a field was meant to change, to name a required record that was not found."""
    for item in unresolved:
        wanted = item.get("requirement") or {}
        if "expected_value_from_match" in wanted:
            if [wanted.get(part) for part in ("entity_type", "record_key", "field")] == [table, key, name]:
                return True
        elif "match_fields" in wanted and (wanted.get("entity_type"), table, name) == _LINES_OF_A_CART:
            return True
    return False


class _Check:
    """Resolves the requirements against the final state, then answers what is missing or extra."""

    def __init__(self, requirements: Sequence[Requirement], start: Snapshot, diff: StateDiff, strict: bool):
        self.diff, self.strict = diff, strict
        self.final = _apply(diff, start)
        self.rounded = False
        self.unresolved: list[Json] = []
        self.sought: set[str] = set()
        """The tables in which a required record was not found."""
        self.named: list[_Fact] = []
        self.matched: list[_Fact] = []
        self.gone: set[tuple[str, str]] = set()
        for requirement in requirements:
            self._resolve(requirement)

    def _resolve(self, requirement: Requirement) -> None:
        table = requirement.entity_type
        if isinstance(requirement, Direct):
            self.named.append(
                _Fact(table, requirement.record_key, requirement.field, requirement.expected_value)
            )
        elif isinstance(requirement, Deletion):
            self.gone.add((table, requirement.record_key))
            if requirement.record_key not in self.diff.deleted.get(table, {}):
                error = f"{table}[{requirement.record_key}]: expected it to be deleted"
                self.unresolved.append({"requirement": requirement.model_dump(), "error": error})
        elif isinstance(requirement, Matcher):
            if (key := self._look_up(requirement, requirement)) is not None:
                fields = [*requirement.match_fields.items(), *requirement.expected_fields.items()]
                self.matched += [_Fact(table, key, name, value) for name, value in fields]
        elif (key := self._look_up(requirement.expected_value_from_match, requirement)) is not None:
            self.named.append(_Fact(table, requirement.record_key, requirement.field, key))

    def _look_up(self, lookup: Lookup, requirement: Requirement) -> str | None:
        records = self.final.get(lookup.entity_type, {})
        keys = sorted(key for key, record in records.items() if not self._mismatches(record, lookup))
        if len(keys) == 1:
            return keys[0]
        self.sought.add(lookup.entity_type)
        error = (
            f"{lookup.entity_type}: expected one record with {_text(lookup.match_fields)}, found {len(keys)}"
        )
        self.unresolved.append(
            {
                "requirement": requirement.model_dump(),
                "error": error + (f" ({', '.join(keys)})" if keys else self._near_misses(lookup)),
                "match_count": len(keys),
                "matched_record_keys": keys,
            }
        )
        return None

    def _mismatches(self, record: Json, lookup: Lookup) -> Json:
        return {
            name: record.get(name)
            for name, value in lookup.match_fields.items()
            if self._as_scored(record.get(name), value) != value
        }

    def _near_misses(self, lookup: Lookup) -> str:
        created = self.diff.created.get(lookup.entity_type, {})
        return "".join(
            f"; the new {key} has {_text(self._mismatches(record, lookup))}"
            for key, record in created.items()
        )

    def found(self, fact: _Fact) -> str:
        value = _value(self.final, fact, _ABSENT)
        return "nothing" if value is _ABSENT else _text(value)

    def missing(self) -> list[_Fact]:
        demanded = [*self.named, *self.matched]
        return _ordered(
            [fact for fact in demanded if not self._same(_value(self.final, fact, _ABSENT), fact.value)]
        )

    def unexpected(self) -> list[_Fact]:
        changed = [
            _Fact(table, key, name, change.get("new"))
            for table, key, changes in _records(self.diff.modified)
            for name, change in changes.items()
            if not (self.strict and "old" in change and self._same(change.get("new"), change["old"]))
        ]
        changed += [
            _Fact(table, key, name, value)
            for table, key, record in _records(self.diff.created)
            if _mentions(self.named, table, key)
            for name, value in record.items()
        ]
        return _ordered([fact for fact in changed if not self._permitted(fact)])

    def strays(self) -> Iterator[str]:
        for table, key, _ in _records(self.diff.created):
            if not _mentions([*self.named, *self.matched], table, key):
                why = (
                    "it is not the one record required"
                    if table in self.sought
                    else "no requirement asks for it"
                )
                yield f"{table}[{key}]: created, but {why}"
        for table, key, _ in _records(self.diff.deleted):
            if (table, key) not in self.gone and not self._dropped_from_a_list(key):
                yield f"{table}[{key}]: deleted, but no requirement asks for that"

    def _permitted(self, change: _Fact) -> bool:
        if any(fact[:3] == change[:3] and self._same(change.value, fact.value) for fact in self.named):
            return True
        return (change.entity_type, change.field) == ("carts", "item_ids") and self._gained_matched_lines(
            change
        )

    def _gained_matched_lines(self, change: _Fact) -> bool:
        """A cart's list may gain the ids of the lines that the requirements ask for."""
        lists = (fact.value for fact in self.named if (fact.entity_type, fact.field) == ("carts", "item_ids"))
        listed = [line for value in lists if isinstance(value, list) for line in value]
        others = (
            [line for line in change.value if line not in listed] if isinstance(change.value, list) else []
        )
        return bool(others) and all(_mentions(self.matched, "cart_items", line) for line in others)

    def _dropped_from_a_list(self, key: str) -> bool:
        """A deletion is asked for when a permitted change takes the record's key out of a list."""
        return any(
            isinstance(change.get("old"), list)
            and isinstance(change.get("new"), list)
            and key in change["old"]
            and key not in change["new"]
            and self._permitted(_Fact(table, parent, name, change["new"]))
            for table, parent, changes in _records(self.diff.modified)
            for name, change in changes.items()
        )

    def _same(self, found: object, expected: object) -> bool:
        return found is not _ABSENT and _text(self._as_scored(found, expected)) == _text(expected)

    def _as_scored(self, found: object, expected: object) -> object:
        scored = without_rounding_error(found, expected) if self.strict else found
        self.rounded |= scored != found
        return scored


def _apply(diff: StateDiff, start: Snapshot) -> Snapshot:
    final = {table: dict(records) for table, records in start.items()}
    for table, key, _ in _records(diff.deleted):
        final.get(table, {}).pop(key, None)
    for table, key, changes in _records(diff.modified):
        records = final.setdefault(table, {})
        records[key] = records.get(key, {}) | {name: change.get("new") for name, change in changes.items()}
    for table, key, record in _records(diff.created):
        final.setdefault(table, {})[key] = record
    return final


def _records(tables: Snapshot) -> Iterator[tuple[str, str, Json]]:
    return ((table, key, record) for table, records in tables.items() for key, record in records.items())


def _mentions(facts: list[_Fact], table: str, key: str) -> bool:
    return any(fact[:2] == (table, key) for fact in facts)


def _value(state: Snapshot, fact: _Fact, default: object) -> object:
    return state.get(fact.entity_type, {}).get(fact.record_key, {}).get(fact.field, default)


def _ordered(facts: list[_Fact]) -> list[_Fact]:
    distinct = {(*fact[:3], _text(fact.value)): fact for fact in facts}
    return [distinct[key] for key in sorted(distinct)]


def _text(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)
