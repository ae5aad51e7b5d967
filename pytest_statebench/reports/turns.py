"""A conversation as numbered turns, with whatever its events add to the transcript."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from pytest_statebench.records.events import Adapted, Event, Failed, ModelCalled, Said, Thought, ToolCalled
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.scoring.evidence import took_effect


@dataclass
class Turn:
    """The customer's message, and what the agent did about it. The judges count turns in the same way."""

    customer: list[object] = field(default_factory=list)
    before: list[Json] = field(default_factory=list)
    """What went on in the customer's model."""
    work: list[Json] = field(default_factory=list)
    """Calls, reasoning and asides, in order."""
    agent: object = None


def turns_of(result: Result, writing_tools: Collection[str] | None) -> list[Turn]:
    turns, recorded = [Turn()], defaultdict(list)
    for item in result.conversation:
        if item.get("role") == "assistant":
            turns[-1].agent, recorded[len(turns)] = item.get("content"), _recorded_calls(item)
            turns.append(Turn())
        elif item.get("role") == "user":
            turns[-1].customer.append(item.get("content"))
    events = defaultdict(list)
    for event in result.events:
        events[event.turn and min(event.turn, len(turns))].append(event)
    for number, turn in enumerate(turns, 1):
        theirs = [one for one in events[number] if getattr(one, "role", None) == "simulator"]
        turn.before = [note for event in theirs for note in notes_of(event)]
        ours = [one for one in events[number] if getattr(one, "role", None) != "simulator"]
        turn.work = list(_merged(ours, list(recorded[number])))
    for number, call in enumerate(calls_of(turns), 1):
        call |= {"number": number, "effect": call.get("effect") or _effect(call, writing_tools)}
    return turns[:-1] if turns[-1] == Turn() else turns


def calls_of(turns: list[Turn]) -> list[Json]:
    return [item for turn in turns for item in turn.work if item["kind"] == "call"]


def notes_of(event: Event) -> Iterator[Json]:
    """What an event holds that the other party did not hear."""
    at = {"step": event.step}
    if isinstance(event, ModelCalled):
        yield at | {"kind": "tokens", "text": _tokens(event)}
    if isinstance(event, ModelCalled | Thought) and event.reasoning:
        yield at | {"kind": "reasoning", "text": event.reasoning}
    elif isinstance(event, Said) and event.aside:
        yield at | {"kind": "aside", "text": event.text}
    elif isinstance(event, Adapted):
        yield at | {"kind": "adapted", "text": event.change}
    elif isinstance(event, Failed):
        yield at | {"kind": "failed", "text": event.message}


def _recorded_calls(item: Json) -> list[Json]:
    """An agent that reports its own calls may have put anything there."""
    calls = item.get("tool_calls")
    return (
        [one if isinstance(one, dict) else {"arguments": one} for one in calls]
        if isinstance(calls, list)
        else []
    )


def _merged(events: list[Event], recorded: list[Json]) -> Iterator[Json]:
    """Only the transcript has results and an agent's own tools. Only the events have calls that did not run."""
    for event in events:
        if not isinstance(event, ToolCalled):
            yield from notes_of(event)
            continue
        names = [call.get("name") for call in recorded]
        if event.ran and event.name in names:
            for _ in range(names.index(event.name) + 1):
                yield _call(recorded.pop(0), event.step)
        else:
            yield _call(event.record(), event.step) | {"effect": "unreported" if event.ran else "not run"}
    yield from (_call(call, None) for call in recorded)


def _call(record: Json, step: int | None) -> Json:
    return {"kind": "call", "step": step} | {key: record.get(key) for key in ("name", "arguments", "result")}


def _effect(call: Json, writing_tools: Collection[str] | None) -> str | None:
    answer = call["result"] if isinstance(call["result"], dict) else {}
    if "error" in answer:
        return "error"
    if answer and not took_effect(call):
        return str(answer["status"])
    changed = str(call["name"]) in (writing_tools or ()) and answer.get("status") != "already_applied"
    return "write" if changed else None


def _tokens(event: ModelCalled) -> str:
    call = event.call
    cached = f" ({call.cached_input_tokens:,} cached)" * bool(call.cached_input_tokens)
    reasoning = f" ({call.reasoning_output_tokens:,} reasoning)" * bool(call.reasoning_output_tokens)
    counts = f"{call.input_tokens:,} tokens in{cached}, {call.output_tokens:,} out{reasoning}"
    parts = [call.model, counts if call.counted else "tokens not counted", "replayed" * call.replayed]
    return " · ".join(filter(None, parts))
