"""Which fields of a results file are free text, which are evidence, and which are structure."""

import json
import re
from collections.abc import Callable
from typing import Any

from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.redaction.hiding import redact, redact_evidence, redact_keys

_Hide = Callable[[Any], Any]

_REPLAYED = ("conversation", "state_diff")
_GIVEN = ("task_id", "user_id", "task_summary", "state_requirements_gt")
_NOTE_THAT_VERIFY_READS = re.compile(r"the agent reported a call of \S+ that never ran")


def redact_document(document: Json) -> Json:
    """A trajectory, or what is computed from trajectories: metrics, a task's file or a row."""
    if "conversation" not in document:
        return {name: _SUMMARY.get(name, _keep)(value) for name, value in document.items()}
    given = [document["conversation"][:1], *map(document.get, _GIVEN)]
    ours = {
        name: _TRAJECTORY.get(name, _keep)(value) if value else value
        for name, value in document.items()
        if name in _TRAJECTORY or name in _RESULT_FIELDS
    }
    replayed: Json = redact_evidence({name: document[name] for name in _REPLAYED if name in document}, given)
    metadata: Json = redact({name: value for name, value in document.items() if name not in ours})
    in_order = dict.fromkeys(name for name in document if name in ours or name in metadata)
    return in_order | metadata | ours | replayed


def redact_result(result: Result) -> Result:
    document = result.to_dict()
    redacted = redact_document(document)
    return result if redacted == document else Result.model_validate(redacted)


def redacted_json(document: Json, *, indent: int | None = 2) -> str:
    """The text of a results file."""
    return json.dumps(redact_document(document), indent=indent, ensure_ascii=False) + "\n"


def _keep(value: Any) -> Any:
    return value


def _within(**fields: _Hide) -> _Hide:
    """For a record of ours or a list of them, of which only these fields are not structure."""

    def hide(value: Any) -> Any:
        if isinstance(value, list):
            return [hide(item) for item in value]
        return value and {name: fields.get(name, _keep)(item) for name, item in value.items()}

    return hide


def _notes(notes: list[str]) -> list[str]:
    return [(redact_keys if _NOTE_THAT_VERIFY_READS.fullmatch(note) else redact)(note) for note in notes]


_fault = _within(message=redact, traceback=redact)
_RESULT_FIELDS = frozenset(Result.model_fields)
_TRAJECTORY: dict[str, _Hide] = {
    "fault": _fault,
    "earlier_attempts": _within(fault=_fault),
    "events": lambda events: _within(message=redact, reasoning=redact)(redact_evidence(events, None)),
    "error": redact,
    "notes": _notes,
    "own_checks": lambda found: {name: _within(reason=redact)(one) for name, one in found.items()},
    "agent_metadata": redact,
    "retrievals": _within(arguments=redact, result=redact),
    "reward": _within(explanation=redact),
    "steps": _within(obs=redact, action=redact),
    # These quote the evidence, or are copied to metrics.json and the tasks' files, which `verify` recomputes.
    "state_requirements_reasoning": redact_keys,
    "state_requirements_details": redact_keys,
    "state_problems": redact_keys,
    "state_overlooked": redact_keys,
    "task_requirements_reasoning": redact_keys,
    "task_requirements_details": redact_keys,
    "ux_reasoning": redact_keys,
    "agent_pricing": redact_keys,
}
_SUMMARY: dict[str, _Hide] = {
    "agent_pricing": redact_keys,
    "runs": redact_keys,
    "figures": redact_keys,
    "cause": redact,
}
