"""Reasoning, tool calls and JSON in a model's text."""

import json

import pytest

from pytest_statebench.clients.markup import split_reasoning, written_call
from pytest_statebench.errors import InfrastructureError

from support.markup import CALLS, MENTIONS, REASONING
from support.server import raw, say
from support.steps import step


@pytest.mark.parametrize("form", REASONING)
def test_reasoning_is_split_from_speech(form):
    thought = "The fee is $75."
    assert split_reasoning(form.format(thought=thought, said="Let me check.")) == ("Let me check.", thought)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>It is $75, or", ("", "It is $75, or")),
        ("One.<think>a</think> Two.\n<think>b</think>", ("One.\nTwo.", "a\n\nb")),
        (
            "<think>End with `</think>` now.</think>Use <think> tags.",
            ("Use <think> tags.", "End with `</think>` now."),
        ),
        ('I could say "no"</think>"Yes."', ('"Yes."', 'I could say "no"')),
        ("Let me see. <think>It is $75.</think> No fee.", ("Let me see.\nNo fee.", "It is $75.")),
        ("<|channel|>final<|message|>Hello.<|return|>", ("Hello.", "")),
    ],
)
def test_reasoning_in_odd_places(text, expected):
    assert split_reasoning(text) == expected


@pytest.mark.parametrize("text", MENTIONS)
def test_a_mention_stays_whole(text):
    assert (split_reasoning(text), written_call(text, ["get_policies"])) == ((text, ""), None)


@pytest.mark.parametrize("text", CALLS)
def test_a_written_call_names_its_tool(text):
    assert (written_call(text, ["get_policies"]), written_call(text, ["other"])) == ("get_policies", None)


@pytest.mark.parametrize(
    "form",
    [
        'Use {braces} or {"a": [...]}. So: %s',
        "Here it is:\n```json\n%s\n```",
        '%s\nThe call was {"id": 0}.',
        '<think>{"a": 0, "why": ""}</think>%s',
    ],
)
def test_the_verdict_is_read_among_prose(model, form):
    verdict = {"a": 1, "why": "It said.</think> }"} if "think" in form else {"a": 1, "why": "A }"}
    client, _ = model(say(form % json.dumps(verdict)))
    assert client.complete_json("JSON, please.") == verdict


@pytest.mark.parametrize(
    "reply",
    [
        '{"passed": false}\nHad it done so, it would be: {"passed": true}',
        'Draft: {"passed": true, "why": "A long reason."} Wrong. Final: {"passed": false}',
        'Draft: {"passed": true} Wrong. Final: {"passed": False}',
        'Draft: {"passed": true} Wrong. Final: {"passed": False, "why": "..."}',
        """Draft: {"passed": true} Wrong. Final: {'passed': False}""",
        'Draft: {"passed": true} Wrong. Final: {passed: false}',
        'Draft: {"passed": true} Wrong. Final: {"passed": fal',
    ],
)
def test_two_versions_of_a_verdict_are_no_verdict(model, reply):
    client, server = model(say(reply))
    with pytest.raises(InfrastructureError, match="not a JSON object"):
        client.complete_json("JSON, please.")
    assert len(server.requests) == 3


def test_a_part_of_a_broken_verdict_is_no_verdict(model):
    client, _ = model(say('So: {"details": [{"id": "a", "passed": true}, {"id": "b", "pass'))
    with pytest.raises(InfrastructureError, match="not a JSON object"):
        client.complete_json("JSON, please.")


@pytest.mark.parametrize(
    "message",
    [
        {"content": "Hi.", "reasoning_content": "Hm."},
        {"content": "Hi.", "reasoning": "Hm."},
        {"content": [{"type": "thinking", "thinking": [{"text": "Hm."}]}, {"type": "text", "text": "Hi."}]},
    ],
)
def test_reasoning_that_the_server_has_set_apart_is_kept(model, meter, message):
    events = []
    meter.on_event = events.append
    client, _ = model(raw(json.dumps({"choices": [{"message": message}]}).encode()), api="chat")
    assert (step(client).output_text, [event.reasoning for event in events]) == ("Hi.", ["Hm."])
