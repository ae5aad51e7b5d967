"""The other forms that a request can take, for a server that refuses something of ours."""

import re
from collections.abc import Collection
from enum import Enum

from pytest_statebench.clients.failures import Failure, Trouble
from pytest_statebench.records.transcript import Json


class Default(int):
    """A number that we chose and the user did not, so that a request may go without it."""


class Adaptation(Enum):
    """Each value is what the results record."""

    WHOLE_HISTORY = "the whole history is sent in place of previous_response_id"
    NO_CAP = "the default token cap is left out"
    OLD_CAP_NAME = "max_tokens is sent in place of max_completion_tokens"
    NO_TEMPERATURE = "the default temperature is left out"
    NO_JSON_MODE = "JSON mode is left out"
    NO_INCLUDE = "encrypted reasoning is not asked for"


_REFUSALS = {
    Adaptation.NO_CAP: (
        ("max_output_tokens", "max_completion_tokens"),
        r"max_\w*tokens.*(too large|at most|less than|maximum|exceed|range)|\d+ in the (completion|output)"
        r"|requested [1-9]\d* output tokens|unsupported parameter: .?max_output_tokens",
    ),
    Adaptation.OLD_CAP_NAME: (("max_completion_tokens",), "max_completion_tokens"),
    Adaptation.NO_TEMPERATURE: (("temperature",), r"\btemperature\b"),
    Adaptation.NO_JSON_MODE: (
        ("response_format", "text"),
        r"response.format|text\.format|json_object|json_schema|json mode",
    ),
    Adaptation.NO_INCLUDE: (("include",), r"encrypted.content.*not supported|\binclude\b"),
}
"""The fields that each one changes, and the words in which servers refuse those."""


def adapted(wire: Json, adaptations: Collection[Adaptation]) -> tuple[Json, set[Adaptation]]:
    """The request in the form that the server takes, and the adaptations that made a difference to it."""
    used = set()
    for adaptation in _REFUSALS if adaptations else ():
        if adaptation in adaptations and (field := _field(adaptation, wire)):
            renamed = {"max_tokens": wire[field]} if adaptation is Adaptation.OLD_CAP_NAME else {}
            wire = {name: value for name, value in wire.items() if name != field} | renamed
            used.add(adaptation)
    return wire, used


def cure(failure: Failure, wire: Json, tried: Collection[Adaptation]) -> Adaptation | None:
    """What to try next, if the server has refused something that is ours to change."""
    if failure.trouble is Trouble.STATELESS:
        return Adaptation.WHOLE_HISTORY if "previous_response_id" in wire else None
    for adaptation, (_, words) in _REFUSALS.items():
        if adaptation not in tried and _field(adaptation, wire) and re.search(words, failure.objection):
            return adaptation
    return None


def _field(adaptation: Adaptation, wire: Json) -> str | None:
    """The field that it would change. A value of the user's is never dropped."""
    field = next((name for name in _REFUSALS[adaptation][0] if name in wire), None)
    drops_a_number = adaptation in (Adaptation.NO_CAP, Adaptation.NO_TEMPERATURE)
    return None if field and drops_a_number and not isinstance(wire[field], Default) else field
