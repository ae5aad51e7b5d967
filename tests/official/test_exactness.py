"""What other protocols mend in a request or a reply, `official` leaves as it is."""

import json
import os

import pytest

from pytest_statebench.errors import BenchError
from pytest_statebench.protocols import open_protocol

from support.checkout import TEST_TASK, play
from support.server import error, raw, say


@pytest.mark.parametrize(
    "text", ["<think>Hm.</think>Tagged.", '<tool_call>{"name": "tag_note", "arguments": {}}</tool_call>']
)
def test_a_message_stays_whole(assemble, server, text):
    server.handler = play(first_step=say(text), customer=say("<think>[BYE]</think>And?"))
    benchmark = assemble()
    open_protocol("offline", "travel")
    result = benchmark.play_and_score(TEST_TASK)
    assert [item["content"] for item in result.conversation[1:]] == [text, "<think>[BYE]</think>And?"]
    assert result.verdict == "fail"


def test_phases_stay_joined(assemble, server):
    output = [
        {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": phase}]}
        for phase in ("commentary", "final_answer")
    ]
    server.handler = play(agent=raw(json.dumps({"id": "r", "output": output}).encode()))
    result = assemble().play_and_score(TEST_TASK)
    assert result.conversation[1]["content"] == "commentaryfinal_answer"
    assert "seems to ignore previous_response_id" in result.notes[0]


def test_a_refused_default_is_not_dropped(assemble, server):
    server.handler = lambda request: error(400, param="temperature")
    result = assemble().play_and_score(TEST_TASK)
    assert (result.verdict, result.fault.fatal, len(server.requests)) == ("void", True, 1)


def test_a_verdict_among_prose_is_not_read(assemble, server, monkeypatch):
    monkeypatch.setattr("pytest_statebench.clients.backoff.FIRST_PAUSE", 0)
    server.handler = play(conduct=say('So: {"details": [{"id": "polite", "passed": true}]}'))
    assert assemble().play_and_score(TEST_TASK).verdict == "void"


def test_the_judges_settings_are_refused_and_the_agents_are_unofficial(project, checkout, assemble, server):
    os.environ["STATE_BENCH_AGENT_TEMPERATURE"] = "1"
    project.pytest(domain="travel", protocol="official", data=checkout, num_runs=1)
    reasons = project.metrics("outputs/travel")["unofficial_reasons"]
    assert "the agent's requests were changed (temperature 1.0)" in reasons
    os.environ["STATE_BENCH_EVAL_MAX_TOKENS"] = "none"
    with pytest.raises(BenchError, match="STATE_BENCH_EVAL_MAX_TOKENS"):
        assemble()
