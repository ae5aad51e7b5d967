"""Builds the SDK's `Response` from a reply's JSON."""

import threading

from openai.types.responses import Response

from pytest_statebench.clients import mode
from pytest_statebench.clients.replies import speech_of
from pytest_statebench.records.transcript import Json

# The SDK builds its validators on first use, in each thread that gets there before the first has finished.
_constructing = threading.Lock()


class _Messages(Response):
    """A response with several messages, which the SDK would run together."""

    @property
    def output_text(self) -> str:
        return speech_of(self.model_dump(include={"output"}, warnings=False)["output"])[0]


def response_of(body: Json) -> Response:
    several = not mode.exact and sum(item["type"] == "message" for item in body["output"]) > 1
    with _constructing:
        return (_Messages if several else Response).construct(**body)
