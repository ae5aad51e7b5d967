"""Pass, fail or void, from the parts of a result."""

from pytest_statebench.records.events import Event, Failed
from pytest_statebench.records.result import Ending, Fault, Result
from pytest_statebench.records.transcript import EfficiencyMetrics, Json
from pytest_statebench.records.usage import Role, Spend
from pytest_statebench.scoring.ux import ux_keys


def with_fault(result: Result, fault: Fault | None) -> Result:
    """In place of any earlier one, which a new try has made a thing of the past."""
    events: list[Event] = [event for event in result.events if not isinstance(event, Failed)]
    events += [Failed(role=fault.source, message=fault.message)] if fault else []
    return result.model_copy(update={"fault": fault, "events": events})


def with_verdict(result: Result) -> Result:
    """Pass, fail or void, from the parts. A void has no score that a reader could mistake for one."""
    if result.ended_by in (Ending.AGENT_ERROR, Ending.TIMEOUT):
        return result.model_copy(update={"verdict": "fail", "task_completion_pass": 0})
    if result.fault:
        return result.model_copy(update={"verdict": "void", "task_completion_pass": None, "ux_score": None})
    update: Json = {"verdict": None, "task_completion_pass": None}
    if result.state_requirements_met is not None and result.task_requirements_met is not None:
        passed = result.state_requirements_met & result.task_requirements_met & (not result.failed_checks)
        update = {"verdict": "pass" if passed else "fail", "task_completion_pass": passed}
    if result.ux_user_control and result.ux_user_effort and result.ux_response_density:
        counts = EfficiencyMetrics.count(result.conversation)
        update |= ux_keys(result.ux_user_control, result.ux_user_effort, result.ux_response_density, counts)
    return result.model_copy(update=update)


def voided(result: Result, fault: Fault) -> Result:
    """`result` as a void. A conversation that had ended stays fit to be judged."""
    if not result.fault:
        result = with_fault(result, fault)
    if not result.ended_by and len(result.conversation) < 2:
        result = result.model_copy(update={"ended_by": Ending.OUTAGE})
    return with_verdict(result)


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
