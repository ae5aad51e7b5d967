"""The contract between an agent and the harness. It is STATE-Bench's, name for name, and `ingest_verdict`."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pytest_statebench.clients.usage import reported_call
from pytest_statebench.records.trajectory import Trajectory
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import ModelCall, Spend, TokenUsage, cost_field

_Acted = tuple[str, list[Json], list[Any]]


@dataclass
class AgentRuntimeContext:
    """Which episode this is. The summary and both requirement lists are empty: they are the answers."""

    task_id: str
    user_id: str
    domain: str
    now: str
    output_dir: str | None = None
    run_idx: int | None = None
    task_summary: str | None = None
    state_requirements: list[Json] = field(default_factory=list)
    task_requirements: list[Json] = field(default_factory=list)
    config: Json = field(default_factory=dict)


@dataclass
class AgentToolCallRequest:
    name: str
    arguments: Json = field(default_factory=dict)


@dataclass
class AgentTurnResponse:
    text: str = ""
    tool_calls: list[AgentToolCallRequest | Json] = field(default_factory=list)


class BaseAgent:
    """Override `generate_next_turn` to have the harness run your tool calls, or `act` to run them yourself.

    Either may be `async`. Every episode gets a new instance, which is built on a thread of its own.
    """

    total_output_tokens = 0
    _efforts: tuple[str, ...] = ()
    """For a class that cannot work without the built-in client: the reasoning efforts that it passes on."""
    runtime_context: AgentRuntimeContext | None = None

    def __init__(self, runtime_context: AgentRuntimeContext | None = None) -> None:
        self.runtime_context = runtime_context

    # These two are lazy so that a subclass that skips `super().__init__()` still has them.
    @cached_property
    def token_usage(self) -> TokenUsage:
        return TokenUsage()

    @cached_property
    def reported_spend(self) -> Spend:
        """The same reports as `token_usage`, one by one, which is how they are priced."""
        return Spend()

    def generate_next_turn(
        self, *, system_prompt: str, conversation: list[Json], tools: list[Json]
    ) -> AgentTurnResponse | Json | Awaitable[AgentTurnResponse | Json]:
        """One model step: tool calls to run, or with none, the text that ends the turn."""
        raise NotImplementedError(f"{type(self).__name__} must override generate_next_turn or act")

    def act(self, conversation: list[Any]) -> _Acted | Awaitable[_Acted]:
        """One whole turn, from Responses API input items: `(text, calls made, items to remember)`."""
        raise NotImplementedError(f"{type(self).__name__} must override generate_next_turn or act")

    def uses_harness_tool_execution(self) -> bool:
        return type(self).generate_next_turn is not BaseAgent.generate_next_turn

    def memory_tool_schemas(self) -> list[Json]:
        """Read-only tools of the agent's own, offered after the domain's."""
        return []

    def memory_tool_handlers(self) -> dict[str, Callable[[Json], Any]]:
        return {}

    def prepare_conversation(self, conversation: list[Any]) -> list[Any]:
        """The conversation to use for this turn only."""
        return conversation

    def inject_system_message(
        self, conversation: list[Any], content: str, *, before_last_user: bool = True
    ) -> list[Any]:
        if not content:
            return conversation
        at = -1 if before_last_user else len(conversation)
        return [*conversation[:at], {"role": "system", "content": content}, *conversation[at:]]

    def ingest_trajectory(self, trajectory: Trajectory) -> None:
        """Called once when the conversation is over, before it is scored."""

    def ingest_verdict(self, trajectory: Trajectory, passed: bool) -> None:
        """Called once the episode is scored, and only under `online`. A void is no verdict."""

    def add_token_usage(
        self,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cached_input_tokens: int | None = None,
        reasoning_output_tokens: int | None = None,
        category: str = "agent_turn",
    ) -> None:
        if input_tokens is None or output_tokens is None:
            return
        call = ModelCall(
            input_tokens=int(input_tokens),
            cached_input_tokens=int(cached_input_tokens or 0),
            output_tokens=int(output_tokens),
            reasoning_output_tokens=int(reasoning_output_tokens or 0),
            category=category,
        )
        self.reported_spend.calls.append(call)
        TokenUsage.add_tokens(self.token_usage, call)  # Also on STATE-Bench's own class.

    def add_response_usage(self, usage: Any, *, category: str = "other_llm") -> None:
        """Report a `usage` of the Responses API, Chat Completions or Anthropic, as an object or a dict."""
        if usage:
            call = reported_call(usage, category)
            self.reported_spend.calls.append(call)
            TokenUsage.add_tokens(self.token_usage, call)

    def add_cost_usd(self, amount: float, *, category: str = "agent_turn") -> None:
        amount = float(amount)
        if amount < 0 or not math.isfinite(amount):
            raise ValueError(f"a cost must be a number that is not negative, got {amount}")
        reported, key = self.reported_spend.reported, cost_field(category)
        reported[key] = reported.get(key, 0.0) + amount
        TokenUsage.add_cost(self.token_usage, amount, key)
