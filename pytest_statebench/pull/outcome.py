"""Writing down a playout as the same record that a conversation gets."""

from pytest_statebench.episodes.recording import agent_usage
from pytest_statebench.pull.driver import Playout
from pytest_statebench.pull.envs.statebench import ConversationEnv
from pytest_statebench.pull.steps import MAX_STEPS, thaw
from pytest_statebench.records.result import Ending, Fault, Result, Reward
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import Spend
from pytest_statebench.results.summary import explain

_THE_RUNS_OWN = ("task_id", "run", "agent_name", "agent_model", "provenance", "evidence", "started_at")


def voided(blank: Result, fault: Fault) -> Result:
    return blank.model_copy(update={"verdict": "void", "ended_by": Ending.OUTAGE, "fault": fault})


def record(playout: Playout, blank: Result, *, control: bool) -> Result:
    """`control` is for the policies that are ours, and so are known to cost nothing."""
    result = _conversation(playout, blank) or blank.model_copy(update=_verdict(playout))
    meter = playout.actor.meter
    usage, spend = agent_usage(None, meter.spend(), None)
    spent = result.usage | {"agent": Spend(cost_usd=0.0) if control else spend}
    if calls := playout.env_meter.calls:
        spent["simulator"] = Spend(calls=list(calls))
    live = any(role.calls for role in spent.values()) or (
        playout.began and getattr(playout.env, "live", False)
    )
    evidence = {
        "execution_class": "executable" if playout.began else blank.evidence.execution_class,
        "evidence_class": "live_lane" if live else "captured_fixture",
    }
    notes = [*result.notes, *playout.notes, *sorted(meter.notes)]
    if playout.count > MAX_STEPS:
        notes.append(f"only the first {MAX_STEPS} of {playout.count} steps are logged")
    result = result.model_copy(
        update={
            **usage.result_keys(),
            "usage": spent,
            "steps": thaw(list(playout.steps)),
            "notes": notes,
            "evidence": blank.evidence.model_copy(update=evidence),
        }
    )
    if result.conversation:
        return _with_conversations_reward(result, playout.count)
    reward = _reward(result, playout.total, playout.count, _how_it_went(playout, result))
    return result.model_copy(update={"reward": reward})


def after_judging(result: Result) -> Result:
    """A conversation's record, with what follows from its judges' verdicts."""
    if result.usage.get("judge", Spend()).calls:
        live = result.evidence.model_copy(update={"evidence_class": "live_lane"})
        result = result.model_copy(update={"evidence": live})
    counted = result.reward and result.reward.components.get("steps")
    return _with_conversations_reward(result, int(counted or len(result.steps or ())))


def explanation(result: Result) -> str:
    """Why a conversation got its verdict, without the notes that a failure report adds itself."""
    if result.fault:
        return result.fault.message
    if result.verdict != "fail":
        return "the state and conduct requirements are met" if result.verdict else "not judged yet"
    bare: Json = {"notes": [], "ended_by": None, "ended_on_approval": False, "reward": None}
    return explain(result.model_copy(update=bare))


def _conversation(playout: Playout, blank: Result) -> Result | None:
    if not isinstance(playout.env, ConversationEnv):
        return None
    played = playout.env.cut_short(playout.ended_by or Ending.TURN_LIMIT, playout.fault)
    return played and played.model_copy(update={name: getattr(blank, name) for name in _THE_RUNS_OWN})


def _verdict(playout: Playout) -> Json:
    ending = {"ended_by": playout.ended_by, "fault": playout.fault}
    if playout.ended_by is Ending.OUTAGE:
        return ending | {"verdict": "void"}
    passed = playout.reached and not playout.fault
    return ending | {"verdict": "pass" if passed else "fail", "task_completion_pass": int(passed)}


def _how_it_went(playout: Playout, result: Result) -> str:
    steps = f"{playout.count} step{'s' * (playout.count != 1)}"
    if result.fault:
        return result.fault.message
    if result.verdict == "pass":
        return f"reached the goal in {steps}, with a reward of {playout.total:g}"
    if playout.done:
        return f"did not reach the goal in {steps}, and has a reward of {playout.total:g}"
    return f"stopped at the cap of {steps}, short of the goal; the task's step_cap raises it"


def _with_conversations_reward(result: Result, count: int) -> Result:
    """The last step pays 1.0 for a pass."""
    reward = _reward(result, float(result.verdict == "pass"), count, explanation(result))
    steps = list(result.steps or ())
    if result.finished and 0 < count <= MAX_STEPS:
        steps[-1] = steps[-1] | {"reward": reward.scalar}
    return result.model_copy(update={"reward": reward, "steps": steps})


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
