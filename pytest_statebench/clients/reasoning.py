"""Finds a model's reasoning in a reply, wherever its server has put it."""

from collections.abc import Iterator

from pytest_statebench.clients import mode
from pytest_statebench.clients.chat import MESSAGE_FIELDS, THINKING
from pytest_statebench.clients.markup import split_reasoning
from pytest_statebench.records.transcript import Json


def take_reasoning(output: list[Json]) -> str:
    """Return the reasoning of a response's items, and remove any of it that is in their messages."""
    found: list[str] = []
    for item in output:
        if item["type"] == "reasoning":
            found += _texts(item.get("content") or item.get("summary"))
        if fields := item.get(MESSAGE_FIELDS):
            found += _texts(fields.get("reasoning_content") or fields.get("reasoning"))
        found += _texts(item.pop(THINKING, None))
        if item["type"] == "message" and not mode.exact:
            parts = [part for part in item["content"] if part["type"] == "output_text"]
            text = "".join(part.get("text") or "" for part in parts)
            speech, reasoning = split_reasoning(text)
            if speech != text:
                others = [part for part in item["content"] if part not in parts]
                item["content"] = [parts[0] | {"text": speech}, *others]
                found.append(reasoning)
    return "\n\n".join(filter(None, found))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts(value.get("text") or value.get("thinking"))
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part)
