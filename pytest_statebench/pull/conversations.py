"""A policy in a conversation: what it observes, what it may answer, and the policy as an `Agent`."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict
from functools import cache, cached_property
from typing import Any

from pytest_statebench.agents.base import AgentTurnResponse
from pytest_statebench.agents.controls import reference_step, script_of
from pytest_statebench.agents.protocol import Agent, Seat
from pytest_statebench.agents.steps import take_steps
from pytest_statebench.episodes.episode import Ended
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.lanes.conversations import Conversations
from pytest_statebench.protocols import default_protocol, open_protocol
from pytest_statebench.pull.policies import Policy
from pytest_statebench.pull.steps import StepLog
from pytest_statebench.records.result import Ending
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json, Transcript
from pytest_statebench.settings import Settings
from pytest_statebench.variables import load_dotenv

Domains = Callable[[str], Conversations]


def open_domains(settings: Settings) -> Domains:
    """Opens each domain, and checks its lock, once for any number of episodes."""

    @cache
    def opened(domain: str) -> Conversations:
        load_dotenv()
        name, effort = settings.protocol or default_protocol(), settings.score_reasoning_effort
        return Conversations(
            settings, open_protocol(name, domain, settings.data, effort=effort), agent="policy"
        )

    return opened


def observe(seat: Seat, conversation: Transcript) -> Json:
    """What a pushed agent is handed at the same point, and the newest part of that on its own."""
    newest = (conversation := deepcopy(conversation))[-1]
    return {
        "message": newest["content"] if newest["role"] == "user" else None,
        "tool_results": newest["content"] if newest["role"] == "tool" else [],
        "conversation": conversation,
        "system_prompt": seat.system_prompt,
        "tools": seat.tools,
    }


def as_step(action: object) -> object:
    """In the form that a pushed agent's `generate_next_turn` returns."""
    if isinstance(action, str | list):
        return {"text" if isinstance(action, str) else "tool_calls": action}
    if isinstance(action, AgentTurnResponse) or (
        isinstance(action, dict) and action.keys() & {"text", "tool_calls"}
    ):
        return action
    raise AgentError(
        f"an action must be a message, a list of tool calls, or a dict with text or tool_calls, not {action!r:.80}"
    )


def optimal_action(task: Task, obs: Json) -> Json:
    if not (script := script_of(task)).solution:
        raise NotImplementedError(f"task {task.task_id} has no known solution")
    return asdict(reference_step(script, obs["conversation"]))


class PolicyAgent(Agent):
    def __init__(self, policy: Policy, task: Task, step_cap: int) -> None:
        self._policy, self._task, self._step_cap = policy, task, step_cap
        self.log = StepLog()
        self.raised = False
        """The policy's own code ended the episode."""

    def respond(self, seat: Seat) -> str:
        return take_steps(seat, seat.conversation, lambda seen: self._choose(observe(seat, seen)))

    def _choose(self, obs: Json) -> object:
        if self.log.count == self._step_cap:
            raise Ended(Ending.TURN_LIMIT)
        self.raised = True
        action = self.log.choose(self._act, obs)
        self.raised = False
        self.log.pay(0.0)
        return as_step(action)

    @cached_property
    def _act(self) -> Callable[[Any], Any]:
        return self._policy.start((), self._reference)

    def _reference(self, obs: Json) -> Json:
        try:
            return optimal_action(self._task, obs)
        except NotImplementedError:
            raise InfrastructureError(
                "the statebench environment has no reference policy; give your own"
            ) from None
