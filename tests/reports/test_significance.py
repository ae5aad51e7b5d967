import itertools
import random
import runpy
from statistics import NormalDist

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.significance import Pair, estimate, mean_change, p_of_drop, runs_to_tell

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
    assert -1 <= low <= mean_change(pairs) <= high <= 1
    assert (found.p_value < 0.05) == (not low <= 0 <= high)
    assert (mirrored.p_value, *mirrored.interval) == pytest.approx((found.p_value, -high, -low))


def test_p_for_these_tasks_is_what_trying_every_deal_gives():
    rng = random.Random(0)
    for _ in range(30):
        runs = [(rng.randint(1, 3), rng.randint(1, 4)) for _ in range(3)]
        pairs = [pair(rng.randint(0, a), a, rng.randint(0, b), b) for a, b in runs]
        deals = []
        for a, b in pairs:
            episodes = [n < a.passed + b.passed for n in range(a.scored + b.scored)]
            deals.append([sum(hand) for hand in itertools.combinations(episodes, b.scored)])
        totals = [sum(deal) for deal in itertools.product(*deals)]
        seen = sum(b.passed for _, b in pairs)
        assert p_of_drop(pairs) == pytest.approx(sum(total <= seen for total in totals) / len(totals))


def test_tasks_whose_verdicts_never_vary_do_not_drown_two_that_broke():
    steady = [pair(5, 5, 5, 5)] * 30 + [pair(0, 5, 0, 5)] * 18
    assert p_of_drop([pair(5, 5, 0, 5)] * 2 + steady) == pytest.approx(1 / 252**2)


def test_a_thousand_runs_of_each_task_agree_with_the_normal_law():
    spread = (150 * 1000**4 / (2000**2 * 1999)) ** 0.5
    expected = NormalDist(0, spread).cdf(-150 * 2 + 0.5)
    assert p_of_drop([pair(502, 1000, 498, 1000)] * 150) == pytest.approx(expected, rel=1e-3)


def test_the_runs_that_would_tell():
    broken = [pair(1, 1, 0, 1)] * 2
    # p is 1 / (runs + 1) ** 2 for more runs of one side, and 1 / comb(2 * runs, runs) ** 2 for both.
    assert [runs_to_tell(broken, 0.025, both=both) for both in (False, True)] == [6, 3]
    # However well the new rate is known, five passes in a row at 60% come once in thirteen.
    assert runs_to_tell([pair(1, 1, 3, 5)] * 5, 0.025, both=False) is None


def test_p_for_tasks_like_these_is_from_trying_every_swap_and_never_below_that_for_these():
    rng = random.Random(0)
    for _ in range(10):
        counts = [(rng.randint(2, 5), rng.randint(0, 4)) for _ in range(9)]
        pairs, changes = [pair(a, 5, b, 5) for a, b in counts], [b - a for a, b in counts]
        totals = [sum(signed) for signed in itertools.product(*((change, -change) for change in changes))]
        swapped = sum(abs(total) >= abs(sum(changes)) for total in totals) / len(totals)
        assert estimate(pairs).p_value == pytest.approx(min(1, max(swapped, 2 * p_of_drop(pairs))))


@pytest.mark.parametrize(("broken", "p_value"), [(0, 1), (1, 1), (5, 1 / 16), (6, 1 / 32)])
@pytest.mark.parametrize("runs", [(1, 1), (5, 5), (20, 5)])
def test_repeating_a_deterministic_agent_adds_no_evidence(broken, p_value, runs):
    a, b = runs
    found = estimate([pair(a, a, 0, b)] * broken + [pair(a, a, b, b)] * (50 - broken))
    assert found.p_value == pytest.approx(p_value)
    assert found.interval[1] - found.interval[0] > 0.1


def test_one_lucky_run_is_no_gain_over_five():
    assert estimate([pair(4, 5, 1, 1)] * 11 + [pair(5, 5, 1, 1)] * 39).p_value > 0.05


@pytest.mark.parametrize(
    ("design", "chance"),
    [
        ({}, None),
        ({"runs": (1, 1)}, 0.5),
        ({"runs": (5, 1)}, 0.95),
        ({"tasks": 15, "void": 0.1}, None),
        ({"tasks": 15, "domains": 3}, 0.5),
    ],
)
def test_an_agent_against_itself_raises_few_false_alarms(simulation, design, chance):
    agent = simulation["itself"](simulation["mixed"] if chance is None else lambda rng: chance)
    missed, _ = simulation["simulate"](simulation["Design"](**design), agent, 500)
    assert missed <= 0.025


def test_fifty_tasks_of_five_runs_find_a_drop_of_fifteen_points(simulation):
    design, worse = simulation["Design"](), simulation["all_slip"](0.15)
    assert simulation["simulate"](design, worse, 100)[0] >= 0.9
    assert simulation["coverage"](design, worse, -0.15, 100) >= 0.9
