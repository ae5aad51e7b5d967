"""The reward, the steps and the evidence of a pull episode."""

from pytest_statebench.episodes.verdicts import with_fault
from pytest_statebench.pull.driver import Playout
from pytest_statebench.pull.steps import MAX_STEPS, StepLog
from pytest_statebench.records.result import Ending, Result, Reward
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import TokenUsage
from pytest_statebench.results.summary import explain


def of_playout(playout: Playout, blank: Result) -> Result:
    meter, passed = playout.thread.meter, playout.reached and not playout.fault
    void = playout.ended_by is Ending.OUTAGE
    usage = {"agent": meter.spend()} | (
        {"simulator": playout.env_meter.spend()} if playout.env_meter.calls else {}
    )
    result = blank.model_copy(
        update={
            "ended_by": playout.ended_by,
            "events": list(playout.events),
            "verdict": "void" if void else "pass" if passed else "fail",
            "task_completion_pass": None if void else int(passed),
            **TokenUsage.of(meter.calls).result_keys(),
            "usage": usage,
            "notes": [*playout.notes, *sorted(meter.notes)],
        }
    )
    result = with_fault(result, playout.fault)
    result.reward = _reward(result, playout.log.total, playout.log.count, _how_it_went(playout, result))
    if not playout.began:
        return result.model_copy(update={"steps": []})
    return with_steps(result, playout.log, live=bool(getattr(playout.env, "live", False)))


def with_steps(result: Result, log: StepLog, *, live: bool = False) -> Result:
    """For an episode whose environment ran."""
    kind = "live_lane" if live or any(spend.calls for spend in result.usage.values()) else "captured_fixture"
    notes = [f"only the first {MAX_STEPS} of {log.count} steps are logged"] * (log.count > MAX_STEPS)
    evidence = result.evidence.model_copy(update={"execution_class": "executable", "evidence_class": kind})
    return result.model_copy(
        update={"steps": log.steps(), "notes": result.notes + notes, "evidence": evidence}
    )


def with_conversations_reward(result: Result, count: int | None = None) -> Result:
    """The last step pays 1.0 for a pass. `count` is known from the earlier reward, once there is one."""
    steps = list(result.steps or ())
    count = count or int((result.reward and result.reward.components.get("steps")) or len(steps))
    reward = _reward(result, float(result.verdict == "pass"), count, explanation(result))
    if result.finished and 0 < count <= MAX_STEPS:
        steps[-1] = steps[-1] | {"reward": reward.scalar}
    return result.model_copy(update={"reward": reward, "steps": steps})


def explanation(result: Result) -> str:
    """Why a conversation got its verdict, without the notes that a failure report adds itself."""
    if result.fault:
        return result.fault.message
    if result.verdict != "fail":
        return "the state and conduct requirements are met" if result.verdict else "not judged yet"
    bare: Json = {"notes": [], "ended_by": None, "ended_on_approval": False, "reward": None}
    return explain(result.model_copy(update=bare))


def _how_it_went(playout: Playout, result: Result) -> str:
    steps, total = f"{playout.log.count} step{'s' * (playout.log.count != 1)}", playout.log.total
    if result.fault:
        return result.fault.message
    if result.verdict == "pass":
        return f"reached the goal in {steps}, with a reward of {total:g}"
    if playout.done:
        return f"did not reach the goal in {steps}, and has a reward of {total:g}"
    return f"stopped at the cap of {steps}, short of the goal; the task's step_cap raises it"


def _reward(result: Result, total: float, count: int, why: str) -> Reward:
    if result.task_completion_pass is None:
        # The log is bounded, so a conversation that awaits its judges has to keep the count.
        return Reward(scalar=None, components={"steps": count} if result.judgeable else {}, explanation=why)
    return Reward(
        scalar=total,
        components={"reward": total, "steps": count},
        pass_fail={"goal_reached": result.verdict == "pass"},
        explanation=why,
    )
