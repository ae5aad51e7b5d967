"""Turning a story into a task file, and making sure that it plays as it was written."""

from collections import Counter
from collections.abc import Iterator

from pytest_statebench.authoring.scenario import Scenario
from pytest_statebench.authoring.story import Story
from pytest_statebench.errors import BenchError
from pytest_statebench.records.result import Result
from pytest_statebench.records.script import Cue, Extras, Line, Script
from pytest_statebench.records.transcript import Json, calls_in, is_error
from pytest_statebench.scoring.evidence import first_call, took_effect, turn_answered
from pytest_statebench.simulators.scripted import GO_ON, NO_MORE_TO_ADD, WRAP_UP

_KIND_AND_EVIDENCE = {
    "tells": ("must", "conversation"),
    "never_tells": ("must_not", "conversation"),
    "calls": ("must", "tool_calls"),
    "never_calls": ("must_not", "tool_calls"),
    "waits": ("must_not", "conversation_or_tool_calls"),
}
_RULES = {
    "fact": "Keep this back until the agent asks a question or the talk stalls, then say it",
    "approval": "Agree to nothing yet. When {cue}, say this, and do not end the conversation in that message",
    "pushback": "When {cue}, object once, and then accept the agent's answer",
    "follow_up": "Only when {cue}, bring this up",
}


def task_document(task_id: str, scenario: Scenario, story: Story) -> Json:
    script = story.script()
    if not story.user_id:
        raise BenchError("the story has no customer: set its user_id")
    seen: Counter[str] = Counter()
    requirements, checks = [], {}
    for prose, check in story.requirements:
        seen[check.check] += 1
        name = f"{check.check}_{seen[check.check]}"
        kind, evidence = _KIND_AND_EVIDENCE[check.check]
        requirements.append({"id": name, "kind": kind, "requirement": prose, "evidence": evidence})
        checks[name] = check
    extras = Extras(scenario=scenario.name, customer_script=script, checks=checks, solution=story.turns)
    return {
        "task_id": task_id,
        "user_id": story.user_id,
        "now": story.now.isoformat(),
        "task_type": scenario.task_type,
        "opening_message": story.opening,
        "task_summary": scenario.summary,
        "user_simulator": _brief(story, script),
        "task_requirements": requirements,
        "state_requirements": story.state_requirements(),
        "task_env_path": f"domains/{story.world.name}/task_envs/{task_id}.json",
        **extras.model_dump(exclude_defaults=True),
    }


def _brief(story: Story, script: Script) -> Json:
    """It names what the customer waits to hear, but never the answers."""
    cues = [*(line.cue for line in script.lines), script.goodbye]
    unknown = (fact.what for cue in cues for fact in cue.told if not fact.unprompted)
    return {
        "user_sim_context": story.wants,
        "known_info": script.details,
        "unknown_info": list(dict.fromkeys(unknown)),
        "task_rules": [*map(_rule, script.lines), f"End the conversation when {_cue(script.goodbye)}."],
    }


def _rule(line: Line) -> str:
    return f'{_RULES[line.kind].format(cue=_cue(line.cue))}: "{line.text}"'


def _cue(cue: Cue) -> str:
    parts = ["done what you asked for or agreed to"] if cue.done else []
    parts += [f"told you {fact.what}" for fact in cue.told if not fact.unprompted]
    return f"the agent has {' and '.join(parts or ['answered'])}"


def flaws(story: Story, result: Result) -> Iterator[str]:
    """What is wrong with the reference's episode of a story."""
    if result.fault:
        yield result.fault.message
    yield from result.state_problems
    yield from (item["reasoning"] for item in result.missed_requirements)
    transcript = result.conversation
    writing = {tool.name for tool in story.world.tools if tool.writes}
    for move, made in zip(story.moves, calls_in(transcript), strict=False):
        wrote = made["name"] in writing and took_effect(made)
        outcome = "error" if is_error(made["result"]) else "write" if wrote else "answer"
        if move.outcome == "write" and made["name"] not in writing:
            yield f"does() is for writes, and {made['name']} is not declared with @tool(writes=True)"
        elif outcome != move.outcome:
            yield f"{made['name']} was meant to end in '{move.outcome}', but gave {made['result']}"
    script = story.script()
    for write in (
        write for cue in (*(line.cue for line in script.lines), script.goodbye) for write in cue.done
    ):
        if not first_call(transcript, [write], effective=True):
            yield f"no write is like {write}"
    for nudge in (NO_MORE_TO_ADD, GO_ON, WRAP_UP):
        if turn := turn_answered(transcript, nudge):
            yield f"after turn {turn} the customer had to say: {transcript[2 * turn]['content']}"
