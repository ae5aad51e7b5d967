import json
import threading
from collections import Counter
from pathlib import Path

import pytest

import pytest_statebench as sb
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.pull.benchmark import SuiteBenchmark
from pytest_statebench.pull.policies import load_policy
from pytest_statebench.settings import Settings

from support.marks import thorough
from support.reference import reference_step
from support.server import ModelServer, error, say

COMPARED = {
    *("verdict", "task_completion_pass", "state_diff", "conversation", "ended_by", "notes", "ux_score"),
    *("state_requirements_met", "task_requirements_details", "turns", "tool_calls", "tool_errors"),
    "events",
}


@pytest.fixture(scope="module")
def task():
    domain = sb.load_domain("travel")
    return next(task for task in map(domain.task, domain.task_ids()) if task.state_requirements)


@pytest.fixture
def spec(task):
    return {"domain": "travel", "task": task.task_id}


class BothLanes:
    """Plays `step(task, conversation)` as a pushed agent and as a pulling policy."""

    def __init__(self, domain, **options):
        settings = Settings(split="all", agent="noop", **options)
        self.push = AgentConversations.assemble(settings, domain)
        self.pull = SuiteBenchmark(settings, domain, load_policy(lambda obs: self.step(obs["conversation"])))
        self.push.agents.build = lambda *args: Pushed(self.step)

    def play(self, task_id, step):
        task = self.push.domain.task(task_id)
        self.step = lambda conversation: step(task, conversation)
        pushed, pulled = self.push.play_and_score(task_id), self.pull.play_and_score(task_id)
        for result in (pushed, pulled):
            assert [event.kind for event in result.events].count("failed") == bool(result.fault)
            result.events = [event for event in result.events if event.kind != "failed"]
        assert pulled.model_dump(include=COMPARED) == pushed.model_dump(include=COMPARED), task_id
        assert pulled.usage == pushed.usage
        assert pulled.reward.scalar == pushed.task_completion_pass
        return pulled


class Pushed(sb.BaseAgent):
    def __init__(self, step):
        self.step = step

    def generate_next_turn(self, *, system_prompt, conversation, tools):
        return self.step(conversation)


def mute(task, conversation):
    return {"text": "Done.", "tool_calls": reference_step(task, conversation).tool_calls}


def forgetful(task, conversation):
    step = reference_step(task, conversation)
    return step if len(conversation) == 1 else {"text": step.text or "Done."}


@pytest.mark.parametrize("domain", ["travel", thorough("customer_support"), thorough("shopping_assistant")])
def test_the_same_actions_give_the_same_result_in_both_lanes_on_every_task(domain):
    lanes, verdicts = BothLanes(domain), Counter()
    for number, task_id in enumerate(lanes.pull.task_ids):
        step = {0: mute, 1: forgetful}.get(number % 10, reference_step)
        verdicts[step is reference_step, lanes.play(task_id, step).verdict] += 1
    assert verdicts.total() == 150
    assert verdicts[True, "pass"] == 120
    assert verdicts[False, "fail"]


def looking_up(times):
    def step(task, conversation):
        if sum(item["role"] == "tool" for item in conversation) < times:
            return {"tool_calls": [{"name": "get_booking", "arguments": {"booking_id": "none"}}]}
        return {"text": "Sorry."}

    return step


def crashing(task, conversation):
    return reference_step(task, conversation) if len(conversation) == 1 else 1 / 0


def cut_off(task, conversation):
    if len(conversation) > 1:
        raise ConnectionError
    return reference_step(task, conversation)


@pytest.mark.parametrize(
    ("step", "verdict", "cut_short"),
    [
        (looking_up(7), "fail", False),
        (looking_up(8), "fail", True),
        (lambda *args: {"tool_calls": [{"name": "teleport"}]}, "fail", True),
        (lambda *args: {"tool_calls": [{"name": "get_booking", "arguments": "x"}]}, "fail", True),
        (lambda *args: {"tool_calls": [{"name": "get_booking"}] * 1001}, "fail", True),
        (lambda *args: {"text": ""}, "fail", False),
        (crashing, "fail", True),
        (cut_off, "void", True),
    ],
)
def test_limits_and_faults_are_the_push_lanes(task, step, verdict, cut_short):
    result = BothLanes("travel").play(task.task_id, step)
    assert (result.verdict, not result.finished) == (verdict, cut_short)


def test_a_policy_that_hangs_fails(play, spec):
    release = threading.Event()
    row = play("statebench", lambda obs: release.wait(), spec, timeout=0.1)
    release.set()
    assert row["verdict"] == "fail"
    assert "timed out" in row["result"]["explanation"]


def test_a_malformed_action_fails_with_the_right_form(play, spec):
    row = play("statebench", lambda obs: {"message": "Hello"}, spec)
    assert row["verdict"] == "fail"
    assert "a dict with text or tool_calls" in row["result"]["explanation"]


def test_your_own_loop_sees_no_answers_and_cannot_edit_the_record(task, spec):
    env = sb.make_env("statebench")
    (state, obs), done, rewards = env.reset(spec), False, []
    assert obs["message"] == task.opening_message
    while not done:
        assert json.dumps(task.task_summary)[1:-1] not in json.dumps(obs)
        assert obs.keys() == {"message", "tool_results", "conversation", "system_prompt", "tools"}
        action = env.optimal_action(obs)
        for item in obs["conversation"]:
            item.clear()
        state, obs, reward, done, info = env.step(state, action["tool_calls"] or action["text"])
        assert len(obs["tool_results"]) == len(action["tool_calls"])
        rewards.append(reward)
    assert (sum(rewards), rewards[-1], info["verdict"]) == (1.0, 1.0, "pass")
    assert env.result.conversation[0]["content"] == task.opening_message


@pytest.fixture
def models(monkeypatch, task):
    """A live customer who leaves at once, and judges who approve. Set `down` to a role to break it."""

    def answer(request):
        if request.role == server.down:
            return error(401)
        details = [{"id": name, "passed": True, "reasoning": "Fine."} for name in task.requirement_ids]
        verdict = {"details": details, "user_control": 4, "user_effort": 4, "response_density": 4}
        return say(json.dumps(verdict) if request.role == "judge" else "Bye. [TASK_DONE]")

    with ModelServer(answer) as server:
        server.down = None
        for name, value in server.env(["EVAL"]).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.parametrize(("down", "verdict"), [(None, "fail"), ("customer", "void"), ("judge", "void")])
def test_live_spend_and_outages_are_the_push_lanes(models, task, down, verdict):
    models.down = down
    result = BothLanes("travel").play(task.task_id, lambda *args: {"text": "Hello."})
    assert result.verdict == verdict
    assert len(result.usage["simulator"].calls) == (down != "customer")
    assert (result.evidence.evidence_class == "live_lane") == (down != "customer")


def test_an_outage_raises_in_your_own_loop(models, spec):
    models.down = "judge"
    env = sb.make_env("statebench")
    with pytest.raises(sb.InfrastructureError):
        env.step(env.reset(spec)[0], "Hello.")
    assert env.result.verdict == "void"


def test_push_mode_returns_the_same_shape(task):
    class Silent(sb.BaseAgent):
        def generate_next_turn(self, **arguments):
            return {"text": "No."}

    pulled = sb.run_bench("travel", "reference", tasks=[task.task_id])
    pushed = sb.run_bench("travel", {"type": "reference"}, control_mode="push", tasks=[task.task_id])
    [ours], [theirs] = pulled["per_task"], pushed["per_task"]
    assert (pushed.keys(), theirs.keys(), theirs["result"].keys()) == (
        pulled.keys(),
        ours.keys(),
        ours["result"].keys(),
    )
    assert (theirs["verdict"], theirs["control_mode"], pushed["modalities"]) == ("pass", "push", ["text"])
    [row] = sb.run_bench("travel", Silent, control_mode="push", tasks=[task.task_id])["per_task"]
    assert (row["result"]["scalar"], row["result"]["pass_fail"]["state"]) == (0.0, False)


@pytest.fixture
def trajectory(task):
    sb.run_bench("travel", "reference", control_mode="push", tasks=[task.task_id], output_dir="saved")
    return json.loads(Path(f"saved/run1/{task.task_id}.json").read_text(encoding="utf-8"))


def rescore(submission, **options):
    return sb.run_bench("travel", control_mode="artifact_in", submission=submission, **options)["per_task"]


def test_saved_trajectories_are_scored_from_a_folder(trajectory, task):
    for folder in ("saved", "saved/run1"):
        [row] = rescore(folder)
        assert (row["task_id"], row["verdict"], row["control_mode"]) == (task.task_id, "pass", "artifact_in")
    assert Counter(row["verdict"] for row in rescore("saved", split="test")) == {"pass": 1, "void": 49}


def test_a_saved_verdict_is_not_believed(trajectory, task):
    for item in trajectory["conversation"]:
        item.pop("tool_calls", None)
    assert "do not give its state_diff" in rescore({task.task_id: trajectory})[0]["error"]
    del trajectory["state_diff"]
    assert rescore({task.task_id: trajectory})[0]["verdict"] == "fail"


@pytest.mark.parametrize(("ending", "verdict"), [("outage", "void"), ("agent_error", "fail")])
def test_a_saved_fault_stands(trajectory, task, ending, verdict):
    assert rescore({task.task_id: trajectory | {"ended_by": ending}})[0]["verdict"] == verdict


def test_a_bad_submission_is_refused(trajectory, task):
    trajectory["provenance"]["setup"]["lock_digest"] = "other"
    refusals = [
        ({task.task_id: trajectory}, "not played on this copy"),
        ({task.task_id: {"conversation": [{"role": "user"}]}}, "conversation.0.content"),
        ("absent", "holds no trajectories"),
        (None, "needs a submission"),
    ]
    for submission, message in refusals:
        with pytest.raises(sb.BenchError, match=message):
            rescore(submission)
