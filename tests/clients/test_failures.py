"""Retries, and what each kind of trouble becomes."""

import json
import socket
import threading
import time
import traceback
from email.utils import formatdate

import openai
import pytest

from pytest_statebench.clients import backoff
from pytest_statebench.clients.errors import (
    ContentFilterError,
    ContextOverflowError,
    UnsupportedReasoningEffortError,
    as_outage,
)
from pytest_statebench.clients.meter import Meter
from pytest_statebench.errors import Abandoned, AgentError, InfrastructureError

from support.server import DROP, KEY, call, error, raw, say
from support.steps import APIS, HELLO, follow_up, step

OK = say("ok")
MALFORMED = [
    raw(b"<html>Sign in</html>"),
    raw(b'{"id": "resp_1", "outp'),
    raw(b"\xff\xfe\xfd"),
    raw(b"[]"),
    raw(b'{"choices": []}'),
    raw(b'{"error": {"message": "Upstream failed", "code": 502}}'),
    raw(
        b'{"id": "r", "status": "failed", "output": [], "choices": [{"message": {}, "finish_reason": "error"}]}'
    ),
    raw(
        b'{"id": "r", "output": [{"type": "function_call"}], "choices": [{"message": {"tool_calls": [{}]}}]}'
    ),
]


def failure(request, *args, kind=InfrastructureError, **options):
    with pytest.raises(kind) as caught:
        request(*args, **options)
    return caught.value


@pytest.mark.parametrize("api", APIS)
def test_an_outage_is_ridden_out(model, meter, api):
    client, server = model(
        OK, error(429), error(500), DROP, error(408), raw(b"", 503), error(409), OK, api=api
    )
    step(client)
    assert step(client).output_text == "ok"
    assert (len(server.requests), len(meter.calls), meter.outage) == (8, 2, None)
    assert all(0.75 <= pause / (0.25 * 2**n) <= 1 for n, pause in enumerate(meter.pauses))
    assert len(meter.pauses) == 6


@pytest.mark.parametrize("api", ["responses", "chat"])
def test_a_200_that_is_no_answer_is_metered_and_retried(model, meter, api, monkeypatch):
    monkeypatch.setattr(backoff, "TRIES", len(MALFORMED) + 1)
    client, _ = model(OK, *MALFORMED, OK, api=api)
    step(client)
    assert step(client).output_text == "ok"
    assert [made.counted for made in meter.calls] == [True, *[False] * len(MALFORMED), True]


def test_retry_after_is_honoured(model, meter):
    asks = [{"Retry-After": "7"}, {"retry-after-ms": "8500", "Retry-After": "1"}, {"Retry-After": "soon"}]
    asks.append({"Retry-After": formatdate(time.time() + 200, usegmt=True)})
    client, _ = model(*(error(429, headers=headers) for headers in asks), OK)
    step(client)
    assert meter.pauses == [7, 8.5, pytest.approx(1, abs=0.25), pytest.approx(170, abs=30)]


def test_an_episode_that_is_over_sends_no_more(model):
    episode = Meter()
    client, server = model(lambda request: (episode.over.set(), error(429, headers={"Retry-After": "60"}))[1])
    with episode.active(), pytest.raises(Abandoned):
        step(client)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "tries", "fix"),
    [
        (error(401), 1, "STATE_BENCH_AGENT_API_KEY"),
        (error(403), 1, "STATE_BENCH_AGENT_API_KEY"),
        (raw(b'[{"error": {"code": 400, "message": "API key not valid."}}]', 400), 1, "AGENT_API_KEY"),
        (error(404, code="model_not_found"), 1, "STATE_BENCH_AGENT_MODEL"),
        (error(400, "x is not a valid model ID"), 1, "STATE_BENCH_AGENT_MODEL"),
        (raw(b"404 page not found", 404), 1, "STATE_BENCH_AGENT_API=chat"),
        (error(400, "API key expired. Please renew the API key."), 1, "AGENT_API_KEY"),
        (error(400, "You have reached your specified API usage limits."), 1, "billing"),
        (error(400, "User location is not supported."), 1, "STATE_BENCH_AGENT_BASE_URL"),
        (error(400, param="input"), 1, "it has answered none"),
        (raw(b"", 407), 1, "HTTPS_PROXY"),
        (error(402), 1, "billing"),
        (error(429, type="insufficient_quota"), 1, "billing"),
        (error(429, code="project_spend_limit_exceeded"), 1, "billing"),
        (error(429, headers={"Retry-After": "86400"}), 1, "billing"),
        (error(400, param="temperature"), 2, "STATE_BENCH_AGENT_TEMPERATURE"),
        (error(400, "Unsupported parameter: 'temperature'"), 2, "STATE_BENCH_AGENT_TEMPERATURE"),
        (error(502), 5, "STATE_BENCH_AGENT_BASE_URL"),
        (DROP, 5, "STATE_BENCH_AGENT_BASE_URL"),
        (MALFORMED[0], 5, "STATE_BENCH_AGENT_BASE_URL"),
    ],
)
def test_a_wrong_set_up_is_fatal_soon_and_remembered(model, meter, reply, tries, fix):
    client, server = model(reply)
    first, second = failure(step, client), failure(step, client)
    assert (first.fatal, second.fatal, str(second), meter.outage) == (True, True, str(first), second)
    assert str(first).startswith(f"m at {server.url.removeprefix('http://')} ")
    assert fix in str(first)
    assert len(server.requests) == tries
    assert sum(meter.pauses) < 4


def test_a_dead_endpoint_is_fatal(model, meter):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client, _ = model(OK, base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert failure(step, client).fatal
    assert "cannot be reached" in str(meter.outage)
    assert sum(meter.pauses) < 4


def test_tries_before_a_first_answer_are_limited_in_time_too(model, monkeypatch):
    monkeypatch.setattr(backoff, "SECONDS_BEFORE_FIRST_ANSWER", 0)
    client, server = model(error(500))
    assert failure(step, client).fatal
    assert len(server.requests) == 2


def test_a_silent_server_names_the_time_out(model):
    done = threading.Event()
    client, _ = model(lambda request: (done.wait(), DROP)[1], timeout="0.02")
    try:
        assert "raise STATE_BENCH_AGENT_TIMEOUT" in str(failure(step, client))
    finally:
        done.set()


def test_a_server_that_has_answered_is_fatal_only_when_it_stays_down(model, monkeypatch):
    monkeypatch.setattr(backoff, "TRIES", 6)
    client, server = model(OK, *[error(500)] * 6, OK, error(500))
    step(client)
    assert not failure(step, client).fatal
    step(client)
    assert [failure(step, client).fatal for _ in range(4)] == [False, False, True, True]
    assert len(server.requests) == 2 + 4 * 6


def test_a_rate_limit_from_the_start_gets_patience(model):
    client, _ = model(*[error(429)] * 8, OK)
    assert step(client).output_text == "ok"


def test_a_key_that_has_worked_is_tried_again(model):
    client, server = model(OK, error(401), OK, error(401))
    step(client)
    step(client)
    assert failure(step, client).fatal
    assert len(server.requests) == 6


def test_a_refused_effort_does_not_block_requests_without_it(model):
    refusal = error(400, param="reasoning.effort", code="unsupported_value")
    client, server = model(lambda request: refusal if "reasoning" in request.body else OK)
    for _ in range(2):
        assert failure(step, client, reasoning_effort="high", kind=UnsupportedReasoningEffortError).fatal
    assert step(client).output_text == "ok"
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "llama.cpp does not support 'previous_response_id'."),
        error(400, code="previous_response_not_found", param="previous_response_id"),
        error(404, "Response with id 'resp_0' not found."),
    ],
)
def test_a_server_that_keeps_no_chain_is_sent_the_whole_history(model, refusal):
    client, server = model(call("get_order"), refusal, OK)
    assert follow_up(client, step(client)).output_text == "ok"
    kinds = [item["type"] for item in server.requests[2].body["input"]]
    assert kinds == ["message", "function_call", "function_call_output"]


def test_one_lost_response_is_void_and_an_invented_one_is_the_agents_fault(model):
    client, _ = model(OK, OK, error(400, code="previous_response_not_found"))
    second = follow_up(client, step(client))
    assert not failure(follow_up, client, second).fatal
    assert as_outage(failure(step, client, previous_response_id="made-up", kind=AgentError)) is None


@pytest.mark.parametrize(
    "reply",
    [
        error(400, code="context_length_exceeded"),
        error(400, "request (12010 tokens) exceeds the available context size (8192 tokens)"),
        error(400, "This model's maximum context length is 4096 tokens."),
        error(400, "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)"),
        raw(b'{"status": "failed", "error": {"code": "context_length_exceeded"}}'),
    ],
)
def test_an_overflow_is_no_outage_even_after_one(model, meter, reply):
    client, server = model(error(500), reply)
    assert as_outage(failure(step, client, kind=ContextOverflowError)) is None
    assert (len(server.requests), meter.outage) == (2, None)


@pytest.mark.parametrize(
    "reply",
    [
        error(400, "Something is amiss."),
        error(400, "strict is not supported", param="tools"),
        error(400, "messages.1: all messages must have non-empty content"),
        error(404, "Item with id 'rs_1' not found.", param="input"),
        raw(b'{"detail": [{"loc": ["body", "max_completion_tokens"], "input": 4096}]}', 422),
        raw(b"<html>Request Entity Too Large</html>", 413),
    ],
)
def test_an_unexplained_refusal_is_void_and_fatal_the_third_time_in_a_row(model, reply):
    client, server = model(OK, reply)
    step(client)
    assert [failure(step, client).fatal for _ in range(3)] == [False, False, True]
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    "reply",
    [
        error(400, "Invalid schema for function 'get_order'.", param="tools[0].parameters"),
        error(400, "messages.1: `tool_use` ids were found without `tool_result` blocks"),
        error(400, "* GenerateContentRequest.tools[0].function_declarations[0].name: Invalid name"),
        raw(b'{"detail": [{"loc": ["body", "messages", 0, "role"], "msg": "Field required"}]}', 422),
    ],
)
def test_a_refusal_that_points_at_the_input_or_tools_is_the_callers(model, meter, reply):
    client, _ = model(OK, reply)
    step(client)
    assert (as_outage(failure(step, client, kind=openai.APIStatusError)), meter.outage) == (None, None)


def test_a_cache_that_other_requests_have_filled_is_no_overflow(model):
    client, _ = model(error(500, "Context size has been exceeded."), OK)
    assert step(client).output_text == "ok"


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_bad_request_is_the_sdks_error(model, status):
    client, server = model(OK, error(status, "Bad item.", param="input", code="invalid_value"))
    step(client)
    ours = failure(step, client, kind=openai.APIStatusError)
    theirs = failure(client._client.responses.create, model="m", input="", kind=openai.APIStatusError)
    assert (type(ours), str(ours), ours.body, ours.param) == (type(theirs), str(theirs), theirs.body, "input")
    assert (as_outage(ours), len(server.requests)) == (None, 3)


@pytest.mark.parametrize("api", ["responses", "chat"])
@pytest.mark.parametrize(
    "reply", [say("Par", incomplete="content_filter"), error(400, code="content_filter")]
)
def test_a_content_filter_voids_one_request(model, api, reply):
    client, _ = model(reply, reply, reply, OK, api=api)
    assert not failure(step, client, kind=ContentFilterError).fatal
    assert step(client).output_text == "ok"


@pytest.mark.parametrize("api", ["responses", "chat"])
def test_an_agents_turn_stands_when_empty_refused_or_cut_off(model, meter, api):
    client, _ = model(
        say(None), say(None, refusal="No."), say("Hal", incomplete="max_output_tokens"), api=api
    )
    assert [step(client).output_text for _ in range(2)] == ["", "No."]
    assert not meter.notes
    assert step(client).output_text == "Hal"
    assert meter.notes == {"a reply was cut off at the token cap"}


def test_reasoning_that_was_cut_off_is_not_handed_on(model):
    body = {"id": "r", "status": "incomplete", "output": [{"type": "reasoning", "id": "rs_1", "summary": []}]}
    client, _ = model(raw(json.dumps(body).encode()))
    assert step(client).output == []


@pytest.mark.parametrize("reply", [say(None), say(" \n"), say(None, refusal="No.")])
def test_an_empty_customer_gets_three_tries(model, meter, reply):
    client, _ = model(reply, reply, OK, reply)
    assert client.complete_chat(HELLO) == "ok"
    assert not failure(client.complete_chat, HELLO).fatal
    assert [made.output_tokens for made in meter.calls] == [10] * 6


def test_a_judge_must_send_an_object(model):
    client, server = model(say("Fine!"), say("[1]"), say('```json\n{"a": "```"}\n```\n'), say('{"a":'))
    assert client.complete_json("JSON, please.") == {"a": "```"}
    assert "not a JSON object" in str(failure(client.complete_json, "JSON, please."))
    assert len(server.requests) == 6


@pytest.mark.parametrize("status", [200, 400, 401, 403, 404, 500])
def test_an_echoed_key_is_not_repeated(model, status):
    client, _ = model(OK, error(status, f"Bad\n\x1b[2J {'x' * 180} {KEY}", param="input"))
    step(client)
    raised = failure(step, client, kind=Exception)
    shown = "".join(traceback.format_exception(raised)) + repr(raised) + str(getattr(raised, "body", ""))
    assert KEY[:7] not in shown
    assert status == 400 or str(raised).isprintable()
