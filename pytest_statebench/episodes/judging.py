"""Turning a finished conversation into a verdict."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from pydantic import TypeAdapter, ValidationError

from pytest_statebench.data.domain import Domain
from pytest_statebench.data.folder import JUDGE_PROMPTS
from pytest_statebench.episodes.actor import Actor
from pytest_statebench.episodes.faults import describe
from pytest_statebench.episodes.interruption import Interrupted
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.files import explain
from pytest_statebench.judges import Finding, Judge, Ratings, UnusableReply
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.result import Ending, Fault, Result, Role
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import EfficiencyMetrics, Json, clone, plain
from pytest_statebench.records.usage import Spend
from pytest_statebench.scoring.ux import ux_keys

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
    with ExitStack() as stack:
        actors = [stack.enter_context(closing(Actor("judge", timeout))) for _ in questions]
        answers = [
            actor.start(partial(_until_usable, partial(question, judge, task, result)))
            for actor, question in zip(actors, questions, strict=True)
        ]
        for actor, answer in zip(actors, answers, strict=True):
            try:
                update |= actor.finish(answer)
            except Interrupted:
                return result.model_copy(update={"usage": _with_judges_spend(result, actors)})
            except Exception as error:
                faults.append(describe("judge", error))
    fault = max(faults, key=lambda fault: fault.fatal, default=None)
    return result.model_copy(update={**update, "fault": fault, "usage": _with_judges_spend(result, actors)})


def _with_judges_spend(result: Result, judges: list[Actor]) -> dict[Role, Spend]:
    spent = [result.usage.get("judge", Spend()), *(judge.meter.spend() for judge in judges)]
    calls = [call for spend in spent for call in spend.calls]
    return result.usage | {"judge": Spend(calls=calls, incomplete=any(spend.incomplete for spend in spent))}


def with_verdict(result: Result) -> Result:
    """Pass, fail or void, from the parts. A void has no score that a reader could mistake for one."""
    if result.ended_by in (Ending.AGENT_ERROR, Ending.TIMEOUT):
        return result.model_copy(update={"verdict": "fail", "task_completion_pass": 0})
    if result.fault:
        return result.model_copy(update={"verdict": "void", "task_completion_pass": None, "ux_score": None})
    update: Json = {"verdict": None, "task_completion_pass": None}
    if result.state_requirements_met is not None and result.task_requirements_met is not None:
        passed = result.state_requirements_met & result.task_requirements_met
        update = {"verdict": "pass" if passed else "fail", "task_completion_pass": passed}
    if result.ux_user_control and result.ux_user_effort and result.ux_response_density:
        counts = EfficiencyMetrics.count(result.conversation)
        update |= ux_keys(result.ux_user_control, result.ux_user_effort, result.ux_response_density, counts)
    return result.model_copy(update=update)


def voided(result: Result, fault: Fault) -> Result:
    """`result` as a void. A conversation that had ended stays fit to be judged."""
    ending = result.ended_by or Ending.OUTAGE
    return with_verdict(result.model_copy(update={"ended_by": ending, "fault": result.fault or fault}))


def lost(saved: Result | None, blank: Result, cause: str) -> Result:
    """The void of an episode whose process died, with the cost of each role at work marked as a floor."""
    assert blank.provenance
    setup = blank.provenance.setup
    models = bool(setup.judge_reasoning_effort)
    paid: dict[Role, bool] = {"agent": setup.agent not in ("reference", "noop"), "simulator": models}
    if saved and saved.judgeable:
        result, paid = saved, {"judge": models}
    else:
        result = blank.model_copy(update={"earlier_attempts": saved.as_attempts() if saved else []})
    for role in filter(paid.get, paid):
        spend = Spend(calls=result.usage.get(role, Spend()).calls, incomplete=True)
        result = result.model_copy(update={"usage": result.usage | {role: spend}})
    return voided(result, Fault(source="harness", message=cause))


def _until_usable(ask: Callable[[], Json]) -> Json:
    for _ in range(JUDGE_TRIES):
        try:
            return ask()
        except ValidationError as error:
            problem = explain(error)
        except UnusableReply as error:
            problem = str(error)
    raise InfrastructureError(f"the judge's reply was unusable {JUDGE_TRIES} times; the last: {problem}")


def _requirements(judge: Judge, task: Task, result: Result) -> Json:
    findings: list[Finding] = []
    if task.task_requirements:
        reply = judge.check_requirements(task, clone(result.conversation), clone(result.state_diff))
        findings = _FINDINGS.validate_python(reply)
    expected, found = Counter(task.requirement_ids), Counter(finding.id for finding in findings)
    if expected != found:
        missing, extra = sorted(expected - found), sorted(found - expected)
        raise UnusableReply(f"ids missing: {missing}; extra or repeated: {extra}")
    written = dict(zip(task.requirement_ids, task.task_requirements, strict=True))
    details = []
    for finding in findings:
        requirement = {key: written[finding.id].get(key) for key in ("id", "kind", "requirement", "evidence")}
        details.append(requirement | plain(finding.model_dump(exclude=set(requirement))))
    met = all(finding.passed for finding in findings)
    return {"task_requirements_met": int(met), "task_requirements_details": details}


def _experience(judge: Judge, task: Task, result: Result) -> Json:
    reply = judge.rate_experience(task, clone(result.conversation))
    if reply is None:
        return {}
    return {f"ux_{name}": value for name, value in Ratings.model_validate(reply)}
