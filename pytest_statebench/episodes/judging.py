"""Checks a finished conversation's state, and asks its judges."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from copy import deepcopy
from functools import partial
from itertools import chain

from pydantic import TypeAdapter, ValidationError

from pytest_statebench.clients.meter import current_meter
from pytest_statebench.clients.tape import discard_reply
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.folder import JUDGE_PROMPTS
from pytest_statebench.episodes.faults import describe
from pytest_statebench.episodes.interruption import Interrupted
from pytest_statebench.episodes.timing import TimedThread
from pytest_statebench.episodes.verdicts import with_fault, with_verdict
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.files import explain
from pytest_statebench.judges import Breach, Finding, Judge, Ratings, UnusableReply
from pytest_statebench.judges.rules import RuleJudge
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.events import Event
from pytest_statebench.records.result import Fault, Result
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json, plain
from pytest_statebench.records.usage import Spend
from pytest_statebench.records.watching import watched

JUDGE_TRIES = 3

_FINDINGS = TypeAdapter(list[Finding])


def score(
    result: Result,
    protocol: EvalProtocol,
    task: Task,
    judge: Judge,
    timeout: float,
    *,
    requirements: bool = True,
    experience: bool = True,
) -> Result:
    """Add the verdicts that `result` lacks. Nobody is paid to judge a conversation that was cut short."""
    protocol.take_effect()
    result = with_state_verdict(result, protocol.domain, task)
    if not result.finished:
        return with_verdict(result)
    result = _with_judges_verdicts(
        result,
        task,
        judge,
        timeout,
        requirements=requirements and result.task_requirements_met is None,
        experience=experience and result.ux_user_control is None,
    )
    return with_verdict(with_judge_stamp(result, protocol))


def with_judge_stamp(result: Result, protocol: EvalProtocol) -> Result:
    lock, answered = protocol.lock, result.usage.get("judge", Spend()).models
    return result.model_copy(
        update={
            "ux_prompt_version": lock.ux_prompt_version if result.ux_user_control else None,
            "scoring_protocol_id": lock.protocol_id,
            "judge_model": ", ".join(sorted(answered)) or protocol.judge_name,
            "judge_reasoning_effort": protocol.judge_effort,
            "judge_prompt_hashes": {name: lock.prompt_hashes.get(name, "") for name in JUDGE_PROMPTS},
        }
    )


def with_state_verdict(result: Result, domain: Domain, task: Task) -> Result:
    state = domain.check_state(task, result.state_diff)
    return result.model_copy(
        update={
            "state_requirements_met": int(state.met),
            "state_requirements_reasoning": state.reasoning,
            "state_requirements_details": state.details,
            "state_requirements_gt": task.state_requirements,
            "state_problems": state.problems,
            "state_overlooked": state.overlooked,
        }
    )


def _with_judges_verdicts(
    result: Result, task: Task, judge: Judge, timeout: float, *, requirements: bool, experience: bool
) -> Result:
    """Ask the two judges at the same time. What one of them says is kept when the other fails."""
    questions = [_requirements] * requirements + [_experience] * experience
    update: Json = {}
    faults: list[Fault] = []
    heard: list[list[Event]] = [[] for _ in questions]
    with ExitStack() as stack:
        threads = [
            stack.enter_context(closing(TimedThread("judge", timeout, watched(log.append)))) for log in heard
        ]
        answers = [
            thread.start(partial(_until_usable, partial(question, judge, task, result)))
            for thread, question in zip(threads, questions, strict=True)
        ]
        for thread, answer in zip(threads, answers, strict=True):
            try:
                update |= thread.finish(answer)
            except Interrupted:
                update, faults = {}, [result.fault] if result.fault else []
                break
            except Exception as error:
                faults.append(describe("judge", error))
    result = with_judges_spend(result.model_copy(update=update), threads)
    result.events = [*result.events, *chain(*heard)]
    return with_fault(result, max(faults, key=lambda fault: fault.fatal, default=None))


def with_judges_spend(result: Result, threads: Iterable[TimedThread]) -> Result:
    spent = [result.usage.get("judge", Spend()), *(thread.meter.spend() for thread in threads)]
    spend = Spend(
        calls=[call for one in spent for call in one.calls], incomplete=any(one.incomplete for one in spent)
    )
    result = result.model_copy(update={"usage": result.usage | {"judge": spend}})
    if spend.calls:
        result.evidence = result.evidence.model_copy(update={"evidence_class": "live_lane"})
    return result


def _until_usable(ask: Callable[[], Json]) -> Json:
    for _ in range(JUDGE_TRIES):
        try:
            return ask()
        except ValidationError as error:
            problem = explain(error)
        except UnusableReply as error:
            problem = str(error)
        discard_reply(current_meter())
    raise InfrastructureError(f"the judge's reply was unusable {JUDGE_TRIES} times; the last: {problem}")


def _requirements(judge: Judge, task: Task, result: Result) -> Json:
    findings: list[Finding] = []
    if task.task_requirements or isinstance(judge, RuleJudge):
        reply = judge.check_requirements(task, deepcopy(result.conversation), deepcopy(result.state_diff))
        findings = _FINDINGS.validate_python(reply)
    breaches = [plain(finding.model_dump()) for finding in findings if isinstance(finding, Breach)]
    findings = [finding for finding in findings if not isinstance(finding, Breach)]
    expected, found = Counter(task.requirement_ids), Counter(finding.id for finding in findings)
    if expected != found:
        missing, extra = sorted(expected - found), sorted(found - expected)
        raise UnusableReply(f"ids missing: {missing}; extra or repeated: {extra}")
    written = dict(zip(task.requirement_ids, task.task_requirements, strict=True))
    details = []
    for finding in findings:
        requirement = {key: written[finding.id].get(key) for key in ("id", "kind", "requirement", "evidence")}
        details.append(requirement | plain(finding.model_dump(exclude=set(requirement))))
    met = all(finding.passed for finding in findings) and not breaches
    return {"task_requirements_met": int(met), "task_requirements_details": details + breaches}


def _experience(judge: Judge, task: Task, result: Result) -> Json:
    reply = judge.rate_experience(task, deepcopy(result.conversation))
    if reply is None:
        return {}
    return {f"ux_{name}": value for name, value in Ratings.model_validate(reply)}
