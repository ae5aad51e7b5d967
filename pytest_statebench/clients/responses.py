"""Builds the SDK's `Response` from a reply's JSON."""

import threading
from collections import deque
from copy import copy, deepcopy
from typing import Any

from openai.types.responses import Response

from pytest_statebench.clients import mode
from pytest_statebench.clients.replies import speech_of
from pytest_statebench.records.transcript import Json

# The SDK builds its validators on first use, in each thread that gets there before the first has finished.
_constructing = threading.Lock()
_recent_tools: deque[tuple[object, object]] = deque(maxlen=8)


class _Messages(Response):
    """A response with several messages, which the SDK would run together."""

    @property
    def output_text(self) -> str:
        return speech_of(self.model_dump(include={"output"}, warnings=False)["output"])[0]


def response_of(body: Json) -> Response:
    several = not mode.exact and sum(item["type"] == "message" for item in body["output"]) > 1
    bare: Json = body | {"tools": []}
    with _constructing:
        response = (_Messages if several else Response).construct(**bare)
        response.tools = _tools(body.get("tools"))
    return response


def _tools(echoed: object) -> Any:
    """Every response repeats its request's tools, and building those is most of the work. So it is done once."""
    for known, built in _recent_tools:
        if known == echoed:
            return copy(built)
    _recent_tools.append((deepcopy(echoed), Response.construct(tools=echoed).tools))
    return copy(_recent_tools[-1][1])
