"""One episode as report.js draws it."""

from collections.abc import Collection, Iterator

from pytest_statebench.records.result import Ending, Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.reports.state_lines import UNCHANGED, last_try, overlooked, state_lines, writer_of
from pytest_statebench.reports.turns import calls_of, notes_of, turns_of
from pytest_statebench.results.rows import Row
from pytest_statebench.results.summary import dollars

_SHOWN = {"task_summary", "retrievals", "steps", "ux_reasoning"}


def detail(result: Result, row: Row, writing_tools: Collection[str] | None) -> Json:
    """`writing_tools` is None for a world that is not at hand."""
    turns = turns_of(result, writing_tools)
    writes = [
        call for call in calls_of(turns) if call["effect"] == (None if writing_tools is None else "write")
    ]
    attempts = [call for call in calls_of(turns) if call["effect"]]
    state = []
    for line in state_lines(result):
        writer = line.change and (
            last_try(line.change, attempts) if line.actual == UNCHANGED else writer_of(line.change, writes)
        )
        shown = {"place": line.place, "expected": line.expected, "actual": line.actual}
        state.append(shown | {"met": not line.mistake, "call": writer["number"] if writer else None})
    ratings = {
        "control": result.ux_user_control,
        "effort": result.ux_user_effort,
        "density": result.ux_response_density,
    }
    return result.model_dump(include=_SHOWN) | {
        "verdict": row.verdict or "unscored",
        "fault": _fault(result, row),
        "checks": list(result.failed_checks.items()),
        "notes": list(_notes(result)),
        "facts": [[label, value] for label, value in _facts(result, row).items() if value is not None],
        "turns": [vars(turn) for turn in turns],
        "state": state,
        "overlooked": overlooked(result),
        "changes": None if result.state_diff.is_empty() else result.state_diff.to_dict(),
        "requirements": result.task_requirements_details,
        "judges": [note for event in result.events if event.turn is None for note in notes_of(event)],
        "ratings": ", ".join(f"{name} {rating} of 5" for name, rating in ratings.items() if rating),
    }


def words(shown: Json) -> str:
    """What the search looks in: all that was said, the calls without their results, and the reasons."""
    found = [(shown["fault"] or {}).get("headline"), *(reason for _, reason in shown["checks"])]
    found += [line["place"] for line in shown["state"] if not line["met"]]
    found += [
        item.get("requirement") for item in shown["requirements"] or () if item.get("passed") is not True
    ]
    for turn in shown["turns"]:
        found += [*turn["customer"], turn["agent"]]
        for item in turn["work"]:
            if item["kind"] == "call":
                arguments = item["arguments"]
                found += [item["name"], *(arguments.values() if isinstance(arguments, dict) else [arguments])]
            elif item["kind"] == "aside":
                found.append(item["text"])
    return " ".join(" ".join(str(text) for text in found if text).lower().split())


def _fault(result: Result, row: Row) -> Json | None:
    if fault := result.fault:
        headline, _, rest = fault.message.partition("\n")
        label = f"Void: {fault.source}" if row.verdict == "void" else "Agent fault"
        return {"label": label, "headline": headline, "more": fault.traceback or rest}
    if row.verdict == "void":
        return {"label": "Void: judge", "headline": result.error or "it gave no verdict"}
    if row.verdict == "fail" and result.reward:
        return {"label": "Goal not reached", "headline": result.reward.explanation}
    return None


def _notes(result: Result) -> Iterator[str]:
    if result.ended_by is Ending.TURN_LIMIT:
        yield "the conversation reached its turn limit"
    if result.ended_on_approval:
        yield "the customer approved an action and left in one message, so the agent could not act"
    yield from result.notes


def _facts(result: Result, row: Row) -> Json:
    tokens = row.figures["input_tokens"] or 0, row.figures["output_tokens"] or 0
    return {
        "Turns": result.turns,
        "Tool calls": result.tool_calls,
        "Tool errors": result.tool_errors or None,
        "Reward": result.reward.scalar if result.reward else None,
        "UX": result.ux_score,
        "Agent tokens": "{:,} in, {:,} out".format(*tokens) if any(tokens) else None,
        "Agent cost": dollars(row.cost["agent"]) if "agent" in row.cost else None,
        "Time": None if result.duration_seconds is None else f"{result.duration_seconds:.2f} s",
        "Ended by": result.ended_by and result.ended_by.replace("_", " "),
    } | {
        f"Check {name}": ("passed" if found.passed else "failed") if found.score is None else found.score
        for name, found in result.own_checks.items()
    }
