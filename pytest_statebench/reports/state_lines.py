"""Expected against actual, from a result's file alone: the requirements, the verdict's details and the diff."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.scoring.state import awaits_a_record

UNCHANGED = "unchanged"
_UNASKED = "a change that nobody asked for"


class Change(NamedTuple):
    """What happened to a record, as far as it helps to find the call."""

    key: str
    field: str | None = None
    value: object = None


class StateLine(NamedTuple):
    place: str
    expected: str
    actual: str
    mistake: str = ""
    """Its kind, or nothing for a requirement that is met."""
    change: Change | None = None


def state_lines(result: Result) -> list[StateLine]:
    """The mistakes come first."""
    wrong = [*_unresolved(result), *_missing(result), *_unasked(result)]
    if result.state_requirements_met == 0 and not wrong:
        # With no requirements there are no details, and every change is a mistake.
        wrong = list(_every_change(result)) or [StateLine("the database", "no change", "changed", _UNASKED)]
    return [*wrong, *_met(result)]


def overlooked(result: Result) -> list[str]:
    return [line for line in result.state_overlooked if not _is_near_miss(result, line)]


def writer_of(change: Change, writes: Sequence[Json]) -> Json | None:
    """A result has the final diff only, so this goes by what each call named. The later of equals wins."""

    def evidence(call: Json) -> tuple[bool, bool, bool]:
        named = list(_leaves([call["arguments"], call["result"]]))
        values = [_text(value) for _, value in named]
        wanted = [_text(value) for _, value in _leaves(change.value)] if change.field else []
        return (
            _text(change.key) in values,
            change.field is not None and (change.field, change.value) in named,
            any(value in values for value in wanted),
        )

    best = max(reversed(writes), key=evidence, default=None)
    return best if best and (len(writes) == 1 or any(evidence(best))) else None


def last_try(change: Change, attempts: Sequence[Json]) -> Json | None:
    """For a field that nothing wrote: the last write, preview or refusal that names its record."""
    return next(
        (
            call
            for call in reversed(attempts)
            if any(value == change.key for _, value in _leaves(call["arguments"]))
        ),
        None,
    )


def _unresolved(result: Result) -> Iterator[StateLine]:
    for item in _details(result, "unresolved_match_requirements"):
        requirement = _mapping(item.get("requirement"))
        lookup = _lookup(requirement)
        table, wanted = str(lookup.get("entity_type")), _mapping(lookup.get("match_fields"))
        if requirement.get("deleted"):
            place = f"{table}[{requirement.get('record_key')}]"
            yield StateLine(place, "deleted", "still there", f"{table}: a required change was not made")
            continue
        expected, created = f"one record with {_text(wanted)}", _unclaimed(result, table)
        if keys := [str(key) for key in item.get("matched_record_keys") or ()]:
            actual = f"{len(keys)} of them: {', '.join(keys)}"
            yield StateLine(table, expected, actual, f"{table}: a record was made twice", Change(keys[-1]))
        elif created:
            differences = {
                key: {name: record.get(name) for name, value in wanted.items() if record.get(name) != value}
                for key, record in created.items()
            }
            nearest = min(differences, key=lambda key: len(differences[key]))
            actual = "; ".join(f"the new {key} has {_text(fields)}" for key, fields in differences.items())
            mistake = f"{table}: a new record has a wrong value"
            yield StateLine(table, expected, f"none: {actual}", mistake, Change(nearest))
        else:
            yield StateLine(table, expected, "none", f"{table}: a required record is missing")


def _missing(result: Result) -> Iterator[StateLine]:
    diff = result.state_diff
    for item in _details(result, "missing_assertions"):
        table, key, field = _address(item)
        place, expected, wrong = _place(item), _text(item.get("value")), f"{table}: a wrong value"
        fields = diff.created.get(table, {}).get(key) or {
            name: _mapping(change).get("new")
            for name, change in diff.modified.get(table, {}).get(key, {}).items()
        }
        if key in diff.deleted.get(table, {}):
            yield StateLine(place, expected, "deleted", wrong, Change(key))
        elif field in fields:
            yield StateLine(place, expected, _text(fields[field]), wrong, Change(key, field, fields[field]))
        else:
            mistake = f"{table}: a required change was not made"
            yield StateLine(place, expected, UNCHANGED, mistake, Change(key))


def _unasked(result: Result) -> Iterator[StateLine]:
    missing = {_place(item) for item in _details(result, "missing_assertions")}
    unresolved = _details(result, "unresolved_match_requirements")
    for item in _details(result, "unexpected_assertions"):
        table, key, field = _address(item)
        if _place(item) not in missing and not awaits_a_record(unresolved, table, key, field):
            change = Change(key, field, item.get("value"))
            yield StateLine(_place(item), "no change", _text(change.value), f"{table}: {_UNASKED}", change)
    for stray in map(str, (result.state_requirements_details or {}).get("unrequested_records", ())):
        if not _is_near_miss(result, stray):
            place, _, what = stray.partition("]: ")
            table, _, key = place.partition("[")
            actual = what.partition(",")[0]
            yield StateLine(f"{place}]", "no change", actual, f"{table}: {_UNASKED}", Change(key))


def _every_change(result: Result) -> Iterator[StateLine]:
    for how, tables in result.state_diff.to_dict().items():
        for table, records in tables.items():
            for key in records:
                yield StateLine(f"{table}[{key}]", "no change", how, f"{table}: {_UNASKED}", Change(key))


def _met(result: Result) -> Iterator[StateLine]:
    missing = {_place(item) for item in _details(result, "missing_assertions")}
    unresolved = [
        _lookup(item.get("requirement")) for item in _details(result, "unresolved_match_requirements")
    ]
    for requirement in result.state_requirements_gt or ():
        wanted = requirement.get("match_fields")
        if "expected_value" in requirement and _place(requirement) not in missing:
            expected = _text(requirement["expected_value"])
            yield StateLine(_place(requirement), expected, expected)
        elif wanted and all(lookup.get("match_fields") != wanted for lookup in unresolved):
            yield StateLine(str(requirement.get("entity_type")), f"one record with {_text(wanted)}", "found")


def _unclaimed(result: Result, table: str) -> dict[str, Json]:
    """The table's new records that no requirement accounts for."""
    wanted = [_lookup(one) for one in result.state_requirements_gt or ()]
    wanted = [one for one in wanted if one.get("entity_type") == table]
    return {
        key: record
        for key, record in result.state_diff.created.get(table, {}).items()
        if not any(
            _mapping(one["match_fields"]).items() <= record.items()
            if "match_fields" in one
            else one.get("record_key") == key
            for one in wanted
        )
    }


def _is_near_miss(result: Result, stray: str) -> bool:
    """The record was an attempt at a required one, and that requirement's line tells of it."""
    for item in _details(result, "unresolved_match_requirements"):
        lookup = _lookup(item.get("requirement"))
        table = str(lookup.get("entity_type"))
        keys = item.get("matched_record_keys") or _unclaimed(result, table)
        if "match_fields" in lookup and any(stray.startswith(f"{table}[{key}]: created") for key in keys):
            return True
    return False


def _lookup(written: object) -> Json:
    """The part of a requirement that describes a record."""
    requirement = _mapping(written)
    return _mapping(requirement.get("expected_value_from_match")) or requirement


def _leaves(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    else:
        yield name, value


def _details(result: Result, kind: str) -> list[Json]:
    items = (result.state_requirements_details or {}).get(kind)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _address(item: Json) -> tuple[str, str, str]:
    return str(item.get("entity_type")), str(item.get("record_key")), str(item.get("field"))


def _place(item: Json) -> str:
    return "{}[{}].{}".format(*_address(item))


def _mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
