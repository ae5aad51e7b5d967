"""Whole runs with Claude in every role."""

import json
import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support import shop
from support.anthropic_server import AnthropicServer, blocks_of, message, refusal, text, thinking, tool_use
from support.server import KEY

PAGE = Path(__file__).parents[2] / "docs" / "evaluating-your-agent.md"
REMINDED = """
    def prepare_conversation(self, conversation):
        return self.inject_system_message(conversation, f"You have seen {len(conversation)} items.")
"""
PER_CALL = (100 * 1 + 1000 * 0.1 + 100 * 1.25 + 50 * 5) / 1e6


def play(request):
    """The agent asks once before it acts."""
    body, said = request.body, json.dumps(request.body["messages"])
    if "tools" in body:
        steps, done = shop.solution(1), len(blocks_of(body, "tool_result"))
        if done == 1 and "Yes, please." not in said:
            return message(thinking("I should ask."), text("Are you sure?"))
        reply = tool_use(*steps[done]) if done < len(steps) else text("That is cancelled.")
        return message(thinking(f"Step {done}."), reply)
    if "GRADE" in said:
        return message(thinking("Polite."), text(shop.findings(("be_polite", True)).text))
    if "RATE" in said:
        return message(text(json.dumps(shop.RATINGS)))
    line = "Thanks. [TASK_DONE]" if "That is cancelled." in said else "Yes, please."
    return message(thinking("Not [TASK_DONE] yet?"), text(line))


@pytest.fixture
def claude(project, quick_retries):
    """Starts the server. `second` takes the place of the agent's replies after its first."""

    def start(second=None):
        def handler(request):
            return second if second and blocks_of(request.body, "tool_result") else play(request)

        server = servers.enter_context(AnthropicServer(handler))
        os.environ.update(server.env())
        return server

    with ExitStack() as servers:
        yield start


@pytest.fixture(params=["StateBenchAgent", "Mine", "Careful"])
def run(request, project, bench, agent):
    """Runs one task with the stock agent, a subclass, or the class in the docs."""
    agent(REMINDED, base="StateBenchAgent")
    blocks = re.findall(r"```python.*?\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    project.write("agents/careful.py", next(block for block in blocks if "class Careful" in block))
    return lambda: bench(agent_class=request.param, tasks=shop.task_id(1), retry_attempts=1)


def test_claude_plays_every_role(project, claude, run):
    server = claude()
    assert run().parseoutcomes() == {"passed": 1}
    (saved,) = project.trajectories()
    assert server.refused == []
    assert [item["content"] for item in saved["conversation"][1:]] == [
        "Are you sure?",
        "Yes, please.",
        "That is cancelled.",
        "Thanks. [TASK_DONE]",
    ]
    thoughts = {(event["role"], event["reasoning"]) for event in saved["events"] if "reasoning" in event}
    assert {("agent", "Step 0."), ("simulator", "Not [TASK_DONE] yet?"), ("judge", "Polite.")} <= thoughts
    costs = {role: spend["cost_usd"] / PER_CALL for role, spend in saved["usage"].items()}
    assert costs == pytest.approx({"agent": 5, "simulator": 2, "judge": 2})
    tokens = [saved[f"{kind}_tokens"] for kind in ("input", "cached_input", "output", "reasoning_output")]
    assert tokens == [6000, 5000, 250, 150]


CAP = {"error_code": "enforced_spend_limit_reached"}
ENDINGS = {
    "overflow": (
        refusal(400, "prompt is too long: 200251 tokens > 200000 maximum"),
        "fail",
        "context window",
    ),
    "too large": (
        refusal(413, "Request exceeds the maximum size", "request_too_large"),
        "fail",
        "context window",
    ),
    "window": (message(text("I"), stop_reason="model_context_window_exceeded"), "fail", "context window"),
    "no credit": (refusal(400, "Your credit balance is too low to access the API."), "stop", "no quota"),
    "own limit": (
        refusal(400, "You have reached your specified workspace API usage limits."),
        "stop",
        "no quota",
    ),
    "tier's cap": (refusal(429, "Monthly cap.", "rate_limit_error", details=CAP), "stop", "no quota"),
    "payment": (refusal(402, "Payment is due.", "billing_error"), "stop", "no quota"),
    "overloaded": (refusal(529, "Overloaded", "overloaded_error"), "void", "keeps failing"),
    "classifier": (message(text("I"), stop_reason="refusal"), "void", "content filter"),
    "signature": (
        refusal(400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
        "void",
        "refused",
    ),
}


@pytest.mark.parametrize("run", ["StateBenchAgent", "Careful"], indirect=True)
@pytest.mark.parametrize(("reply", "outcome", "words"), ENDINGS.values(), ids=ENDINGS)
def test_blame_follows_the_cause(project, claude, run, reply, outcome, words):
    claude(reply)
    result = run()
    (saved,) = project.trajectories()
    assert saved["task_completion_pass"] == (0 if outcome == "fail" else None)
    assert saved["fault"]["fatal"] is (outcome == "stop")
    assert words in saved["fault"]["message"]
    assert KEY not in result.stdout.str()


def test_a_missing_extra_says_how_to_install_it(claude, bench, monkeypatch):
    server = claude()
    monkeypatch.setitem(sys.modules, "anthropic", None)
    result = bench(agent_provider="anthropic")
    assert (result.ret, server.requests) == (4, [])
    assert "pip install 'pytest-statebench[anthropic]'" in result.stderr.str()
