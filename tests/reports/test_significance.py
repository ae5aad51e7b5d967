import itertools
import random
import runpy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.significance import Pair, estimate

from support.shared import CHECKOUT


def pair(a, runs_a, b, runs_b):
    return Pair(TaskTally(passed=a, scored=runs_a), TaskTally(passed=b, scored=runs_b))


tallies = st.integers(1, 7).flatmap(
    lambda runs: st.builds(TaskTally, passed=st.integers(0, runs), scored=st.just(runs))
)
# Repeated tasks are what deterministic agents give, and where an approximate interval goes wrong.
runs_of_tasks = st.lists(
    st.tuples(st.builds(Pair, tallies, tallies), st.integers(1, 8)), min_size=1, max_size=4
)


@pytest.fixture(scope="module")
def simulation():
    return runpy.run_path(str(CHECKOUT / "benchmarks/comparison_power.py"))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(runs_of_tasks)
def test_the_interval_and_p_agree_and_swapping_the_agents_mirrors_them(groups):
    pairs = [one for one, times in groups for _ in range(times)]
    found, mirrored = estimate(pairs), estimate([Pair(b, a) for a, b in pairs])
    low, high = found.interval
    assert -1 <= low <= found.difference <= high <= 1
    assert (found.p_value < 0.05) == (not low <= 0 <= high)
    assert (mirrored.p_value, *mirrored.interval) == pytest.approx((found.p_value, -high, -low))


def test_p_is_what_trying_every_swap_gives():
    rng = random.Random(0)
    for _ in range(10):
        counts = [(rng.randint(2, 5), rng.randint(0, 4)) for _ in range(9)]
        changes = [b - a for a, b in counts]
        totals = [sum(signed) for signed in itertools.product(*((change, -change) for change in changes))]
        expected = sum(abs(total) >= abs(sum(changes)) for total in totals) / len(totals)
        assert estimate([pair(a, 5, b, 5) for a, b in counts]).p_value == pytest.approx(expected)


@pytest.mark.parametrize(("broken", "p_value"), [(0, 1), (1, 1), (5, 1 / 16), (6, 1 / 32)])
@pytest.mark.parametrize("runs", [(1, 1), (5, 5), (20, 5)])
def test_repeating_a_deterministic_agent_adds_no_evidence(broken, p_value, runs):
    a, b = runs
    found = estimate([pair(a, a, 0, b)] * broken + [pair(a, a, b, b)] * (50 - broken))
    assert (found.difference, found.p_value) == pytest.approx((-broken / 50, p_value))
    assert found.interval[1] - found.interval[0] > 0.1


def test_one_lucky_run_is_no_gain_over_five():
    assert estimate([pair(4, 5, 1, 1)] * 11 + [pair(5, 5, 1, 1)] * 39).p_value > 0.05


@pytest.mark.parametrize(
    ("design", "chance", "trials"),
    [
        ({}, None, 500),
        ({"runs": (1, 1)}, 0.5, 300),
        ({"runs": (5, 1)}, 0.95, 200),
        ({"tasks": 15, "void": 0.1}, None, 200),
    ],
)
def test_an_agent_against_itself_raises_few_false_alarms(simulation, design, chance, trials):
    agent = simulation["itself"](simulation["mixed"] if chance is None else lambda rng: chance)
    alarms, _, _ = simulation["simulate"](simulation["Design"](**design), agent, 0, trials)
    assert alarms <= 0.05


def test_fifty_tasks_of_five_runs_find_a_drop_of_fifteen_points(simulation):
    _, found, covered = simulation["simulate"](
        simulation["Design"](), simulation["all_slip"](0.15), -0.15, 100
    )
    assert found >= 0.9
    assert covered >= 0.9
