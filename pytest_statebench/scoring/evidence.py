"""When things happened in a transcript. Turns are the agent's, counted from 1."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_statebench.records.diff import without_rounding_error
from pytest_statebench.records.script import Call, Fact
from pytest_statebench.records.transcript import Json, Transcript, is_error
from pytest_statebench.scoring.figures import mentions


class Moment(NamedTuple):
    turn: int
    position: int
    """Among the calls of that turn."""


def states(text: str, fact: Fact) -> bool:
    """Whether the text holds the fact at all. `Reading` decides whether that tells it."""
    return any(mentions(text, wanted) for wanted in fact.any_of)


def turn_answered(transcript: Transcript, line: str) -> int | None:
    """The turn that the customer answered with `line`."""
    replies = _items(transcript[1:], "user")
    return next((turn for turn, item in replies if line in item["content"]), None)


def first_call(transcript: Transcript, any_of: Sequence[Call], *, effective: bool) -> Moment | None:
    """`effective` leaves out previews, refusals and errors."""
    for turn, item in _items(transcript, "assistant"):
        for position, call in enumerate(item.get("tool_calls") or ()):
            if any(matches(call, wanted) for wanted in any_of) and (took_effect(call) or not effective):
                return Moment(turn, position)
    return None


def matches(call: Json, wanted: Call, *, exactly: bool = False) -> bool:
    if call["name"] not in wanted.tools:
        return False
    # The result wins: it shows what the tool made of the arguments, with names resolved and defaults filled.
    fields = _mapping(call.get("arguments")) | _mapping(call.get("result"))
    if not exactly:
        fields = _mapping(without_rounding_error(fields, wanted.fields))
    return all(_folded(fields.get(name)) == _folded(value) for name, value in wanted.fields.items())


def took_effect(call: Json) -> bool:
    result = call.get("result")
    return not is_error(result) and _mapping(result).get("status") not in ("preview", "rejected")


def _items(transcript: Transcript, role: str) -> Iterator[tuple[int, Json]]:
    return enumerate((item for item in transcript if item["role"] == role), start=1)


def _mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _folded(value: object) -> object:
    return value.casefold() if isinstance(value, str) else value
