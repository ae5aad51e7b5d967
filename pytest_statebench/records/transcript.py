"""A conversation in STATE-Bench's form.

It stays a list of plain dicts because agents receive it as such and judges are sent its exact JSON.
"""

import json
from dataclasses import asdict, dataclass
from typing import Any

Json = dict[str, Any]
Transcript = list[Json]

DONE = "[TASK_DONE]"


def user_item(text: str) -> Json:
    return {"role": "user", "content": text}


def assistant_item(text: str, calls: list[Json]) -> Json:
    return {"role": "assistant", "content": text, "tool_calls": calls or None}


def call_record(name: str, arguments: object, result: object) -> Json:
    return {"name": name, "arguments": arguments, "result": result}


def calls_in(transcript: Transcript) -> list[Json]:
    return [call for item in transcript for call in item.get("tool_calls") or ()]


def is_error(result: object) -> bool:
    """STATE-Bench's test is Python's `in`, which also looks inside a memory tool's string or list."""
    return isinstance(result, dict | list | str) and "error" in result


@dataclass
class EfficiencyMetrics:
    turns: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    redundant_calls: int = 0

    @classmethod
    def count(cls, transcript: Transcript) -> "EfficiencyMetrics":
        calls = calls_in(transcript)
        distinct = {(call["name"], json.dumps(call["arguments"], sort_keys=True)) for call in calls}
        return cls(
            turns=sum(item["role"] == "assistant" for item in transcript),
            tool_calls=len(calls),
            tool_errors=sum(is_error(call["result"]) for call in calls),
            redundant_calls=len(calls) - len(distinct),
        )

    def to_dict(self) -> dict[str, int]:
        return asdict(self)


def plain(value: object) -> Any:
    """A copy made of JSON's types alone. Whatever JSON cannot hold becomes its text."""
    return json.loads(json.dumps(value, default=str, skipkeys=True), parse_constant=str)
