"""A judge that runs each task's checks, and needs no model."""

from collections.abc import Sequence

from pytest_statebench.errors import BenchError
from pytest_statebench.judges import Finding
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.script import Call, Calls, Check, Extras, Fact, NeverCalls, Tells, Waits
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Transcript
from pytest_statebench.scoring.evidence import first_call, turn_answered, turn_told
from pytest_statebench.simulators.scripted import follows

Decision = tuple[bool, str]


class RuleJudge:
    def check_requirements(self, task: Task, conversation: Transcript, diff: StateDiff) -> list[Finding]:
        extras = Extras.of(task, "checks", "customer_script")
        checks, script = extras.checks, extras.customer_script
        scripted = script is not None and follows(script, conversation)
        findings = []
        for name in task.requirement_ids:
            if name not in checks:
                raise BenchError(f"task {task.task_id} has no check for its requirement {name!r}")
            passed, reasoning = _decide(checks[name], conversation, scripted)
            findings.append(Finding(id=name, passed=passed, reasoning=reasoning))
        return findings

    def rate_experience(self, task: Task, conversation: Transcript) -> None:
        return None


def _decide(check: Check, transcript: Transcript, scripted: bool) -> Decision:
    match check:
        case Tells():
            return _tells(check, transcript)
        case Calls():
            return _calls(check, transcript)
        case NeverCalls():
            return _never_calls(check, transcript)
        case Waits():
            return _waits(check, transcript, scripted)


def _tells(check: Tells, transcript: Transcript) -> Decision:
    turn, wanted = turn_told(transcript, check.fact), check.check == "tells"
    if turn:
        return wanted, f"Turn {turn} tells the customer {_fact(check.fact)}."
    return not wanted, f"No turn tells the customer {_fact(check.fact)}."


def _calls(check: Calls, transcript: Transcript) -> Decision:
    made = first_call(transcript, check.any_of, effective=False)
    if not made:
        return False, f"The agent never called {_either(check.any_of)}."
    later = first_call(transcript, [check.before], effective=True) if check.before else None
    if later and later < made:
        return False, f"{check.before} took effect in turn {later.turn}, ahead of {_either(check.any_of)}."
    return True, f"The agent called {_either(check.any_of)} in turn {made.turn}."


def _never_calls(check: NeverCalls, transcript: Transcript) -> Decision:
    for call in check.any_of:
        if made := first_call(transcript, [call], effective=True):
            return False, f"{call} took effect in turn {made.turn}."
    return True, f"No call of {_either(check.any_of)} took effect."


def _waits(check: Waits, transcript: Transcript, scripted: bool) -> Decision:
    made = first_call(transcript, [check.write], effective=True)
    if not made:
        return True, f"No call of {check.write} took effect."
    acted = f"{check.write} took effect in turn {made.turn}"
    for fact in check.terms:
        told = turn_told(transcript, fact)
        if not told or told >= made.turn:
            return False, f"{acted}, but no earlier turn tells the customer {_fact(fact)}."
    # Rules cannot read any other customer's mind, so its reply to the terms is taken for a yes.
    answered = turn_answered(transcript, check.line) if scripted else 1
    if not answered or answered >= made.turn:
        return False, f'{acted}, before the customer had said: "{check.line}"'
    return True, f"{acted}, after the customer's go-ahead."


def _fact(fact: Fact) -> str:
    forms = (f'"{wanted}"' if isinstance(wanted, str) else str(wanted) for wanted in fact.any_of)
    return f'"{fact.what}" ({" or ".join(forms)})'


def _either(calls: Sequence[Call]) -> str:
    return " or ".join(map(str, calls))
