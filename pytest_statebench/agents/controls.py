"""Two agents that check the harness and measure no model: one always passes, and the other never does."""

import re

from pytest_statebench.agents.base import (
    AgentRuntimeContext,
    AgentToolCallRequest,
    AgentTurnResponse,
    BaseAgent,
)
from pytest_statebench.agents.learnings import Learnings
from pytest_statebench.domains.environment import Environment
from pytest_statebench.errors import BenchError
from pytest_statebench.records.script import Extras, Line
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json, Transcript, calls_in

NOOP_REPLY = "I am sorry, I cannot help with that."

_YES = re.compile(r"\b(yes|yeah|yep|ok(ay)?|sure|fine|go ahead|proceed|confirm(ed)?)\b", re.IGNORECASE)


def reference_step(task: Task, transcript: Transcript) -> AgentTurnResponse:
    """The reference's next step: the calls still due in this turn or, when none is, the text that ends it.

    The calls made so far in this turn go in assistant items after the customer's last message.
    """
    extras = Extras.of(task, "customer_script", "solution")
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
        self._task = task

    def generate_next_turn(
        self, *, system_prompt: str, conversation: list[Json], tools: list[Json]
    ) -> AgentTurnResponse:
        return reference_step(self._task, conversation)


class NoopAgent(BaseAgent):
    def generate_next_turn(
        self, *, system_prompt: str, conversation: list[Json], tools: list[Json]
    ) -> AgentTurnResponse:
        return AgentTurnResponse(NOOP_REPLY)


class ControlFactory:
    def __init__(self, name: str) -> None:
        self._reference = name == "reference"
        self.identity: Json = {"agent": name}
        self.definitions: list[object] = []
        self.learnings: Learnings | None = None

    def validate(self, task: Task) -> None:
        if self._reference and not Extras.of(task, "customer_script", "solution").solution:
            raise BenchError(
                f"task {task.task_id} has no solution for the reference agent to play. Set the "
                "STATE_BENCH_AGENT_* variables, or name your agent with the agent-class option"
            )

    def build(self, task: Task, env: Environment, context: AgentRuntimeContext) -> BaseAgent:
        agent = ReferenceAgent(task) if self._reference else NoopAgent()
        agent.runtime_context = context
        agent.add_cost_usd(0)
        return agent
