"""A conversation in words, whether it is saved or under way. Model text stays text, and cannot pose as a speaker."""

import json
from collections.abc import Callable

from pytest_statebench.records.events import Event, Failed, Said, ToolCalled
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json, calls_in
from pytest_statebench.records.watching import Watcher
from pytest_statebench.redaction import printable, redact

_VALUE_CHARS = 300
_LABEL_WIDTH = len("customer")


def dialogue(result: Result, *, full: bool = False) -> list[str]:
    """The messages and calls, or else a policy's steps. Without `full`, long values are cut."""
    lines = []
    for item in result.conversation:
        for call in calls_in([item]):
            lines += _call(call, full)
        lines += _labelled("customer" if item.get("role") == "user" else "agent", item.get("content") or "")
    for step in () if result.conversation else result.steps or ():
        seen, action = (_value(step.get(name), full) for name in ("obs", "action"))
        lines += _labelled("step", f"{seen} -> {action}, reward {step.get('reward')}")
    return lines


def narrate(event: Event, *, full: bool = False) -> list[str]:
    """The same lines, for one event. An episode under way also shows what its transcript will leave out."""
    match event:
        case Said():
            speaker = "aside" if event.aside else "agent" if event.role == "agent" else "customer"
            return _labelled(speaker, event.text)
        case ToolCalled(ran=True):
            return _call(event.record(), full)
        case ToolCalled():
            return _labelled("call", f"{event.name}({_value(event.arguments, full)}) did not run")
        case Failed():
            return _labelled("fault", f"{event.role}: {event.message}")
    return []


class Narrator(Watcher):
    """Tells one episode among many, with its label on every line."""

    def __init__(self, label: str, write: Callable[[str], object]) -> None:
        self._label, self._write = printable(label), write

    def see(self, event: Event) -> None:
        self._tell(narrate(event))

    def end(self, result: Result | None) -> None:
        if result:
            steps = [] if result.conversation else dialogue(result)
            self._tell(steps + _labelled("verdict", result.verdict or "not scored"))

    def _tell(self, lines: list[str]) -> None:
        if lines:
            self._write("\n".join(f"[{self._label}] {line}" for line in lines))


def _call(call: Json, full: bool) -> list[str]:
    arguments, result = (_value(call.get(name), full) for name in ("arguments", "result"))
    return _labelled("call", f"{call.get('name')}({arguments}) -> {result}")


def _value(value: object, full: bool) -> str:
    text: str = redact(json.dumps(value, ensure_ascii=False, default=str))
    return text if full or len(text) <= _VALUE_CHARS else f"{text[:_VALUE_CHARS]}..."


def _labelled(label: str, text: object) -> list[str]:
    head = f"{label:>{_LABEL_WIDTH}}: "
    first, *rest = printable(str(text).replace("\r\n", "\n").strip()).splitlines() or [""]
    return [line.rstrip() for line in (head + first, *(" " * len(head) + line for line in rest))]
