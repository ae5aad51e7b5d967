"""Why an episode did not pass, in words that other episodes share."""

import re
from typing import NamedTuple

from pytest_statebench.judges.standing import INVENTION, SILENCE
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.reports.state_lines import state_lines
from pytest_statebench.results.rows import Row

_FAULT_CHARS = 90
# A word with a digit in it that is too long to be an HTTP status.
_IDENTIFIER = re.compile(r"\b(?=[\w-]*[0-9])[\w-]{5,}")
_BY_RULE = {
    "tells": "did not tell the customer something",
    "never_tells": "said something that it must not",
    "calls": "left out a call, or made it too late",
    "never_calls": "made a call that it must not",
    "waits": "acted before the customer knew the terms and agreed",
    SILENCE: "said nothing, or pasted data",
    INVENTION: "stated an amount that nothing supports",
}
_BY_KIND = {"must": "left out something that it must do", "must_not": "did something that it must not"}


class Cause(NamedTuple):
    kind: str
    detail: str


def causes(result: Result, row: Row) -> list[Cause]:
    if row.verdict in ("pass", None):
        return []
    fault = result.fault
    headline = _IDENTIFIER.sub("#", fault.message.partition("\n")[0][:_FAULT_CHARS]) if fault else ""
    if row.verdict == "void":
        return [Cause("Void", f"{fault.source}: {headline}" if fault else "judge: no verdict")]
    found = [Cause("Agent fault", headline)] if fault else []
    found += [Cause("Conduct requirement missed", _lapse(item)) for item in result.missed_requirements]
    found += [Cause("Wrong final state", line.mistake) for line in state_lines(result) if line.mistake]
    found += [Cause("Check failed", name) for name in result.failed_checks]
    return list(dict.fromkeys(found)) or [Cause("Goal not reached", result.task_type or result.task_id)]


def _lapse(requirement: Json) -> str:
    """Its own words are particular to one task. Our ids name the rule, and STATE-Bench's name nothing."""
    rule = re.sub(r"_[0-9]+$", "", str(requirement.get("id")))
    return _BY_RULE.get(rule) or _BY_KIND.get(str(requirement.get("kind")), "another requirement")
