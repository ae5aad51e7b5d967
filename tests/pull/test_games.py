from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pytest_statebench as sb

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("action", "pos"), [("left", -1), ("right", 1), ("stay", 0), ("up", 0), (None, 0), (["right"], 0)]
)
def test_reach_target_moves(action, pos):
    env = sb.make_env("reach_target")
    state, obs = env.reset({})
    assert obs == {"pos": 0, "target": 5, "remaining": 20}
    after = {"pos": pos, "target": 5, "remaining": 19}
    assert env.step(state, action)[1:] == (after, 0.0, False, {"reached": False})


@pytest.mark.parametrize(
    ("action", "changes"),
    [
        (10, {"last": 10, "hint": "higher", "low": 11}),
        (" 50 ", {"last": 50, "hint": "lower", "high": 49}),
        ("33", {"last": 33, "hint": "correct"}),
        *((junk, {"hint": "invalid"}) for junk in ("many", None, 33.5, True)),
    ],
)
def test_guess_number_hints(action, changes):
    env = sb.make_env("guess_number")
    state, obs = env.reset({})
    assert obs == {"low": 1, "high": 100, "last": None, "hint": "go", "remaining": 12}
    hit = changes["hint"] == "correct"
    assert env.step(state, action)[1:] == (obs | {"remaining": 11} | changes, hit, hit, {"reached": hit})


def solve(kind, spec):
    env = sb.make_env(kind)
    (state, obs), done, steps = env.reset(spec), False, 0
    while not done:
        action, before = env.optimal_action(obs), deepcopy(state)
        obs.clear()
        after, obs, _, done, info = env.step(state, action)
        assert state == before
        state, steps = after, steps + 1
    return info["reached"], steps


@quick
@given(st.integers(-30, 30), st.integers(-30, 30), st.integers(1, 40))
def test_the_reference_walks_straight_there(start, target, limit):
    distance = max(1, abs(target - start))
    spec = {"start": start, "target": target, "max_steps": limit}
    assert solve("reach_target", spec) == (distance <= limit, min(distance, limit))


@quick
@given(st.lists(st.integers(-2000, 2000), min_size=3, max_size=3).map(sorted))
def test_the_reference_bisects(numbers):
    low, secret, high = numbers
    reached, steps = solve("guess_number", {"low": low, "secret": secret, "high": high})
    assert reached
    assert steps <= (high - low + 1).bit_length()
