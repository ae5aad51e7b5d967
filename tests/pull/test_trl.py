"""The factory for TRL, called as its trainer calls it. test_trainers.py has the trainer itself."""

import asyncio
import dataclasses
import inspect
import json

import pytest
from pydantic import BaseModel

import pytest_statebench as sb
from pytest_statebench.domains import BUILT_IN, find_world
from pytest_statebench.domains.environment import WorldEnvironment

from support import shop
from support.server import error

OVER = "The conversation is over. Call no more tools."


@pytest.fixture(scope="module")
def factory():
    return sb.trl_environment("travel", protocol="offline", reward="progress")


@pytest.fixture(scope="module")
def row(factory):
    domain = sb.load_domain("travel")
    return next(row for row in factory.rows() if domain.task(row["task"]).state_requirements)


def tell(env, message):
    return asyncio.run(env.tell_customer(message=message))


def reward(env):
    return asyncio.run(env.get_reward())


def solve(env, row, *, stop_early=False):
    """Make the reference's moves through the tools, beside the same in `make_env`. Returns that one's sum."""
    twin = sb.make_env("statebench", protocol="offline", reward="progress")
    (state, obs), total = twin.reset({"domain": "travel", "task": row["task"]}), 0
    assert row["prompt"][0]["content"].startswith(obs["system_prompt"].rstrip())
    assert row["prompt"][1] == {"role": "user", "content": obs["message"]}
    assert env.reset(**row) is None
    while state is not None:
        action = twin.optimal_action(obs)
        state, obs, paid, done, _ = twin.step(state, action)
        if done and stop_early:
            break
        total += paid
        if action["tool_calls"]:
            results = [getattr(env, call["name"])(**call["arguments"]) for call in action["tool_calls"]]
            assert list(map(json.loads, results)) == [call["result"] for call in obs["tool_results"]]
        else:
            assert tell(env, action["text"]) == (OVER if done else obs["message"])
    return total


def test_the_public_methods_are_the_tools_and_nothing_else(factory):
    methods = dict(inspect.getmembers(factory(), inspect.ismethod))
    tools = [tool.name for tool in find_world("travel").tools]
    assert {name for name in methods if name[0] != "_"} == {*tools, "tell_customer", "reset", "get_reward"}
    assert [methods[name].__name__ for name in tools] == tools


def test_the_rows_are_the_train_tasks_and_hold_no_answers(factory):
    domain, rows = sb.load_domain("travel"), factory.rows()
    assert [row["task"] for row in rows] == domain.task_ids("train")
    assert not any(domain.task(row["task"]).task_summary in str(row) for row in rows)


def test_a_rollout_earns_what_the_same_moves_earn_in_make_env(factory, row):
    env = factory()
    for _ in range(2):  # The trainer uses an instance again.
        total = solve(env, row)
        assert env.get_booking(booking_id="any") == tell(env, "Wait!") == OVER
        assert reward(env) == reward(env) == total > 1
        assert env.result.verdict == "pass"


def test_an_unfinished_rollout_fails_however_far_it_got(factory, row):
    env = factory()
    total = solve(env, row, stop_early=True)
    assert 0 < reward(env) == total <= 0.25
    assert (env.result.verdict, env.result.state_requirements_met) == ("fail", 1)
    assert "stopped before the conversation was over" in env.result.fault.message


def test_doing_nothing_fails_where_the_database_is_to_stay_as_it_is():
    factory, domain = sb.trl_environment("travel"), sb.load_domain("travel")
    env = factory()
    env.reset(**next(row for row in factory.rows() if not domain.task(row["task"]).state_requirements))
    assert reward(env) == 0.0


def test_what_an_untrained_model_sends_is_no_outage(row):
    env = sb.trl_environment("travel")()
    env.reset(**row)
    assert tell(env, '<tool_call>{"name": "get_booking", "arguments": {}}</tool_call>') != OVER
    assert "error" in json.loads(tell(env, ["Hello"]))
    assert "error" in json.loads(env.get_booking(self=float("nan")))
    assert reward(env) == 0.0


@pytest.mark.parametrize("down", ["customer", "requirements"])
def test_an_outage_is_never_a_reward(project, down):
    model = shop.Model(**{down: lambda request: error(401)})
    project.serve(model)
    factory = sb.trl_environment("customer_support", data=shop.write_data(project.path / "data"))
    env, [row] = factory(), factory.rows()
    env.reset(**row)
    assert tell(env, "Hello.") == OVER
    for _ in range(2):
        with pytest.raises(sb.InfrastructureError):
            reward(env)
    assert env.result.verdict == "void"


@pytest.fixture
def with_tool(monkeypatch):
    """A factory for travel's tasks, whose databases have this one tool."""

    def factory(tool=None, **changes):
        world = find_world("travel")
        tool = dataclasses.replace(tool or world.tools[0], **changes)
        world = dataclasses.replace(world, tools=[tool])
        monkeypatch.setattr(
            "pytest_statebench.data.domain.Domain.environment",
            lambda domain, task: WorldEnvironment(world, domain.database(task), task.now),
        )
        return sb.trl_environment("travel"), tool.name

    return factory


class Leg(BaseModel):
    origin: str


def test_what_a_type_hint_cannot_say_of_an_argument_is_in_its_description(with_tool, row):
    @sb.tool
    def plan(legs: list[Leg], note: str) -> dict:
        """Plan a trip."""
        return {"from": legs[0].origin}

    env = with_tool(plan)[0]()
    legs, note = env.plan.__doc__.splitlines()[-2:]
    assert ('"origin"' in legs, "Schema" in note) == (True, False)
    env.reset(**row)
    assert json.loads(env.plan(legs=[{"origin": "SEA"}], note="")) == {"from": "SEA"}


def test_a_bug_in_a_tool_is_never_a_reward(with_tool, row):
    factory, name = with_tool(handler=lambda database, arguments: 1 / 0)
    env = factory()
    env.reset(**row)
    assert getattr(env, name)() == OVER
    with pytest.raises(sb.InfrastructureError, match="has a bug"):
        reward(env)


@pytest.mark.parametrize(
    "changes", [{"name": "reset"}, {"name": "_hidden"}, {"params": (sb.Param("from", "Where."),)}]
)
def test_a_tool_that_trl_cannot_offer_is_refused(with_tool, changes):
    with pytest.raises(sb.BenchError, match="rename it"):
        with_tool(**changes)


@pytest.mark.parametrize("domain", BUILT_IN)
def test_a_dataset_that_names_no_task_is_refused(domain):
    with pytest.raises(sb.BenchError, match=r"make it from the factory's rows\(\)"):
        sb.trl_environment(domain)().reset(prompt="Hello.")
