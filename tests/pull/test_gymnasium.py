import sys

import pytest

import pytest_statebench as sb

gymnasium = pytest.importorskip("gymnasium")

OURS = "pytest_statebench.pull.gym:StateBench-v0"


def balance(obs):
    return int(0.1 * obs[0] + 0.5 * obs[1] + 10 * obs[2] + 2 * obs[3] > 0)


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_accepts_the_wrapper():
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(OURS, domain="customer_support").unwrapped)


def test_the_wrapper_plays_a_task_to_its_verdict():
    from pytest_statebench.agents.controls import reference_step, script_of

    domain = sb.load_domain("travel")
    with gymnasium.make(OURS, domain="travel") as env:
        assert len({env.reset(seed=seed)[1]["task"] for seed in range(5)} & set(domain.task_ids("train"))) > 1
        task, done = domain.task(domain.task_ids("test")[0]), False
        obs, _ = env.reset(options={"task": task.task_id})
        while not done:
            obs, reward, done, truncated, _ = env.step(
                vars(reference_step(script_of(task), obs["conversation"]))
            )
        assert (reward, truncated, env.unwrapped.result.verdict) == (1.0, False, "pass")
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step("Anything else?")


def test_a_stock_environment_is_a_task(play):
    cart_pole = {"id": "CartPole-v1", "seed": 3}
    row = play("gymnasium", balance, cart_pole)
    assert (row["verdict"], row["result"]["scalar"]) == ("pass", 500.0)
    assert play("gymnasium", "noop", cart_pole)["verdict"] == "fail"
    assert "has no reference policy" in play("gymnasium", "reference", cart_pole)["error"]


def test_the_seed_decides_the_episode_and_the_goal_is_judged_at_its_end(play):
    spec = {"id": "Pendulum-v1", "max_steps": 20, "reward_threshold": -20}
    rows = [play("gymnasium", lambda obs: [0.0], spec | {"seed": seed}) for seed in (0, 0, 1)]
    assert rows[0] == rows[1] != rows[2]
    assert (rows[0]["verdict"], rows[0]["result"]["components"]["steps"]) == ("fail", 20)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "action"), [("CartPole-v1", 2), ("CartPole-v1", "left"), ("Pendulum-v1", [float("nan")])]
)
def test_an_action_outside_the_space_fails(play, name, action):
    row = play("gymnasium", lambda obs: action, {"id": name, "reward_threshold": 1})
    assert row["verdict"] == "fail"
    assert "is not in" in row["result"]["explanation"]


@pytest.mark.parametrize(
    ("name", "message"), [("Pendulum-v1", "reward_threshold"), ("Nothing-v0", "Nothing")]
)
def test_a_bad_spec_is_refused(play, name, message):
    with pytest.raises(sb.BenchError, match=f"tasks.0.env.spec: .*{message}"):
        play("gymnasium", balance, {"id": name})


@pytest.mark.parametrize(
    ("kind", "module", "spec"),
    [("gymnasium", "gymnasium", {"id": "CartPole-v1"}), ("openenv", "websockets", {})],
)
def test_a_missing_extra_names_its_install_command(play, monkeypatch, kind, module, spec):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(sb.BenchError, match=rf"pip install 'pytest-statebench\[{kind}\]'"):
        play(kind, "noop", spec)
