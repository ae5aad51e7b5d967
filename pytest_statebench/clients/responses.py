"""The SDK's `Response` for a reply's JSON, as the SDK would build it but with less work."""

import threading
from typing import Any

from openai import BaseModel
from openai.types.responses import Response, ResponseFunctionToolCall, ResponseOutputMessage, ResponseUsage
from pydantic import ValidationError

from pytest_statebench.records.transcript import Json

_VARYING = ("id", "created_at", "completed_at", "previous_response_id", "instructions", "output", "usage")
_COMMON_ITEMS: dict[str, type[BaseModel]] = {
    "function_call": ResponseFunctionToolCall,
    "message": ResponseOutputMessage,
}

_latest: tuple[Json | None, Response] = (None, Response.construct())
# The SDK builds a validator on first use, in each thread that gets there before the first has finished.
_constructing = threading.Lock()


def response_of(body: Json) -> Response:
    """Every response echoes the tools and settings, which seldom change, so their objects are built once."""
    global _latest
    echoed, template = _latest
    if (settings := {name: value for name, value in body.items() if name not in _VARYING}) != echoed:
        with _constructing:
            template = Response.construct(**settings)
        _latest = (settings, template)
    own = {name: body[name] for name in _VARYING if name in body}
    own["output"] = [_item(item) for item in body["output"]]
    if own.get("usage"):
        own["usage"] = ResponseUsage.construct(**own["usage"])
    return template.model_copy(update=own)


def _item(item: Json) -> Any:
    """Validation runs in Rust. The SDK's lenient `construct` runs in Python, and takes whatever that refuses."""
    try:
        return _COMMON_ITEMS[item["type"]].model_validate(item, strict=True)
    except (KeyError, ValidationError):
        return Response.construct(output=[item]).output[0]
