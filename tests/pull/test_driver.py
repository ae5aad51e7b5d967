import itertools
import json
import sys
import threading
import time
from pathlib import Path

import pytest

import pytest_statebench as sb
from pytest_statebench.clients.build import build_llm_client

from support.server import ModelServer, error, say


def solver(obs):
    return "right" if "pos" in obs else (obs["low"] + obs["high"]) // 2


class Endless:
    actions = ("go",)

    def reset(self, spec):
        return 0, {"n": 0}

    def step(self, state, action):
        return state + 1, {"n": state + 1}, 0.5, False, {}


class OneStep(Endless):
    def step(self, state, action):
        return 1, {}, 1.0, True, {"reached": True}


def raising(error):
    def method(*args):
        raise error

    return method


def saved():
    return json.loads(Path("out/run1/only.json").read_text(encoding="utf-8"))


def test_the_result_has_the_documented_shape(snapshot):
    assert (
        sb.run_bench("suites/pull_starter.json", agent={"type": "reference"}, control_mode="pull") == snapshot
    )


@pytest.mark.parametrize(
    ("policy", "rate"), [({"type": "reference"}, 1.0), ({"type": "noop"}, 0.0), (solver, 1.0), ("noop", 0.0)]
)
def test_the_starter_suite(policy, rate):
    result = sb.run_bench("pull_starter", policy)
    total = result["aggregate"]
    assert (total["pass_rate"], total["mean_score"], total["scored"]) == (rate, rate, 2)
    assert result["modalities"] == ["rl"]


def test_an_unknown_kind_voids_only_its_row():
    tasks = [{"id": kind, "env": {"kind": kind}} for kind in ("maze", "reach_target")]
    result = sb.run_bench({"tasks": tasks}, "reference")
    row = result["per_task"][0]
    assert row["error"].startswith("unknown env kind 'maze'")
    assert "guess_number" in row["error"]
    assert (row["verdict"], row["execution_class"]) == ("void", "not_run")
    assert (result["aggregate"]["pass_rate"], result["aggregate"]["void"]) == (1.0, 1)


@pytest.mark.parametrize("policy", [{"type": "clever"}, {}, {"type": []}, "clever", 7])
def test_an_unknown_policy_scores_nothing(policy):
    result = sb.run_bench("pull_starter", policy)
    assert [row["error"][:19] for row in result["per_task"]] == ["unknown pull policy"] * 2
    total = result["aggregate"]
    assert (total["scored"], total["pass_rate"], total["mean_score"]) == (0, None, None)


@pytest.mark.parametrize("member", ["__init__", "reset", "step", "optimal_action"])
def test_an_environment_that_raises_is_void(play, member):
    members = {"optimal_action": lambda self, obs: "go", member: raising(KeyError("gone"))}
    row = play(type("Broken", (OneStep,), members))
    assert (row["verdict"], row["result"]["scalar"]) == ("void", None)
    assert row["error"] == "environment raised: KeyError: 'gone'"


@pytest.mark.parametrize(
    ("member", "answer", "message"),
    [
        ("reset", {"a": 1, "b": 2}, "reset must return (state, obs)"),
        ("step", (0, {}, 1.0, True), "step must return"),
        ("step", (0, {}, None, True, {}), "step must return"),
        ("step", (0, {}, 1.0, True, False), "step must return"),
        ("step", (0, {}, float("nan"), True, {"reached": True}), "must be finite"),
    ],
)
def test_an_environment_that_breaks_the_contract_is_void(play, member, answer, message):
    assert message in play(type("Odd", (OneStep,), {member: lambda *args: answer}), "noop")["error"]


def test_an_environment_can_fail_an_illegal_action(play):
    row = play(type("Strict", (OneStep,), {"step": raising(sb.AgentError("no such move"))}), "noop")
    assert (row["verdict"], row["result"]["explanation"]) == ("fail", "no such move")


def test_an_environment_without_a_reference_says_so(play):
    assert play(OneStep)["error"] == "the mine environment has no reference policy; give your own"


@pytest.mark.parametrize("fault", [ValueError("bad"), SystemExit(0), TimeoutError()])
def test_a_policy_that_raises_fails_and_the_rest_still_run(fault):
    policy = lambda obs: raising(fault)() if "pos" in obs else solver(obs)  # noqa: E731
    first, second = sb.run_bench("pull_starter", policy)["per_task"]
    assert (first["verdict"], second["verdict"]) == ("fail", "pass")
    assert first["result"]["explanation"].startswith(f"policy raised: {type(fault).__name__}")
    assert "error" not in first


@pytest.mark.parametrize("fault", [ConnectionError(), sb.InfrastructureError("down")])
def test_a_policys_outage_is_void(play, fault):
    assert play("reach_target", raising(fault))["verdict"] == "void"


def test_a_fatal_outage_stops_the_run():
    asked = []

    def policy(obs):
        asked.append(obs)
        raise sb.InfrastructureError("no credit", fatal=True)

    rows = sb.run_bench("pull_starter", policy)["per_task"]
    assert [row["error"] for row in rows] == ["no credit", "not played, because of this: no credit"]
    assert len(asked) == 1


def test_an_interrupt_is_not_a_verdict(play):
    with pytest.raises(KeyboardInterrupt):
        play("reach_target", raising(KeyboardInterrupt()))


def test_running_out_of_steps_fails(play):
    row = play("reach_target", spec={"target": 5, "max_steps": 4})
    assert (row["verdict"], row["result"]["components"]) == ("fail", {"reward": 0.0, "steps": 4})


def test_the_driver_caps_an_endless_environment_and_its_log(play):
    row = play(Endless, "noop", output_dir="out")
    assert (row["verdict"], row["result"]["components"]) == ("fail", {"reward": 5000.0, "steps": 10_000})
    assert len(saved()["steps"]) == 100
    assert play(Endless, "noop", task={"step_cap": 3})["result"]["scalar"] == 1.5


def test_the_cap_does_not_undercut_the_spec(play):
    assert play("reach_target", spec={"target": 10_001, "max_steps": 10_001})["verdict"] == "pass"


def test_the_log_holds_what_the_policy_saw_and_did(play):
    actions = iter([{1, 2}, "x" * 5000, float("nan"), "right"])
    play("reach_target", lambda obs: obs.clear() or next(actions), {"target": 1}, output_dir="out")
    steps = saved()["steps"]
    assert steps[0] == {"obs": {"pos": 0, "target": 1, "remaining": 20}, "action": "{1, 2}", "reward": 0.0}
    assert len(steps[1]["action"]) == 2003
    assert [step["action"] for step in steps[2:]] == ["NaN", "right"]


def test_a_policy_that_hangs_fails_and_its_environment_is_closed(play):
    release, closed = threading.Event(), []
    row = play(
        type("Held", (OneStep,), {"close": lambda self: closed.append(1)}),
        lambda obs: release.wait(),
        timeout=0.5,
    )
    release.set()
    assert (row["verdict"], closed) == ("fail", [1])
    assert "timed out" in row["result"]["explanation"]


def test_an_environment_that_spins_is_void_and_is_stopped(play, clock):
    stopped = threading.Event()

    class Spins(OneStep):
        def step(self, state, action):
            try:
                clock.advance(16)
                while True:
                    time.sleep(0.01)
            finally:
                stopped.set()

    assert play(Spins, "noop", timeout=0.3)["error"].startswith("the environment gave no answer in")
    assert stopped.wait(30)


def test_a_slow_environment_is_not_charged_to_the_policy(play, clock):
    class Slow(OneStep):
        def step(self, state, action):
            clock.advance(0.7)
            return super().step(state, action)

    assert play(Slow, lambda obs: "go", timeout=0.5)["verdict"] == "pass"
    assert play(OneStep, lambda obs: clock.advance(0.7) or "go", timeout=0.5)["verdict"] == "fail"


def test_a_failure_to_close_leaves_the_verdict(play):
    row = play(type("Sticky", (OneStep,), {"close": raising(OSError("busy"))}), "noop", output_dir="out")
    assert (row["verdict"], saved()["notes"]) == ("pass", ["the environment did not close: OSError: busy"])


def test_a_policy_class_gets_an_instance_for_each_episode():
    class Counting:
        def __init__(self):
            self.guesses = itertools.count(1)

        def __call__(self, obs):
            return next(self.guesses)

    suite = {"tasks": [{"id": "a", "env": {"kind": "guess_number", "spec": {"secret": 4}}}]}
    rows = sb.run_bench(suite, Counting, num_runs=16, num_workers=8)["per_task"]
    assert [(row["run"], row["result"]["components"]["steps"]) for row in rows] == [
        (n, 4) for n in range(1, 17)
    ]


def test_policies_that_cannot_work_are_refused():
    refusals = [(OneStep, "needs __call__"), ("math:pi", "must be a callable")]
    for policy, message in [*refusals, ("math:absent", "cannot load the policy"), (None, "needs an agent")]:
        with pytest.raises(sb.BenchError, match=message):
            sb.run_bench("pull_starter", policy)


@pytest.mark.parametrize("env", [OneStep, OneStep(), lambda: OneStep()], ids=["class", "instance", "factory"])
def test_what_can_be_registered(play, env):
    assert play(env, "noop")["verdict"] == "pass"


def test_a_built_in_kind_cannot_be_replaced():
    with pytest.raises(sb.BenchError, match="built in"):
        sb.register_env("reach_target", OneStep)


def test_an_installed_package_adds_a_kind(play, tmp_path, monkeypatch):
    info = tmp_path / "mazes-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: mazes\nVersion: 1\n")
    target = "pytest_statebench.pull.envs.games:ReachTarget"
    (info / "entry_points.txt").write_text(f"[pytest_statebench.envs]\nmaze = {target}\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    assert play("maze")["verdict"] == "pass"


def test_claiming_live_evidence_for_a_simulator_is_an_overclaim():
    honesty = sb.run_bench("pull_starter", solver, evidence_class="live_lane")["aggregate"]["honesty"]
    assert honesty == {
        "evidence_class": "captured_fixture",
        "fixture_only": True,
        "any_live": False,
        "any_overclaim": True,
    }


@pytest.mark.parametrize(("reply", "verdict"), [(say("right"), "pass"), (error(401), "void")])
def test_a_model_makes_the_evidence_live_and_its_outage_cannot_be_hidden(play, monkeypatch, reply, verdict):
    def policy(obs):
        try:
            return client.complete_chat([{"role": "user", "content": str(obs)}])
        except Exception:
            return "stay"

    with ModelServer(lambda request: reply) as server:
        for name, value in server.env(["AGENT"]).items():
            monkeypatch.setenv(name, value)
        client = build_llm_client(provider="openai")
        row = play("reach_target", policy, {"target": 2}, evidence_class="live_lane", output_dir="out")
    assert (row["verdict"], row["overclaim"]) == (verdict, verdict == "void")
    assert saved()["input_tokens"] == (200 if verdict == "pass" else 0)


def test_keys_stay_out_of_the_result(play, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "dummy-secret-123")
    row = play("reach_target", raising(ValueError("sent dummy-secret-123")))
    assert row["result"]["explanation"] == "policy raised: ValueError: sent [redacted]"
