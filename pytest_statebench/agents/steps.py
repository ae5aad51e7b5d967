"""A turn for an agent that decides one step at a time, and leaves running its tool calls to us."""

from collections.abc import Callable
from typing import Any

from pytest_statebench.agents.base import AgentToolCallRequest, AgentTurnResponse
from pytest_statebench.agents.loop import resolved
from pytest_statebench.agents.protocol import Seat
from pytest_statebench.errors import AgentError
from pytest_statebench.records.transcript import Json, Transcript, plain


def take_steps(seat: Seat, conversation: Transcript, choose: Callable[[Transcript], object]) -> str:
    """Ask `choose` for steps until one has no tool call, and return that one's text."""
    made: list[Json] = []
    while True:
        text, calls = read_step(resolved(choose(conversation)))
        if not calls:
            seat.report(made)
            return text
        records = seat.step(text, calls)
        made += plain(records)
        conversation = [*conversation, *step_items(text, records)]


def step_items(text: str, records: list[Json]) -> Transcript:
    """A step, as the agent sees it for the rest of its turn."""
    return [
        {"role": "assistant", "content": text, "tool_calls": records},
        {"role": "tool", "content": records},
    ]


def read_step(reply: object) -> tuple[str, list[AgentToolCallRequest]]:
    if isinstance(reply, AgentTurnResponse):
        reply = vars(reply)
    if not isinstance(reply, dict):
        raise AgentError(
            f"generate_next_turn must return an AgentTurnResponse or a dict, not {type(reply).__name__}"
        )
    return read_text(reply.get("text")), list(
        map(_read_call, read_list("tool_calls", reply.get("tool_calls")))
    )


def read_text(text: object) -> str:
    if not isinstance(text, str | None):
        raise AgentError(f"the agent's text must be a str, not {type(text).__name__}")
    return str(text or "")


def read_list(name: str, value: object) -> list[Any]:
    if not isinstance(value, list | tuple | None):
        raise AgentError(f"the agent's {name} must be a list, not {type(value).__name__}")
    return list(value or ())


def _read_call(call: object) -> AgentToolCallRequest:
    if isinstance(call, dict):
        call = AgentToolCallRequest(call.get("name", ""), call.get("arguments", {}))
    if not isinstance(call, AgentToolCallRequest):
        raise AgentError(f"a tool call must be an AgentToolCallRequest or a dict, not {type(call).__name__}")
    if not call.name or not isinstance(call.name, str):
        raise AgentError("a tool call needs a name")
    if not isinstance(call.arguments, dict):
        raise AgentError(f"the arguments for {call.name} must be a dict, not {type(call.arguments).__name__}")
    return call
