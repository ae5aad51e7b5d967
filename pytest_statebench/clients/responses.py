"""Builds the SDK's `Response` from a reply's JSON."""

import threading

from openai.types.responses import Response

from pytest_statebench.records.transcript import Json

# The SDK builds its validators on first use, in each thread that gets there before the first has finished.
_constructing = threading.Lock()


def response_of(body: Json) -> Response:
    with _constructing:
        return Response.construct(**body)
