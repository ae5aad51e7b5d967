"""An episode's kinds of request against a real llama.cpp server. See docs/models.md.

This shows that the wire format is accepted. A model small enough for a test seldom calls a tool or
writes JSON, so the history holds a call that we wrote, and the judge's text is not parsed.
"""

import os
import re

import pytest

from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.clients.errors import ContextOverflowError

from support import shop
from support.steps import outputs, step

URL = os.environ.get("STATEBENCH_TEST_LLAMA_URL")
pytestmark = pytest.mark.skipif(not URL, reason="set STATEBENCH_TEST_LLAMA_URL to a llama.cpp server")

ROLES = {"agent", "simulator", "judge"}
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


def test_the_default_api_falls_back_on_the_whole_history(meter):
    client = llama("responses")
    first = step(client, ASK, max_tokens=1)
    step(client, ASK_AGAIN, previous_response_id=first.id, max_tokens=1)
    assert meter.calls[0].input_tokens < meter.calls[1].input_tokens


@pytest.mark.timeout(1800)
def test_it_plays_all_three_roles(project, monkeypatch):
    """A small model may fail, or make no usable customer or judge. Nothing else may go wrong."""
    monkeypatch.setattr("pytest_statebench.data.domain.Domain.max_turns", 3)
    shop.write_data(project.path / "data", test=3)
    values = {"BASE_URL": URL, "MODEL": "any", "API_KEY": "dummy", "MAX_TOKENS": "120"}
    for role in ("AGENT", "EVAL"):
        os.environ.update({f"STATE_BENCH_{role}_{name}": value for name, value in values.items()})
    project.pytest(domain="customer_support", data="data", num_runs=1)
    saved = project.trajectories()
    assert len(saved) == 3
    assert {role for one in saved for role, spend in one["usage"].items() if spend["calls"]} == ROLES
    for fault in filter(None, (one["fault"] for one in saved)):
        assert re.search("no usable reply|reply was unusable", fault["message"])

    doctor = project.statebench("doctor", "--domain", "customer_support", "--data", "data")
    print(doctor.stdout.str())
    lines = [line for line in doctor.outlines if " model: " in line]
    assert len(lines) == 3
    assert all(
        re.search("^ok|no usable reply|not the verdict|call a tool and did not", line) for line in lines
    )
