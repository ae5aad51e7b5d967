"""Two agents that check the harness and measure no model: one always passes, and the other never does."""

import re

from pytest_statebench.agents.base import AgentToolCallRequest, AgentTurnResponse, BaseAgent
from pytest_statebench.records.script import Extras, Line
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json, Transcript, calls_in

NOOP_REPLY = "I am sorry, I cannot help with that."

_YES = re.compile(r"\b(yes|yeah|yep|ok(ay)?|sure|fine|go ahead|proceed|confirm(ed)?)\b", re.IGNORECASE)


def script_of(task: Task) -> Extras:
    return Extras.of(task, "customer_script", "solution")


def reference_step(extras: Extras, transcript: Transcript) -> AgentTurnResponse:
    """The reference's next step: the calls still due in this turn or, when none is, the text that ends it.

    The calls made so far in this turn go in assistant items after the customer's last message.
    """
    lines = extras.customer_script.lines if extras.customer_script else []
    asked = [position for position, item in enumerate(transcript) if item["role"] == "user"]
    start, end = 0, 1
    for position in asked[1:]:
        start, end = end, end + _turns_due(lines[end - 1 :], transcript[position]["content"])
    due = extras.solution[start:end]
    if not due:
        last = extras.solution[:end][-1].text
        ending = "That is all I can do here." if end > len(extras.solution) else "Say yes, and I will do it."
        return AgentTurnResponse(f"{last} {ending}")
    calls = [call for turn in due for call in turn.calls][len(calls_in(transcript[asked[-1] :])) :]
    if calls:
        return AgentTurnResponse(tool_calls=[AgentToolCallRequest(c.name, c.arguments) for c in calls])
    return AgentTurnResponse(" ".join(turn.text for turn in due))


def _turns_due(lines: list[Line], message: str) -> int:
    """The scripted customer may say several lines at once. Another customer has its own words for them."""
    if heard := next((count for count, line in enumerate(lines) if line.text not in message), len(lines)):
        return heard
    unapproved = lines and lines[0].kind == "approval" and not _YES.search(message)
    return 0 if unapproved else 1


class ReferenceAgent(BaseAgent):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self._script = script_of(task)

    def generate_next_turn(
        self, *, system_prompt: str, conversation: list[Json], tools: list[Json]
    ) -> AgentTurnResponse:
        return reference_step(self._script, conversation)


class NoopAgent(BaseAgent):
    def generate_next_turn(
        self, *, system_prompt: str, conversation: list[Json], tools: list[Json]
    ) -> AgentTurnResponse:
        return AgentTurnResponse(NOOP_REPLY)
