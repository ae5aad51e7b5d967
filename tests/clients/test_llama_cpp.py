"""An episode's kinds of request against a real llama.cpp server. See docs/models.md.

This shows that the wire format is accepted. A model small enough for a test seldom calls a tool or
writes JSON, so the history holds a call that we wrote, and the judge's text is not parsed.
"""

import os

import pytest

from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.clients.errors import ContextOverflowError
from pytest_statebench.errors import InfrastructureError

from support.steps import outputs, step

URL = os.environ.get("STATEBENCH_TEST_LLAMA_URL")
pytestmark = pytest.mark.skipif(not URL, reason="set STATEBENCH_TEST_LLAMA_URL to a llama.cpp server")

ASK = [{"role": "user", "content": "Where is order 1?"}]
ASK_AGAIN = [{"role": "user", "content": "Where is order 2?"}]


def llama(api):
    values = {"BASE_URL": URL, "MODEL": "any", "API_KEY": "dummy", "API": api}
    os.environ.update({f"STATE_BENCH_AGENT_{name}": value for name, value in values.items()})
    return connect(read_config("AGENT"))


def lookup(call_id, arguments):
    return [
        {"type": "function_call", "call_id": call_id, "name": "get_order", "arguments": arguments},
        {"type": "function_call_output", "call_id": call_id, "output": "shipped"},
    ]


@pytest.mark.parametrize("api", ["chat", "responses-stateless"])
def test_an_episodes_requests_are_accepted(meter, api):
    client = llama(api)
    first = step(client, ASK, max_tokens=8)
    made = [*outputs(first), *lookup("call_1", "{oops"), *lookup("call_2", '{"id": "1"}')]
    second = step(client, made, previous_response_id=first.id, max_tokens=8)
    turn = [*ASK, *first.output, *made, *second.output, *outputs(second)]
    third = step(client, [*turn, *ASK_AGAIN], max_tokens=32)
    step(client, outputs(third) or ASK, previous_response_id=third.id, max_tokens=8)
    assert client.complete_chat([{"role": "system", "content": "You are a customer."}, *ASK], max_tokens=8)
    assert client.complete_json_response("Rate this in JSON.", "You are a judge.", 8, "high").output_text

    read = [call.input_tokens for call in meter.calls]
    assert 0 < read[0] < read[1] < read[2] < read[3], "each request should carry the history before it"
    assert (len(read), meter.pauses) == (6, [])


@pytest.mark.parametrize("api", ["chat", "responses-stateless"])
def test_an_overflow_is_recognised(api):
    with pytest.raises(ContextOverflowError):
        step(llama(api), "1 " * 20_000, max_tokens=1)


def test_the_default_api_is_refused_with_the_fix():
    client = llama("responses")
    first = step(client, ASK, max_tokens=1)
    with pytest.raises(InfrastructureError, match="responses-stateless"):
        step(client, ASK_AGAIN, previous_response_id=first.id, max_tokens=1)
