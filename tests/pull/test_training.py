"""`reward="progress"`, and stepping an earlier state again."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from random import Random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import pytest_statebench as sb
from pytest_statebench.domains import BUILT_IN
from pytest_statebench.pull.benchmark import SuiteBenchmark
from pytest_statebench.pull.policies import load_policy
from pytest_statebench.settings import Settings

from support import shop
from support.project import wait_until

seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
seeds = st.integers(0, 2**32)
RECORDED = {"verdict", "conversation", "events", "state_diff", "ended_by", "notes", "fault"}


@cache
def tasks(name):
    domain = sb.load_domain(name)
    return [domain.task(task_id) for task_id in domain.task_ids("train")]


@pytest.fixture(scope="module")
def env():
    return sb.make_env("statebench", protocol="offline", reward="progress")


def draw_task(random):
    domain = random.choice(list(BUILT_IN))
    task = random.choice(tasks(domain))
    return task, {"domain": domain, "task": task.task_id}


def calls_of(task):
    return [call for turn in task.extra["solution"] for call in turn.get("calls", ())]


def draw_action(random, env, task, obs, care):
    """The reference's move or, more often the less the `care`, a piece of its solution out of place."""
    if random.random() < care:
        return env.optimal_action(obs)
    strays = [turn["text"] for turn in task.extra["solution"]] + [[call] for call in calls_of(task)]
    return random.choice([*strays, *strays, "Hm.", [{"name": "teleport"}]])


def play(env, spec, choose):
    (state, obs), done, rewards = env.reset(spec), False, []
    while not done:
        state, obs, reward, done, info = env.step(state, choose(obs))
        rewards.append(reward)
    return info["verdict"], rewards


def test_any_pass_earns_more_than_any_fail(env):
    sums = {"pass": [], "fail": []}
    for seed, care in enumerate([0, 0.5, 0.8, 1] * 12):
        task, spec = draw_task(random := Random(seed))
        verdict, rewards = play(env, spec, partial(draw_action, random, env, task, care=care))
        assert all(abs(sum(rewards[:step])) <= 0.25 for step in range(len(rewards)))
        sums[verdict].append(sum(rewards))
    assert 1 <= min(sums["pass"]) <= max(sums["pass"]) <= 1.25
    assert -0.25 <= min(sums["fail"]) <= 0 < max(sums["fail"]) <= 0.25
    assert len(set(sums["fail"])) > 2


@cache
def purchases():
    """The tasks whose one write puts a product in the cart, each with that call."""
    found = []
    for task in tasks("shopping_assistant"):
        writes = [call for call in calls_of(task) if not call["name"].startswith(("get_", "search_"))]
        if [call["name"] for call in writes] == ["add_to_cart"]:
            found.append((task, writes[0]))
    return found


@seeded
@given(seeds, st.integers(1, 3))
def test_doing_and_undoing_earns_nothing(env, seed, times):
    task, add = Random(seed).choice(purchases())
    remove = {"name": "remove_from_cart", "arguments": add["arguments"]}
    state, _ = env.reset({"domain": "shopping_assistant", "task": task.task_id})
    rewards = []
    for call in [add, remove] * times:
        state, obs, reward, _, _ = env.step(state, [call])
        assert "error" not in obs["tool_results"][0]["result"]
        rewards.append(reward)
    # The first round may cost something for good, such as acting without the customer's approval.
    assert sum(rewards[:2]) <= 0
    assert all(gain == -loss > 0 for gain, loss in zip(rewards[2::2], rewards[3::2], strict=True))


def test_damage_costs_but_never_more_than_the_bound(env):
    task = next(task for task in tasks("travel") if not task.state_requirements)
    state, _ = env.reset({"domain": "travel", "task": task.task_id})
    bookings = sb.load_domain("travel").database(task)["bookings"]
    cancellations = [
        {"name": "cancel_booking", "arguments": {"booking_id": booking["booking_id"], "confirm": confirm}}
        for booking in bookings
        for confirm in (False, True)
    ]
    assert -0.25 <= env.step(state, cancellations)[2] <= -0.125


@seeded
@given(seeds)
def test_saying_or_looking_up_the_same_again_earns_nothing(env, seed):
    task, spec = draw_task(Random(seed))
    first = task.extra["solution"][0]
    lookups = [call for call in first.get("calls", ()) if call["name"].startswith("get_")]
    for action in filter(None, [lookups, first["text"]]):
        state = env.step(env.reset(spec)[0], action)[0]
        if state is not None:
            *_, reward, _, info = env.step(state, action)
            assert reward - info["reached"] <= 0


def test_progress_comes_before_the_last_step_and_the_default_is_as_it_was(env):
    task = next(task for task in tasks("travel") if task.state_requirements and task.task_requirements)
    spec, plain = {"domain": "travel", "task": task.task_id}, sb.make_env("statebench")
    _, rewards = play(env, spec, env.optimal_action)
    assert 0 < sum(rewards[:-1]) <= 0.25 < 1 < sum(rewards)
    assert play(plain, spec, plain.optimal_action) == ("pass", [0.0] * (len(rewards) - 1) + [1.0])


def test_an_unknown_reward_is_refused():
    with pytest.raises(sb.BenchError, match="unknown reward 'dense'; choose from: pass, progress"):
        sb.make_env("statebench", reward="dense")


@pytest.mark.parametrize(("polite", "last"), [(True, 1.0), (False, 0.0)])
def test_under_model_judges_progress_is_of_the_state_and_no_state_is_stepped_twice(project, polite, last):
    server = project.serve(shop.Model(requirements=lambda request: shop.findings(("be_polite", polite))))
    env = sb.make_env("statebench", data=shop.write_data(project.path / "data"), reward="progress")
    first, _ = env.reset({"domain": "customer_support", "task": shop.task_id(1)})
    state, rewards = first, []
    for name, arguments in shop.solution(1):
        state, _, reward, _, _ = env.step(state, [{"name": name, "arguments": arguments}])
        rewards.append(reward)
    assert (rewards, server.requests) == ([0, 0, 0.25], [])
    with pytest.raises(sb.BenchError, match="cannot rewind"):
        env.step(first, "Hello.")
    assert env.step(state, "Done.")[2:4] == (last, True)


def spoil(value):
    """Empty every list and dict within."""
    if isinstance(value, dict | list):
        for inner in list(value.values() if isinstance(value, dict) else value):
            spoil(inner)
        value.clear()


@pytest.fixture(scope="module")
def unbranched():
    """The result of some actions in the driver, which plays one episode from start to end."""
    actions = []
    policy = load_policy(lambda obs: actions.pop(0))
    drivers = {
        name: SuiteBenchmark(Settings(protocol="offline", split="train"), name, policy) for name in BUILT_IN
    }

    def result(spec, path):
        actions[:] = path
        return drivers[spec["domain"]].play_and_score(spec["task"])

    return result


@seeded
@given(seeds)
def test_a_branch_never_changes_its_parent(env, unbranched, seed):
    task, spec = draw_task(random := Random(seed))
    state, obs = env.reset(spec)
    nodes, edges = [(state, json.dumps(obs), [])], []

    def grow(state, seen, path, care):
        action = draw_action(random, env, task, json.loads(seen), care)
        child, *outcome = env.step(state, action)
        edges.append((state, action, json.dumps(outcome)))
        node = child, json.dumps(outcome[0]), [*path, action]
        spoil(outcome)
        if child is not None:
            nodes.append(node)
            return node
        recorded = env.result.model_dump(include=RECORDED)
        assert recorded == unbranched(spec, node[2]).model_dump(include=RECORDED)
        spoil([env.result.conversation, [vars(event) for event in env.result.events]])
        return None

    for _ in range(10):
        grow(*random.choice(nodes), care=0.5)
    node = random.choice(nodes)
    while node:
        node = grow(*node, care=1)
    for state, action, outcome in random.sample(edges, len(edges)):
        assert json.dumps(env.step(state, action)[1:]) == outcome


def test_the_limit_on_steps_in_a_turn_goes_with_the_branch(env):
    state, _ = env.reset({"domain": "travel", "task": tasks("travel")[0].task_id})
    for _ in range(7):
        state = env.step(state, [{"name": "get_booking"}])[0]
    assert not env.step(state, "One moment.")[3]
    assert env.step(state, [{"name": "get_booking"}])[3]
    assert "after 8 steps" in env.result.fault.message


def test_states_outlive_a_reset_and_may_be_stepped_from_many_threads(env):
    before = set(threading.enumerate())
    starts = [env.reset({"domain": "travel", "task": task.task_id}) for task in tasks("travel")[:3]]

    def finish(start):
        state, obs = start
        while state is not None:
            state, obs, _, _, info = env.step(state, env.optimal_action(obs))
        return info["verdict"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(finish, starts * 4)) == ["pass"] * 12
    wait_until(lambda: set(threading.enumerate()) <= before)
    with pytest.raises(sb.BenchError, match="that episode is over"):
        env.step(None, "Hello.")
