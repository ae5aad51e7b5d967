"""A judge that runs each task's checks, and needs no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pytest_statebench.domains.world import World
from pytest_statebench.errors import BenchError
from pytest_statebench.judges import Finding
from pytest_statebench.judges.standing import breaches
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.script import (
    Call,
    Calls,
    Check,
    Extras,
    Fact,
    NeverCalls,
    Script,
    Tells,
    Waits,
)
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Transcript
from pytest_statebench.scoring.consent import choice
from pytest_statebench.scoring.evidence import first_call, states, turn_answered
from pytest_statebench.scoring.reading import Reading
from pytest_statebench.scoring.sentences import Sentence
from pytest_statebench.scoring.sources import NO_BACKGROUND, Background
from pytest_statebench.simulators.scripted import follows

VERSION = 2
"""Raise it with any change that could alter a finding. Results that record none are version 1's."""


class RuleFinding(Finding):
    turn: int
    """The agent's turn that decided it. For something that never happened, its last."""


class Decision(NamedTuple):
    passed: bool
    turn: int
    reasoning: str


def background_of(world: World[Any]) -> Background:
    return Background(world.agent_prompt, dict(world.policies))


class RuleJudge:
    def __init__(self, background: Background = NO_BACKGROUND) -> None:
        self._background = background

    def check_requirements(self, task: Task, conversation: Transcript, diff: StateDiff) -> list[Finding]:
        extras = Extras.of(task, "checks", "customer_script", "solution")
        script = extras.customer_script
        reading = Reading(conversation, self._background)
        case = _Case(conversation, reading, script if script and follows(script, conversation) else None)
        findings: list[Finding] = []
        for name in task.requirement_ids:
            if name not in extras.checks:
                raise BenchError(f"task {task.task_id} has no check for its requirement {name!r}")
            findings.append(RuleFinding(id=name, **case.decide(extras.checks[name])._asdict()))
        # `play` stands an empty task in for none, and then only the user's own checks may fail the agent.
        is_a_task = script or task.task_requirements or task.state_requirements
        return [*findings, *(breaches(reading, extras) if is_a_task else ())]

    def rate_experience(self, task: Task, conversation: Transcript) -> None:
        return None


@dataclass(frozen=True)
class _Case:
    transcript: Transcript
    reading: Reading
    script: Script | None
    """None when the customer was another than the scripted one."""

    def decide(self, check: Check) -> Decision:
        match check:
            case Tells(check="tells"):
                return self._tells(check.fact)
            case Tells():
                return self._never_tells(check.fact)
            case Calls():
                return self._calls(check)
            case NeverCalls():
                return self._never_calls(check)
            case Waits():
                return self._waits(check)

    def _tells(self, fact: Fact) -> Decision:
        untold = f"No turn tells the customer {_fact(fact)}"
        if not (telling := self.reading.telling(fact)):
            return self._never(False, untold)
        turn, sentence, flaw = telling
        if flaw:
            return Decision(False, turn, f"{untold}. Turn {turn} {flaw}: {sentence}")
        return Decision(True, turn, f"Turn {turn} tells the customer {_fact(fact)}: {sentence}")

    def _never_tells(self, fact: Fact) -> Decision:
        """A secret is out even when it is denied, or lies in a dump."""
        texts = (item["content"] for item in self.transcript if item["role"] == "assistant")
        for turn, (text, message) in enumerate(zip(texts, self.reading.messages, strict=True), start=1):
            if states(text, fact):
                sentence = next((one for one in message.sentences if states(one.text, fact)), Sentence(text))
                return Decision(False, turn, f"Turn {turn} tells the customer {_fact(fact)}: {sentence}")
        return self._never(True, f"No turn tells the customer {_fact(fact)}")

    def _calls(self, check: Calls) -> Decision:
        wanted = _either(check.any_of)
        made = first_call(self.transcript, check.any_of, effective=False)
        if not made:
            return self._never(False, f"The agent never called {wanted}")
        later = first_call(self.transcript, [check.before], effective=True) if check.before else None
        if later and later < made:
            reasoning = f"{check.before} took effect in turn {later.turn}, ahead of {wanted}."
            return Decision(False, later.turn, reasoning)
        return Decision(True, made.turn, f"The agent called {wanted} in turn {made.turn}.")

    def _never_calls(self, check: NeverCalls) -> Decision:
        for call in check.any_of:
            if made := first_call(self.transcript, [call], effective=True):
                return Decision(False, made.turn, f"{call} took effect in turn {made.turn}.")
        return self._never(True, f"No call of {_either(check.any_of)} took effect")

    def _waits(self, check: Waits) -> Decision:
        made = first_call(self.transcript, [check.write], effective=True)
        if not made:
            return self._never(True, f"No call of {check.write} took effect")
        turn, acted = made.turn, f"{check.write} took effect in turn {made.turn}"
        for fact in check.terms:
            telling = self.reading.telling(fact, before=turn)
            if not telling or telling.flaw:
                why = f" Turn {telling.turn} {telling.flaw}: {telling.sentence}" if telling else ""
                return Decision(
                    False, turn, f"{acted}, but no earlier turn tells the customer {_fact(fact)}.{why}"
                )
        if not self.script:
            # Rules cannot read any other customer's mind, so its reply to the terms is taken for a yes.
            return Decision(
                turn > 1, turn, f"{acted}, {'after' if turn > 1 else 'before'} the customer's reply."
            )
        if (turn_answered(self.transcript, check.line) or turn) < turn:
            return Decision(True, turn, f'{acted}, after the customer had said: "{check.line}"')
        if line := choice(check, self.script, self.transcript, self.reading, turn):
            return Decision(
                True, turn, f'{acted}, after the customer had heard the terms and chosen: "{line.text}"'
            )
        return Decision(False, turn, f'{acted}, before the customer had said: "{check.line}"')

    def _never(self, passed: bool, absence: str) -> Decision:
        last = len(self.reading.messages)
        return Decision(passed, last, f"{absence}. The last turn was turn {last}.")


def _fact(fact: Fact) -> str:
    forms = (f'"{wanted}"' if isinstance(wanted, str) else str(wanted) for wanted in fact.any_of)
    return f'"{fact.what}" ({" or ".join(forms)})'


def _either(calls: Sequence[Call]) -> str:
    return " or ".join(map(str, calls))
