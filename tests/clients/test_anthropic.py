"""The built-in client on Anthropic's Messages API, through its SDK."""

import os
from contextlib import ExitStack

import openai
import pytest

from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.errors import BenchError, InfrastructureError

from support.anthropic_server import AnthropicServer, blocks_of, message, refusal, text, thinking, tool_use
from support.server import DROP, KEY, in_turn, raw

HELLO = message(text("Hello."))
TOOL = {"type": "function", "name": "look", "description": "Looks.", "parameters": None, "strict": None}
USER = {"role": "user", "content": "Hi."}
CACHE = {"cache_control": {"type": "ephemeral"}}


@pytest.fixture
def claude(meter):
    """Gives a client and a server with these replies."""
    with ExitStack() as servers:

        def start(*replies):
            server = servers.enter_context(AnthropicServer(in_turn(*replies)))
            os.environ.update(server.env())
            return connect(read_config("AGENT")), server

        yield start


def step(client, input="Hi.", **options):
    return client.complete_with_tools(**{"instructions": "Help.", "input": input, "tools": [TOOL]} | options)


def result(call_id, output="{}"):
    return {"type": "function_call_output", "call_id": call_id, "output": output}


def test_an_agents_request_is_cached_and_has_no_default_temperature(claude):
    client, server = claude(HELLO)
    response = step(client)
    assert server.requests[0].headers["User-Agent"].startswith("Anthropic/Python")
    assert server.requests[0].body == {
        "model": "claude-haiku-4-5",
        "max_tokens": 4096,
        "system": [text("Help.") | CACHE],
        "tools": [{"name": "look", "description": "Looks.", "input_schema": {"type": "object"}} | CACHE],
        "messages": [{"role": "user", "content": [text("Hi.")]}],
        **CACHE,
    }
    usage = response.usage
    assert (response.output_text, usage.input_tokens, usage.total_tokens) == ("Hello.", 1200, 1250)


def test_a_request_that_stands_alone_caches_only_its_system_prompt(claude):
    client, server = claude(message(thinking("Hm."), text('```json\n{"ok": true}\n```')))
    assert client.complete_json("Grade.", "You judge.", max_tokens=32_000) == {"ok": True}
    body = server.requests[0].body
    assert body["system"] == [
        text("You judge."),
        text("Reply with one JSON object and nothing else.") | CACHE,
    ]
    assert ("cache_control" in body, body["max_tokens"]) == (False, 32_000)


@pytest.mark.parametrize("chained", [True, False])
def test_a_message_goes_back_unchanged_with_all_its_results_in_one(claude, chained):
    hidden = {"type": "redacted_thinking", "data": "opaque"}
    blocks = [thinking(""), hidden, text("One moment."), tool_use("look", {"é": 1.5}), thinking("More.")]
    client, server = claude(message(*blocks, tool_use("look")), HELLO)
    first = step(client)
    results = [result(item.call_id) for item in first.output if item.type == "function_call"]
    if chained:
        step(client, results, previous_response_id=first.id)
    else:
        step(client, [USER, *(item.model_dump() for item in first.output), *results])
    _, said, answered = server.requests[1].body["messages"]
    assert said["content"] == server.requests[0].answer
    assert [block["tool_use_id"] for block in answered["content"]] == ["toolu_0_3", "toolu_0_5"]


@pytest.mark.parametrize("change", [{"instructions": "Help more."}, {"tools": [TOOL | {"name": "see"}]}])
def test_only_thinking_whose_past_has_changed_is_left_out(claude, meter, change):
    client, server = claude(*(message(thinking(words), text("So.")) for words in ("Old.", "New.", "Last.")))
    second = step(client, previous_response_id=step(client).id, **change)
    step(client, previous_response_id=second.id, **change)
    assert [block["thinking"] for block in blocks_of(server.requests[2].body, "thinking")] == ["New."]
    assert "earlier thinking was not sent back" in meter.notes.pop()


@pytest.mark.parametrize("blocks", [[], [text("\n")], [thinking("Hm.")], [thinking("Hm."), text("")]])
def test_an_empty_turn_stands_and_the_talk_goes_on(claude, blocks):
    client, server = claude(message(*blocks), HELLO)
    first = step(client)
    step(client, [{"role": "assistant", "content": ""}, USER], previous_response_id=first.id)
    assert first.output_text.strip() == ""
    sent = server.requests[1].body["messages"]
    assert [(one["role"], one["content"][-1]) for one in sent] == [
        ("user", text("Hi.")),
        ("assistant", text("...")),
        ("user", text("Hi.")),
    ]


def test_a_history_of_the_agents_own_making_is_accepted(claude):
    client, server = claude(HELLO)
    image = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
    history = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [image]},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "call_id": "look:0", "name": "look", "arguments": "{oops"},
        {"role": "system", "content": "Recall this."},
        result("look:0", ""),
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": ""},
    ]
    step(client, history)
    body = server.requests[0].body
    assert [block["text"] for block in body["system"]] == ["Help.", "Be brief."]
    assert blocks_of(body, "image")[0]["source"] == {
        "type": "base64",
        "media_type": "image/png",
        "data": "AAAA",
    }
    assert body["messages"][2]["content"][1] == text("<system>Recall this.</system>")


def test_what_cannot_be_carried_stops_the_run(claude):
    client, server = claude(HELLO)
    with pytest.raises(InfrastructureError, match="cannot carry a tool of type 'web_search'") as caught:
        step(client, tools=[{"type": "web_search"}])
    assert (caught.value.fatal, server.requests) == (True, [])


@pytest.mark.parametrize(
    ("effort", "sent"),
    [("max", {"output_config": {"effort": "max"}}), ("none", {"thinking": {"type": "disabled"}})],
)
def test_an_effort_is_sent(claude, effort, sent):
    client, server = claude(HELLO)
    step(client, reasoning_effort=effort)
    body = server.requests[0].body
    assert {name: body[name] for name in ("output_config", "thinking") if name in body} == sent


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"temperature": 0.7}, "take the temperature"),
        ({"reasoning_effort": "minimal"}, "take the reasoning effort"),
    ],
)
def test_a_refused_setting_of_the_users_stops_the_run(claude, setting, words):
    client, server = claude(HELLO)
    with pytest.raises(InfrastructureError, match=words) as caught:
        step(client, **setting)
    assert (caught.value.fatal, len(server.requests)) == (True, 1)


def test_a_paused_turn_is_continued_and_every_part_is_paid_for(claude, meter):
    search = {"type": "server_tool_use", "name": "web_search", "input": {}}
    client, server = claude(message(thinking("Hm."), search, stop_reason="pause_turn"), HELLO)
    response = step(client)
    assert server.requests[1].body["messages"][-1]["content"] == server.requests[0].answer
    assert (response.output_text, [call.input_tokens for call in meter.calls]) == ("Hello.", [1200, 1200])
    step(client, previous_response_id=response.id)
    assert server.requests[2].body["messages"][1]["content"] == [*server.requests[0].answer, text("Hello.")]


@pytest.mark.parametrize(
    ("stop", "arguments"),
    [("max_tokens", ["{}", ""]), ("schema_enforcement_failed", ["", ""]), ("stop_sequence", ["{}", "{}"])],
)
def test_a_broken_call_has_no_arguments_to_run_it_with(claude, stop, arguments):
    client, _ = claude(message(tool_use("look"), tool_use("look"), stop_reason=stop))
    assert [item.arguments for item in step(client).output] == arguments


@pytest.mark.parametrize(
    "trouble",
    [
        refusal(529, "Overloaded", "overloaded_error"),
        refusal(429, "Slow down", "rate_limit_error"),
        refusal(200, "Overloaded", "overloaded_error"),
        raw(b"<html>"),
        raw(b'{"content": [{"type": "tool_use"}]}'),
        message(text("Half"), stop_reason="something_new"),
        message(text("{"), stop_reason="schema_enforcement_failed"),
        DROP,
    ],
)
def test_a_passing_trouble_is_retried_by_us_alone(claude, meter, trouble):
    client, server = claude(trouble, HELLO)
    assert (step(client).output_text, len(server.requests), len(meter.pauses)) == ("Hello.", 2, 1)


def test_an_overloaded_server_gets_patience_from_the_first_request(claude):
    client, _ = claude(*[refusal(529, "Overloaded", "overloaded_error")] * 6, HELLO)
    assert step(client).output_text == "Hello."


def test_an_agents_bad_request_raises_what_it_does_on_other_providers(claude):
    client, _ = claude(message(tool_use("look")))
    with pytest.raises(openai.BadRequestError, match="without `tool_result`"):
        step(client, previous_response_id=step(client).id)


def test_the_shared_key_goes_only_to_its_own_server(claude):
    _, server = claude(HELLO)
    del os.environ["STATE_BENCH_AGENT_API_KEY"]
    os.environ.update(ANTHROPIC_API_KEY=KEY, OPENAI_API_KEY=KEY, ANTHROPIC_AUTH_TOKEN=KEY)
    os.environ["ANTHROPIC_CUSTOM_HEADERS"] = f"Authorization: Bearer {KEY}"
    with pytest.raises(InfrastructureError, match=r"refused the key.*set STATE_BENCH_AGENT_API_KEY"):
        step(connect(read_config("AGENT")))
    assert KEY not in str(server.requests[0].headers)
    os.environ["ANTHROPIC_BASE_URL"] = f"{server.url}/"
    assert step(connect(read_config("AGENT"))).output_text == "Hello."


def test_the_server_is_anthropics_by_default():
    os.environ.update(
        STATE_BENCH_EVAL_PROVIDER="anthropic", STATE_BENCH_EVAL_MODEL="m", ANTHROPIC_API_KEY=KEY
    )
    config = read_config("EVAL")
    assert (config.targets[0].url, config.key) == ("https://api.anthropic.com/v1", KEY)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"OPENAI_API_KEY": KEY}, "STATE_BENCH_AGENT_API_KEY is not set; set it to your Anthropic key"),
        ({"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}, "but STATE_BENCH_AGENT_BASE_URL is not"),
        ({"STATE_BENCH_AGENT_API": "chat"}, "STATE_BENCH_AGENT_API is not for the provider anthropic"),
        ({"STATE_BENCH_AGENT_MODEL": ""}, "STATE_BENCH_AGENT_MODEL is not set"),
    ],
)
def test_a_wrong_set_up_is_named(variables, words):
    os.environ.update({"STATE_BENCH_AGENT_MODEL": "m"} | variables)
    with pytest.raises(BenchError, match=words):
        read_config("AGENT", provider="anthropic")
