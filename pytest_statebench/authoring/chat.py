"""A saved episode as one example for supervised training: `messages` and `tools`."""

import json
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from itertools import count, groupby
from typing import NamedTuple

from pytest_statebench.data.domain import Domain
from pytest_statebench.records.events import Event, Said, ToolCalled
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json


class _Step(NamedTuple):
    aside: str
    calls: list[Json]

    def split(self) -> list["_Step"]:
        return [_Step("" if position else self.aside, [call]) for position, call in enumerate(self.calls)]


def chat_example(domain: Domain, result: Result, *, openai: bool = False, single_calls: bool = False) -> Json:
    """In TRL's form, or in OpenAI's. Calls of tools that are not the domain's have no schema, and are left out."""
    task = domain.task(result.task_id)
    tools = {schema["name"]: schema for schema in domain.environment(task).tools}
    messages: list[Json] = [{"role": "system", "content": domain.system_prompt(task)}]
    # Mistral's templates take only ids of nine letters and digits.
    turns, ids = count(1), (f"call{number:05}" for number in count(1))
    for item in result.conversation:
        if item["role"] == "assistant":
            turn = next(turns)
            events = [event for event in result.events if event.turn == turn]
            for step in _steps(item.get("tool_calls") or [], events, tools):
                for part in step.split() if single_calls else [step]:
                    messages += _messages(part, ids, openai)
        if item["role"] != "system":
            messages.append({"role": item["role"], "content": item["content"]})
    while messages[-1]["role"] == "user":  # The customer's goodbye gets no answer to learn from.
        messages.pop()
    return {"messages": messages, "tools": list(map(_nested, tools.values()))}


def _steps(calls: list[Json], events: list[Event], tools: Collection[str]) -> Iterator[_Step]:
    """A turn's calls, by the step that made them. A call that the events do not place is a step of its own."""
    made: defaultdict[str, deque[int | None]] = defaultdict(deque)
    asides: defaultdict[object, list[str]] = defaultdict(list)
    for event in events:
        if isinstance(event, ToolCalled) and event.ran:
            made[event.name].append(event.step)
        elif isinstance(event, Said) and event.aside and event.role == "agent":
            asides[event.step].append(event.text)

    def step_of(call: Json) -> object:
        return made[call["name"]].popleft() if made[call["name"]] else object()

    for step, together in groupby((call for call in calls if call["name"] in tools), step_of):
        yield _Step("\n\n".join(asides.pop(step, ())), list(together))


def _messages(step: _Step, ids: Iterator[str], openai: bool) -> list[Json]:
    """OpenAI takes arguments as JSON text. Chat templates take an object, and some name the tool in its result."""
    requests, results = [], []
    for call, call_id in zip(step.calls, ids, strict=False):
        name, arguments = call["name"], call.get("arguments", {})
        function = {"name": name, "arguments": _text(arguments) if openai else arguments}
        requests.append({"id": call_id, "type": "function", "function": function})
        answer = {"role": "tool", "tool_call_id": call_id, "content": _text(call.get("result"))}
        results.append(answer if openai else answer | {"name": name})
    content = step.aside or (None if openai else "")
    return [{"role": "assistant", "content": content, "tool_calls": requests}, *results]


def _nested(schema: Json) -> Json:
    """From the flat form of the Responses API to that of Chat Completions."""
    return {"type": "function", "function": {key: value for key, value in schema.items() if key != "type"}}


def _text(value: object) -> str:
    """As the built-in agent shows a result to its model."""
    return json.dumps(value, ensure_ascii=False)
