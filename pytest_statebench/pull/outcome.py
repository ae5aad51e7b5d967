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
    usage, spend = agent_usage(None, list(meter.calls), None)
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
    return result.model_copy(
        update={
            **usage.result_keys(),
            "usage": spent,
            "reward": _reward(playout, result),
            "steps": thaw(list(playout.steps)),
            "notes": notes,
            "evidence": blank.evidence.model_copy(update=evidence),
        }
    )


def explanation(result: Result) -> str:
    """Why a conversation got its verdict, without the notes that a failure report adds itself."""
    if result.fault:
        return result.fault.message
    if result.verdict == "pass":
        return "the state and conduct requirements are met"
    return explain(result.model_copy(update={"notes": [], "ended_by": None, "ended_on_approval": False}))


def _conversation(playout: Playout, blank: Result) -> Result | None:
    if not isinstance(playout.env, ConversationEnv):
        return None
    scored = playout.env.cut_short(playout.ended_by or Ending.TURN_LIMIT, playout.fault)
    return scored and scored.model_copy(update={name: getattr(blank, name) for name in _THE_RUNS_OWN})


def _verdict(playout: Playout) -> Json:
    ending = {"ended_by": playout.ended_by, "fault": playout.fault}
    if playout.ended_by is Ending.OUTAGE:
        return ending | {"verdict": "void"}
    passed = playout.reached and not playout.fault
    return ending | {"verdict": "pass" if passed else "fail", "task_completion_pass": int(passed)}


def _reward(playout: Playout, result: Result) -> Reward:
    passed, void = result.verdict == "pass", result.verdict == "void"
    total = float(passed) if result.conversation else playout.total
    steps = f"{playout.count} step{'s' * (playout.count != 1)}"
    if result.fault or result.conversation:
        why = explanation(result)
    elif passed:
        why = f"reached the goal in {steps}, with a reward of {total:g}"
    elif playout.done:
        why = f"did not reach the goal in {steps}, and has a reward of {total:g}"
    else:
        why = f"stopped at the cap of {steps}, short of the goal; the task's step_cap raises it"
    return Reward(
        scalar=None if void else total,
        components={} if void else {"reward": total, "steps": playout.count},
        pass_fail={} if void else {"goal_reached": passed},
        explanation=why,
    )
