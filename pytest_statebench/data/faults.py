"""What is wrong with a task file: its shape, and the names in it that its world does not know.

Each fault reads `<key>: <what is wrong>`. Left alone, most would decide verdicts in silence: a `never_calls`
check of a misspelt tool passes every agent.
"""

import json
import math
from collections import Counter
from collections.abc import Collection, Generator, Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pytest_statebench.data.vocabulary import Vocabulary
from pytest_statebench.errors import unknown
from pytest_statebench.records.script import Call, Check, Extras, Script, Turn, Waits, calls_named
from pytest_statebench.records.task import CustomerBrief, Task
from pytest_statebench.records.transcript import Json
from pytest_statebench.scoring.requirements import Deletion, Direct, Matcher, Reference, Requirement, shape_of

_KEYS = (*Task.model_fields, *Extras.model_fields)
_PLAIN_WORDS = {
    "missing": "is missing",
    "extra_forbidden": "is not a known key",
    "model_type": "must be an object",
    "union_tag_not_found": 'needs a "check" that names its kind',
}
_adapter = cache(TypeAdapter)


def format_faults(document: Json) -> Iterator[str]:
    """Where it departs from STATE-Bench's task format."""
    yield from _read(Task, document)


def task_faults(document: Json, words: Vocabulary) -> Iterator[str]:
    """Each part is read on its own, so that a malformed one hides no fault of another."""
    yield from format_faults(document)
    yield from _misspelt(document, _KEYS)
    if isinstance(brief := document.get("user_simulator"), dict):
        yield from (f"user_simulator.{fault}" for fault in _misspelt(brief, CustomerBrief.model_fields))

    for position, written in _objects(document, "state_requirements"):
        if requirement := (yield from _read(shape_of(written), written, "state_requirements", position)):
            yield from _requirement_faults(f"state_requirements.{position}", requirement, words)

    script = yield from _read(Script | None, document.get("customer_script"), "customer_script")
    for place, call in calls_named(script, "customer_script"):
        yield from _call_faults(place, call, words)

    ids = [str(requirement.get("id")) for _, requirement in _objects(document, "task_requirements")]
    checks = yield from _read(dict[str, Any], document.get("checks", {}), "checks")
    for name, written in (checks or {}).items():
        if name not in ids:
            yield f"checks.{name}: would never run, as no requirement has this id ({', '.join(ids) or 'none'})"
        if check := (yield from _read(Check, written, "checks", name)):
            yield from _check_faults(f"checks.{name}", check, script, words)

    turns = yield from _read(list[Any], document.get("solution", []), "solution")
    for position, written in enumerate(turns or ()):
        if turn := (yield from _read(Turn, written, "solution", position)):
            yield from _turn_faults(f"solution.{position}", turn, words)


def repeated_keys(text: str) -> list[str]:
    """Faults that only the text shows: of a key that is written twice, JSON keeps the last in silence."""
    repeated: list[str] = []

    def note(pairs: list[tuple[str, object]]) -> None:
        if len(dict(pairs)) < len(pairs):
            repeated.extend(key for key, times in Counter(key for key, _ in pairs).items() if times > 1)

    json.loads(text, object_pairs_hook=note)
    return [f"{key}: is written twice in one object; merge the two" for key in repeated]


def _misspelt(written: Json, known: Collection[str]) -> Iterator[str]:
    """Other keys are allowed, so only one that is close to a missing one of ours is a fault."""
    for key in written:
        if key not in known and (meant := get_close_matches(key.lower(), set(known) - set(written), 1, 0.85)):
            yield f"{key}: is not a known key; did you mean {meant[0]}?"


def _shape_faults(error: ValidationError, written: object, *place: str | int) -> Iterator[str]:
    """pydantic's complaints about `written`, which lies at `place` in its file."""
    for item in error.errors():
        keys: list[str | int] = []
        value: Any = written
        for key in item["loc"]:
            # pydantic also names the member of a union that it tried, which is no key of the file.
            if key in (value if isinstance(value, dict) else ()) or isinstance(key, int):
                keys, value = [*keys, key], value[key]
        keys += item["loc"][-1:] if item["type"] == "missing" else ()
        message = _PLAIN_WORDS.get(item["type"], item["msg"].removeprefix("Value error, "))
        where = ".".join(map(str, (*place, *keys)))
        yield f"{where}: {message}" if where else message


def _read(shape: Any, written: object, *place: str | int) -> Generator[str, None, Any]:
    """Returns `written` in that shape, or yields why it is not and returns None."""
    try:
        return _adapter(shape).validate_python(written)
    except ValidationError as error:
        yield from _shape_faults(error, written, *place)
        return None


def _objects(document: Json, key: str) -> list[tuple[int, Json]]:
    items = document[key] if isinstance(document.get(key), list) else []
    return [(position, item) for position, item in enumerate(items) if isinstance(item, dict)]


def _requirement_faults(place: str, requirement: Requirement, words: Vocabulary) -> Iterator[str]:
    if isinstance(requirement, Matcher):
        fields = {"match_fields": requirement.match_fields, "expected_fields": requirement.expected_fields}
        yield from _table_faults(place, requirement.entity_type, words, **fields)
    elif isinstance(requirement, Deletion):
        yield from _table_faults(place, requirement.entity_type, words)
    else:
        value = requirement.expected_value if isinstance(requirement, Direct) else None
        yield from _table_faults(place, requirement.entity_type, words, field={requirement.field: value})
    if isinstance(requirement, Reference):
        lookup, inner = requirement.expected_value_from_match, f"{place}.expected_value_from_match"
        yield from _table_faults(inner, lookup.entity_type, words, match_fields=lookup.match_fields)


def _table_faults(place: str, table: str, words: Vocabulary, /, **fields: Json) -> Iterator[str]:
    yield from _unknown(f"{place}.entity_type", "table", [table], words.tables)
    if known := words.tables.get(table):
        for key, values in fields.items():
            yield from _unknown(f"{place}.{key}", f"{table} field", values, known)
            for name, value in values.items():
                if _is_no_number(value) and words.holds_a_number(table, name):
                    yield f"{place}.{key}: {name} holds a number, so it never equals {value!r}"


def _is_no_number(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value))


def _check_faults(place: str, check: Check, script: Script | None, words: Vocabulary) -> Iterator[str]:
    for inner, call in calls_named(check, place):
        yield from _call_faults(inner, call, words)
    if isinstance(check, Waits) and script and not script.says(check.line):
        yield f"{place}.line: the customer_script never says {check.line!r}"


def _call_faults(place: str, call: Call, words: Vocabulary) -> Iterator[str]:
    yield from _unknown(f"{place}.tools", "tool", call.tools, words.arguments)
    tools = [name for name in call.tools if name in words.arguments]
    for name, value in call.fields.items() if tools else ():
        if meant := words.field_meant(tools, name):
            yield f"{place}.fields: {name!r} is no argument or result of {' or '.join(tools)}; did you mean {meant}?"
        elif meant := words.choice_meant(tools, name, value):
            yield f"{place}.fields.{name}: {value!r} is not one of its choices; did you mean {meant}?"
        elif _is_no_number(value) and all((tool, name) in words.numeric_arguments for tool in tools):
            yield f"{place}.fields: {name} holds a number, so it never equals {value!r}"


def _turn_faults(place: str, turn: Turn, words: Vocabulary) -> Iterator[str]:
    for position, step in enumerate(turn.calls):
        inner = f"{place}.calls.{position}"
        yield from _unknown(f"{inner}.name", "tool", [step.name], words.arguments)
        if step.name in words.arguments:
            known = words.arguments[step.name]
            yield from _unknown(f"{inner}.arguments", f"{step.name} argument", step.arguments, known)


def _unknown(place: str, kind: str, names: Collection[str], known: Collection[str]) -> Iterator[str]:
    return (f"{place}: {unknown(kind, name, known or ['(none)'])}" for name in names if name not in known)
