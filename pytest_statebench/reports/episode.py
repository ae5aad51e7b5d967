"""One episode as the report shows it: why it failed, and what the page opens to."""

import json
import re
from collections.abc import Iterator
from textwrap import shorten
from typing import NamedTuple

from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.events import ModelCalled, Said, Thought, ToolCalled
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.results.rows import Row
from pytest_statebench.results.summary import dollars, explain

_SHOWN = {"task_summary", "conversation", "retrievals", "steps", "state_overlooked", "ux_reasoning"}
_CAUSE_CHARS = 90


class Cause(NamedTuple):
    kind: str
    detail: str


class StateLine(NamedTuple):
    place: str
    expected: str
    actual: str
    met: bool


def causes(result: Result, row: Row) -> list[Cause]:
    if row.verdict in ("pass", None):
        return []
    if fault := result.fault:
        headline = fault.message.partition("\n")[0][:_CAUSE_CHARS]
        return [
            Cause("Void", f"{fault.source}: {headline}")
            if row.verdict == "void"
            else Cause("Agent fault", headline)
        ]
    if row.verdict == "void":
        return [Cause("Void", "judge: no verdict")]
    found = [Cause("Conduct requirement missed", _gist(item)) for item in result.missed_requirements]
    if result.state_requirements_met == 0:
        wrong = [*_details(result, "missing_assertions"), *_details(result, "unexpected_assertions")]
        fields = [f"{item.get('entity_type')}.{item.get('field')}" for item in wrong]
        fields += ["a required record is missing"] * bool(_details(result, "unresolved_match_requirements"))
        found += [Cause("Wrong final state", field) for field in fields or ["a change that nobody asked for"]]
    found += [Cause("Check failed", name) for name in result.failed_checks]
    return list(dict.fromkeys(found)) or [Cause("Goal not reached", result.task_type or result.task_id)]


def detail(result: Result, row: Row) -> Json:
    """What report.js draws."""
    facts = {
        "Turns": result.turns,
        "Tool calls": result.tool_calls,
        "Tool errors": result.tool_errors or None,
        "Reward": result.reward.scalar if result.reward else None,
        "UX": result.ux_score,
        "Agent cost": dollars(row.cost["agent"]) if "agent" in row.cost else None,
        "Seconds": result.duration_seconds,
        "Ended by": result.ended_by and result.ended_by.replace("_", " "),
    }
    checks = [
        [f"Check {name}", ("passed" if found.passed else "failed") if found.score is None else found.score]
        for name, found in result.own_checks.items()
    ]
    ratings = {
        "control": result.ux_user_control,
        "effort": result.ux_user_effort,
        "density": result.ux_response_density,
    }
    return result.model_dump(include=_SHOWN) | {
        "title": f"{result.task_id}, run {row.run}",
        "verdict": row.verdict or "unscored",
        "why": explain(result) if row.verdict == "fail" or result.fault else "\n".join(result.notes),
        "facts": [[label, value] for label, value in facts.items() if value is not None] + checks,
        "state": [line._asdict() for line in _state(result)],
        "changes": None if result.state_diff.is_empty() else result.state_diff.to_dict(),
        "requirements": result.task_requirements_details or [],
        "unheard": list(_unheard(result)),
        "ratings": ", ".join(f"{name} {rating} of 5" for name, rating in ratings.items() if rating),
    }


def _unheard(result: Result) -> Iterator[Json]:
    """Reasoning, and text beside tool calls. Each is placed at a message, after so many of its calls."""
    message = calls = 0
    for event in result.events:
        if isinstance(event, Said) and not event.aside:
            message, calls = message + 1, 0
        elif isinstance(event, ToolCalled):
            calls += event.ran
        elif isinstance(event, Said):
            yield {
                "message": message,
                "calls": calls,
                "label": "Not said to the customer",
                "text": event.text,
            }
        elif isinstance(event, ModelCalled | Thought) and event.reasoning:
            place = None if event.role == "judge" else message
            yield {"message": place, "calls": calls, "label": "Reasoning", "text": event.reasoning}


def _gist(requirement: Json) -> str:
    """Without its figures, so that the same demand in different tasks is one cause."""
    text = str(requirement.get("requirement") or requirement.get("id"))
    return shorten(re.sub(r"\d+(?:[.,]\d+)*", "#", text), _CAUSE_CHARS)


def _state(result: Result) -> Iterator[StateLine]:
    """Expected against actual, from the file alone: the requirements, the verdict's details and the diff."""
    diff = result.state_diff
    missing = {_place(item): item for item in _details(result, "missing_assertions")}
    unresolved = [item.get("requirement") for item in _details(result, "unresolved_match_requirements")]
    for place, item in missing.items():
        yield StateLine(place, _text(item.get("value")), _actual(diff, item), False)
    for item in _details(result, "unexpected_assertions"):
        if _place(item) not in missing:
            yield StateLine(_place(item), "no change", _text(item.get("value")), False)
    for item in _details(result, "unresolved_match_requirements"):
        yield StateLine("a record", "exactly one match", str(item.get("error")), False)
    for stray in (result.state_requirements_details or {}).get("unrequested_records", ()):
        place, _, what = str(stray).partition(": ")
        yield StateLine(place, "no change", what, False)
    if result.state_requirements_met == 0 and not result.state_requirements_details:
        yield StateLine("the database", "no change", "changed", False)
    for requirement in result.state_requirements_gt or ():
        if "expected_value" in requirement and _place(requirement) not in missing:
            expected = _text(requirement["expected_value"])
            yield StateLine(_place(requirement), expected, expected, True)
        elif "match_fields" in requirement and requirement not in unresolved:
            wanted = f"one record with {_text(requirement['match_fields'])}"
            yield StateLine(str(requirement.get("entity_type")), wanted, "found", True)


def _actual(diff: StateDiff, item: Json) -> str:
    table, key, field = (str(item.get(name)) for name in ("entity_type", "record_key", "field"))
    if key in diff.deleted.get(table, {}):
        return "deleted"
    if key in diff.created.get(table, {}):
        return _text(diff.created[table][key].get(field))
    change = diff.modified.get(table, {}).get(key, {}).get(field)
    return _text(change.get("new")) if isinstance(change, dict) else "unchanged"


def _details(result: Result, kind: str) -> list[Json]:
    items = (result.state_requirements_details or {}).get(kind)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _place(item: Json) -> str:
    return f"{item.get('entity_type')}[{item.get('record_key')}].{item.get('field')}"


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
