"""Turns Responses API items into plain data that a server will take back as input."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from pytest_statebench.records.transcript import Json

_SILENCE = "..."


def as_sent(value: object) -> Any:
    """An SDK object or a container in the form that `responses.create` sends."""
    if isinstance(value, BaseModel):
        hidden = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=hidden)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    raise TypeError(f"a request cannot hold {type(value).__name__} here")


def as_items(given: str | Iterable[object]) -> list[Json]:
    return (
        [{"role": "user", "content": given}] if isinstance(given, str) else [as_sent(item) for item in given]
    )


def replayable_arguments(arguments: Any) -> str:
    """Replace arguments that are not a JSON object with `{}`, as llama.cpp answers 500 to them."""
    try:
        return str(arguments) if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def without_silence(items: list[Json]) -> list[Json]:
    """Fill the model's empty turns. Servers refuse those, and some also refuse two user messages in a row."""
    filled = list(items)
    for index, item in enumerate(items):
        if item.get("role") == "assistant" and not item.get("tool_calls") and _is_blank(item.get("content")):
            leads_to_call = any(one.get("type") == "function_call" for one in items[index + 1 : index + 2])
            part = {"type": "output_text", "text": _SILENCE, "annotations": []}
            if not leads_to_call:
                filled[index] = item | {"content": [part] if "id" in item else _SILENCE}
    return filled


def _is_blank(content: object) -> bool:
    if isinstance(content, list):
        return all(isinstance(part, dict) and _is_blank(part.get("text", part)) for part in content)
    return content is None or (isinstance(content, str) and not content.strip())


def self_contained(items: list[Json]) -> list[Json]:
    """Strip `items` of references to stored ones, for a server that has stored nothing."""
    kept = [item for item in items if not _is_bare_reasoning(item)]
    replayed = []
    for item in kept:
        item = {"type": "message"} | {name: value for name, value in item.items() if value is not None}
        if item["type"] == "function_call":
            item["arguments"] = replayable_arguments(item.get("arguments", ""))
        if len(kept) < len(items) and item["type"] in ("message", "function_call"):
            item.pop("id", None)  # With its id, an item is refused unless its reasoning comes too.
        replayed.append(item)
    return replayed


def _is_bare_reasoning(item: Json) -> bool:
    """Whether it is only a reference to something stored."""
    return item.get("type") == "reasoning" and not (item.get("encrypted_content") or item.get("content"))
