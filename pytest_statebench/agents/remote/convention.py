"""A2A has no place for tools, so they travel as text, as in AgentBeats' tau2 benchmark."""

import json
import re
from typing import Any

from pytest_statebench.agents.base import AgentToolCallRequest
from pytest_statebench.agents.steps import read_step
from pytest_statebench.clients.failures import json_or_text
from pytest_statebench.clients.markup import split_reasoning
from pytest_statebench.errors import AgentError
from pytest_statebench.records.transcript import Json

RESPOND = "respond"

_WRAPPED = re.compile(r"<json>(.*?)</json>|```(?:json)?(.*?)```", re.DOTALL)
_OPENING = """\
{system_prompt}

These are your tools:
{tools}

Answer every message with one JSON object and nothing else.
To call a tool: {{"name": "<the tool's name>", "arguments": {{...}}}}. The next message holds its result.
To speak to the customer: {{"name": "respond", "arguments": {{"content": "<your words>"}}}}. The next message \
is the customer's.

The customer says:
{message}"""


def opening(system_prompt: str, tools: list[Json], message: str) -> str:
    nested = [
        {"type": "function", "function": {key: value for key, value in tool.items() if key != "type"}}
        for tool in tools
    ]
    return _OPENING.format(system_prompt=system_prompt, tools=_json(nested), message=message)


def results(records: list[Json]) -> str:
    return "\n".join(f"Tool '{record['name']}' result: {_json(record['result'])}" for record in records)


def read_reply(text: str, data: list[Any]) -> tuple[str, list[AgentToolCallRequest]]:
    """What the agent says, or else the calls that it wants. Text that is no action is speech."""
    speech = split_reasoning(text)[0]
    written = [speech, *(tagged or fenced for tagged, fenced in _WRAPPED.findall(speech[:100_000]))]
    candidates = [*map(_with_integers, data), *map(json_or_text, written)]
    if not (actions := next(filter(None, map(_actions, candidates)), None)):
        if data and not text.strip():
            raise AgentError("the agent's reply has data with no name and arguments, and no text")
        return text, []
    _, calls = read_step({"tool_calls": actions})
    if wanted := [call for call in calls if call.name != RESPOND]:
        return "", wanted
    if not isinstance(content := calls[0].arguments.get("content"), str):
        raise AgentError(f"the arguments for {RESPOND} must have the words for the customer as content")
    return content, []


def _actions(value: object) -> list[Json]:
    """One object, a list of them, or CAR-bench's `tool_calls`. The first tau-bench agents say `kwargs`."""
    if isinstance(value, dict):
        value = value.get("tool_calls") or [value]
    return [
        {"name": name, "arguments": one.get("arguments", one.get("kwargs", {}))}
        for one in (value if isinstance(value, list) else ())
        if isinstance(one, dict) and (name := one.get("name") or one.get("tool_name"))
    ]


def _with_integers(value: Any) -> Any:
    """A data part has only floats, so 2 arrives as 2.0."""
    if isinstance(value, dict):
        return {key: _with_integers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_integers, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
