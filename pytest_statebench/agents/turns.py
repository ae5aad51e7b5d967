"""Getting one turn out of an agent, in whichever of the two styles it is written."""

from copy import deepcopy
from typing import Any

from pytest_statebench.agents.base import AgentToolCallRequest, AgentTurnResponse, BaseAgent
from pytest_statebench.agents.memory import MemoryWatch
from pytest_statebench.domains.environment import Environment
from pytest_statebench.errors import AgentError
from pytest_statebench.records.transcript import Json, Transcript, call_record, plain, user_item

MAX_STEPS_PER_TURN = 8


class Turns:
    """One agent's side of one conversation. The agent only ever holds copies of what is scored."""

    def __init__(self, agent: BaseAgent, env: Environment, system_prompt: str, memory: MemoryWatch) -> None:
        self._agent, self._env, self._system_prompt, self._memory = agent, env, system_prompt, memory
        self._items: list[Any] = []
        memory.attach(agent)

    def take(self, transcript: Transcript) -> tuple[str, list[Json]]:
        """The agent's text, and its tool calls as it reports them."""
        self._items.append(user_item(transcript[-1]["content"]))
        if self._agent.uses_harness_tool_execution():
            return self._step_by_step(transcript)
        return self._whole_turn()

    def _step_by_step(self, transcript: Transcript) -> tuple[str, list[Json]]:
        schemas, handlers = self._memory.tools(self._agent)
        tools, handlers = [*self._env.tools, *schemas], self._env.tool_handlers | handlers
        working = self._agent.prepare_conversation(deepcopy(transcript))
        if not isinstance(working, list):
            raise AgentError(f"prepare_conversation must return a list, not {type(working).__name__}")
        calls: list[Json] = []
        for _ in range(MAX_STEPS_PER_TURN):
            text, requests = read_step(
                self._agent.generate_next_turn(
                    system_prompt=self._system_prompt, conversation=working, tools=tools
                )
            )
            if not requests:
                self._items.append({"role": "assistant", "content": text})
                return text, calls
            records = []
            for request in requests:
                if request.name not in handlers:
                    raise AgentError(f"the agent called {request.name!r}, which is not a tool")
                result = handlers[request.name](request.arguments)
                records.append(call_record(request.name, request.arguments, result))
            calls += plain(records)
            working = [
                *working,
                {"role": "assistant", "content": text, "tool_calls": records},
                {"role": "tool", "content": records},
            ]
        raise AgentError(f"the agent was still calling tools after {MAX_STEPS_PER_TURN} steps in one turn")

    def _whole_turn(self) -> tuple[str, list[Json]]:
        turn: object = self._agent.act(self._items)
        if not isinstance(turn, tuple | list) or len(turn) != 3:
            raise AgentError(f"act must return (text, calls, raw_items), but returned {turn!r:.80}")
        text, calls, items = turn[0], _list_of("calls", turn[1]), _list_of("raw_items", turn[2])
        if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in calls):
            raise AgentError("act must report each call as a dict with name, arguments and result")
        self._items += items
        return _text(text), plain([{**call, **_blanks(call)} for call in calls])


def _blanks(call: Json) -> Json:
    return {key: {} for key in ("arguments", "result") if key not in call}


def read_step(reply: object) -> tuple[str, list[AgentToolCallRequest]]:
    if isinstance(reply, AgentTurnResponse):
        reply = vars(reply)
    if not isinstance(reply, dict):
        raise AgentError(
            f"generate_next_turn must return an AgentTurnResponse or a dict, not {type(reply).__name__}"
        )
    return _text(reply.get("text")), [
        _read_call(call) for call in _list_of("tool_calls", reply.get("tool_calls"))
    ]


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


def _text(text: object) -> str:
    if not isinstance(text, str | None):
        raise AgentError(f"the agent's text must be a str, not {type(text).__name__}")
    return str(text or "")


def _list_of(name: str, value: object) -> list[Any]:
    if not isinstance(value, list | tuple | None):
        raise AgentError(f"the agent's {name} must be a list, not {type(value).__name__}")
    return list(value or ())
