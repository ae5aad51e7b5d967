"""What goes over the wire, and what comes back to the caller."""

import json
import os
import weakref
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from openai.types.responses import Response

from pytest_statebench.clients import history
from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.clients.meter import Meter
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.records.usage import ModelCall

from support.server import KEY, call, calls, raw, say
from support.steps import APIS, HELLO, TOOL, follow_up, outputs, step

CALL = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "get_order", "arguments": "{}"}
SAID = {"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "content": []}
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": []}


def reply(**body):
    return raw(json.dumps({"id": "same"} | body).encode())


def test_the_default_bodies_are_state_benchs(model):
    client, server = model(say("{}"))
    step(client)
    step(client, reasoning_effort="low", previous_response_id="resp_0")
    step(client, temperature=None)
    client.complete_chat(HELLO)
    client.complete_json("Hello", "Judge.", 16384, "high")
    client.complete_json_response("Hello")
    agent = {
        "model": "m",
        "instructions": "Help.",
        "input": HELLO,
        "tools": [TOOL],
        "max_output_tokens": 4096,
    }
    plain = {"model": "m", "input": HELLO, "max_output_tokens": 8192}
    as_json = plain | {"text": {"format": {"type": "json_object"}}}
    judge = {"input": [{"role": "system", "content": "Judge."}, *HELLO], "max_output_tokens": 16384}
    assert [request.body for request in server.requests] == [
        agent | {"previous_response_id": None, "temperature": 0},
        agent | {"previous_response_id": "resp_0", "reasoning": {"effort": "low"}},
        agent | {"previous_response_id": None},
        plain,
        as_json | judge | {"reasoning": {"effort": "high"}},
        as_json,
    ]


def test_requests_and_responses_equal_the_sdks_own(model):
    os.environ.update(OPENAI_ORG_ID="org", OPENAI_ADMIN_KEY="admin")
    output = [
        THOUGHT,
        SAID | {"content": [{"type": "output_text", "text": "Voilà"}]},
        CALL | {"async": False},
    ]
    client, server = model(reply(output=output, tools=[TOOL], status="completed", novel=1))
    first = step(client)
    items = (*HELLO, *first.output, {"role": "assistant", "content": first.output[1].content})
    ours = step(client, iter(items), temperature=openai.omit)
    theirs = client._client.responses.create(
        model="m",
        instructions="Help.",
        input=items,
        tools=[TOOL],
        previous_response_id=None,
        max_output_tokens=4096,
    )
    _, sent, expected = server.requests
    assert (sent.path, sent.body) == (expected.path, expected.body)
    for name in ("Authorization", "Content-Type", "Accept", "User-Agent", "OpenAI-Organization"):
        assert sent.headers[name] == expected.headers[name] is not None
    assert sent.headers["Authorization"] == f"Bearer {KEY}"
    assert (ours.model_dump(), ours.tools) == (theirs.model_dump(), theirs.tools)


@pytest.mark.parametrize(
    "variables", [{}, {"OPENAI_PROJECT_ID": "p"}, {"OPENAI_CUSTOM_HEADERS": "X-Team: b"}]
)
@pytest.mark.parametrize("ending", ["", "/"])
def test_a_request_has_the_sdks_path_and_headers(serve, meter, variables, ending):
    server = serve(say("ok"))
    os.environ.update(server.env() | variables, STATE_BENCH_AGENT_BASE_URL=f"{server.url}/é/v1{ending}")
    client = connect(read_config("AGENT"))
    client.complete_chat(HELLO)
    client._client.responses.create(model="m", input=HELLO)
    incidental = ("x-stainless", "content-length")

    def essence(request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        return request.path, {name: headers[name] for name in headers if not name.startswith(incidental)}

    ours, theirs = map(essence, server.requests)
    assert ours == theirs


@pytest.mark.parametrize(
    "variables", [{"OPENAI_ORG_ID": "org\nX-Other: private"}, {"OPENAI_CUSTOM_HEADERS": "X-Team: a\rprivate"}]
)
def test_a_header_with_a_line_break_is_refused(model, variables):
    os.environ.update(variables)
    client, server = model(say("ok"))
    with pytest.raises(InfrastructureError, match=f"{next(iter(variables))}.*line break") as caught:
        client.complete_chat(HELLO)
    assert (caught.value.fatal, "private" in str(caught.value), server.requests) == (True, False, [])


@pytest.mark.parametrize("api", APIS)
def test_any_text_survives_both_ways(model, api):
    text = "naïve 😀 \ud83d \\"
    client, server = model(say(text), api=api)
    first = step(client, [{"role": "user", "content": text}])
    assert first.output_text == client.complete_chat(HELLO) == text
    step(client, first.output)
    assert all(json.dumps(text) in json.dumps(server.requests[n].body) for n in (0, 2))


def test_a_server_without_a_key_gets_nobody_elses(model):
    os.environ.update(OPENAI_API_KEY="theirs", OPENAI_ADMIN_KEY="theirs")
    os.environ["OPENAI_CUSTOM_HEADERS"] = "Authorization: Bearer theirs"
    client, server = model(say("ok"), api_key="")
    client.complete_chat(HELLO)
    assert "theirs" not in str(server.requests[0].headers)


def test_an_agent_may_replace_the_sdk_client_or_the_deployment(model):
    client, server = model(raw(b"", 500), say("ok"))
    client._client = client._client.with_options(default_headers={"X-Team": "blue"})
    assert client._client.api_key == KEY
    client.deployment = "other"
    assert client.complete_chat(HELLO) == "ok"
    assert [(seen.headers["X-Team"], seen.body["model"]) for seen in server.requests] == [
        ("blue", "other")
    ] * 2


@pytest.mark.parametrize("api", APIS)
def test_every_api_gives_sdk_responses_and_meters_them(model, meter, api):
    asked = calls(("get_order", {"id": "1"}), ("get_order", {"id": "2"}), model="m-2026")
    client, _ = model(asked, say("Shipped.", tokens=None), api=api)
    first = step(client)
    second = follow_up(client, first)
    assert isinstance(first, Response)
    assert [(item.name, item.arguments) for item in first.output] == [
        ("get_order", '{"id": "1"}'),
        ("get_order", '{"id": "2"}'),
    ]
    assert (first.usage.input_tokens, first.usage.output_tokens_details.reasoning_tokens) == (100, 5)
    assert (second.output_text, second.usage) == ("Shipped.", None)
    tokens = {
        "input_tokens": 100,
        "cached_input_tokens": 20,
        "output_tokens": 10,
        "reasoning_output_tokens": 5,
    }
    assert meter.calls == [
        ModelCall(model="m-2026", deployment="m", **tokens),
        ModelCall(model="m", deployment="m", counted=False),
    ]


def test_stateless_replay_keeps_reasoning_and_phase(model):
    output = [THOUGHT | {"encrypted_content": "e"}, SAID, CALL]
    client, server = model(reply(output=output), api="responses-stateless")
    first = step(client)
    follow_up(client, first)
    body = server.requests[1].body
    assert body["input"] == [HELLO[0] | {"type": "message"}, *output, *outputs(first)]
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert "previous_response_id" not in body


def test_stateless_replay_mends_what_servers_refuse(model):
    client, server = model(reply(output=[THOUGHT, CALL | {"arguments": "{oops"}]), api="responses-stateless")
    first = step(client)
    follow_up(client, first)
    assert first.output[1].arguments == "{oops"
    assert server.requests[1].body["input"][1:-1] == [{name: CALL[name] for name in CALL if name != "id"}]


def test_chat_replays_what_the_server_added(model):
    signed = {"id": "c", "type": "function", "extra_content": {"google": {"thought_signature": "sig"}}}
    asked = {"role": "assistant", "content": "Looking.", "reasoning_content": "Hm."}
    made = [signed | {"index": 0, "function": {"name": "get_order", "arguments": "{oops"}}]
    choice = {"message": asked | {"tool_calls": made, "annotations": []}}
    client, server = model(reply(choices=[choice]), say("Shipped."), api="chat")
    first = step(client, reasoning_effort="low")
    second = follow_up(client, first)
    step(client, [*HELLO, *first.output, *outputs(first), *second.output, *HELLO])
    turn = [
        {"role": "system", "content": "Help."},
        *HELLO,
        asked | {"tool_calls": [signed | {"function": {"name": "get_order", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c", "content": "shipped"},
    ]
    assert server.requests[0].path == "/v1/chat/completions"
    assert server.requests[0].body == {
        "model": "m",
        "messages": turn[:2],
        "tools": [{"type": "function", "function": {name: TOOL[name] for name in TOOL if name != "type"}}],
        "max_completion_tokens": 4096,
        "reasoning_effort": "low",
    }
    assert server.requests[1].body["messages"] == turn
    assert server.requests[2].body["messages"] == [
        *turn,
        {"role": "assistant", "content": "Shipped."},
        *HELLO,
    ]


def test_chat_fills_in_a_sloppy_tool_call(model):
    made = [{"function": {"name": "a", "arguments": {"id": 1}}}, {"id": "", "function": {"name": "b"}}]
    client, _ = model(reply(choices=[{"message": {"tool_calls": made}}]), api="chat")
    one, other = step(client).output
    assert (one.arguments, other.arguments) == ('{"id": 1}', "{}")
    assert len({"", one.call_id, other.call_id}) == 3


def test_chat_asks_for_json(model):
    client, server = model(say('{"ok": true}'), api="chat")
    assert client.complete_json("Answer in JSON.") == {"ok": True}
    assert server.requests[0].body["response_format"] == {"type": "json_object"}


def test_chat_refuses_what_it_cannot_carry(model):
    client, server = model(say("ok"), api="chat")
    with pytest.raises(InfrastructureError, match=r"web_search.*STATE_BENCH_AGENT_API"):
        client.complete_with_tools(instructions="", input="Hello", tools=[{"type": "web_search"}])
    assert not server.requests


def test_chains_stay_apart_when_the_server_repeats_its_ids(model):
    client, server = model(reply(output=[CALL]), api="responses-stateless")
    first, _ = step(client, "one"), step(client, "two")
    follow_up(client, first)
    follow_up(client, first)
    assert server.requests[2].body == server.requests[3].body
    assert server.requests[3].body["input"][0]["content"] == "one"


@pytest.mark.parametrize("api", APIS[1:])
def test_history_lasts_as_long_as_its_episode(model, api):
    class Text(str):
        """Unlike a plain string, this can be watched."""

    client, _ = model(call("get_order"), api=api)
    episode, text = Meter(), Text("Hello")
    watched = weakref.ref(text)
    with episode.active():
        first = step(client, text)
    with ThreadPoolExecutor(1) as agents_own_thread:
        agents_own_thread.submit(step, client).result()
    del text
    with episode.active():
        follow_up(client, first)
    assert watched() is not None
    del episode
    assert watched() is None
    with pytest.raises(AgentError, match="not a response of this episode"):
        follow_up(client, first)


def test_history_outside_episodes_is_bounded(model, monkeypatch):
    monkeypatch.setattr(history, "KEPT_OUTSIDE_EPISODES", 2)
    client, _ = model(call("get_order"), api="chat")
    with ThreadPoolExecutor(1) as thread:
        old, _, new = thread.map(step, [client] * 3)
    assert follow_up(client, new).output
    with pytest.raises(AgentError):
        follow_up(client, old)
