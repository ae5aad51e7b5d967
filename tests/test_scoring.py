"""The state check, the UX arithmetic, the interval and prices."""

import json
import random
import tarfile

import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_statebench import StateDiff
from pytest_statebench.records.transcript import EfficiencyMetrics
from pytest_statebench.records.usage import ModelCall
from pytest_statebench.results.aggregate import TaskTally, pass_rate_interval
from pytest_statebench.results.prices import UNTIERED_TOKENS, Prices
from pytest_statebench.scoring.requirements import Direct, Lookup, Matcher, Reference
from pytest_statebench.scoring.state import check_state
from pytest_statebench.scoring.ux import ux_keys

from support.shared import CONFORMANCE, needs_shared

START = {
    "carts": {"C": {"item_ids": ["L1", "L2"], "total": 30, "gift": None}},
    "cart_items": {"L1": {"product": "pen"}, "L2": {"product": "ink"}},
}
CUP = {"product": "cup", "quantity": 2}
WANTS_CUP = Matcher(
    entity_type="cart_items", match_fields={"product": "cup"}, expected_fields={"quantity": 2}
)
GIFT_IS_CUP = Reference(
    entity_type="carts",
    record_key="C",
    field="gift",
    expected_value_from_match=Lookup(entity_type="cart_items", match_fields={"product": "cup"}),
)


def wants(field, value):
    return Direct(entity_type="carts", record_key="C", field=field, expected_value=value)


def diff(lines=(), without=(), **cart):
    kept = {key: line for key, line in START["cart_items"].items() if key not in without}
    return StateDiff.compute(
        START, {"carts": {"C": START["carts"]["C"] | cart}, "cart_items": kept | dict(lines)}
    )


@pytest.mark.parametrize(
    ("requirements", "change", "as_state_bench", "strictly"),
    [
        ([], diff(), True, True),
        ([], diff({"L3": CUP}), False, False),
        ([wants("total", 30)], diff(), True, True),
        ([wants("total", 20)], diff(total=20), True, True),
        ([wants("total", 20)], diff(total=20.0), False, True),
        ([wants("total", 35.3)], diff(total=35.1 + 0.2), False, True),
        ([wants("total", [{"net": 35.3}])], diff(total=[{"net": 35.1 + 0.2}]), False, True),
        ([], diff(total=30.000000000000004), False, True),
        ([WANTS_CUP], diff({"L3": CUP | {"quantity": 2.0000000000000004}}), False, True),
        ([wants("total", 10**13)], diff(total=10**13 + 0.01), False, False),
        ([wants("total", 10**13)], diff(total=10**13 + 1), False, False),
        ([wants("total", 20)], diff(total=20.5), False, False),
        ([wants("total", 20)], diff(total="20"), False, False),
        ([wants("total", 1)], diff(total=True), False, False),
        ([wants("total", 20)], diff(total=20, gift="x"), False, False),
        ([wants("total", 20)], diff({"L3": CUP}, total=20), True, False),
        ([wants("total", 20)], diff(without=["L1"], total=20), True, False),
        ([wants("item_ids", ["L2"])], diff(without=["L1"], item_ids=["L2"]), True, True),
        ([WANTS_CUP], diff({"L3": CUP}, item_ids=["L1", "L2", "L3"]), False, False),
        ([WANTS_CUP], diff({"L3": CUP}, ["L1", "L2"], item_ids=["L3"]), True, True),
        ([WANTS_CUP], diff({"L3": CUP | {"quantity": 1}}), False, False),
        ([WANTS_CUP], diff({"L3": CUP, "L4": CUP}), False, False),
        ([WANTS_CUP, GIFT_IS_CUP], diff({"L7": CUP}, gift="L7"), True, True),
        ([WANTS_CUP, GIFT_IS_CUP], diff({"L7": CUP}, gift="L1"), False, False),
    ],
)
def test_state_verdicts(requirements, change, as_state_bench, strictly):
    lenient, strict = (check_state(requirements, START, change, strict=flag) for flag in (False, True))
    assert (lenient.met, strict.met) == (as_state_bench, strictly)
    assert (bool(lenient.problems), bool(strict.problems)) == (not as_state_bench, not strictly)
    if as_state_bench and not strictly:
        assert lenient.overlooked == strict.problems


def test_a_wrong_new_record_is_shown_beside_the_one_that_was_wanted():
    verdict = check_state([WANTS_CUP], START, diff({"L3": {"product": "mug"}}), strict=False)
    assert verdict.problems == [
        'cart_items: expected one record with {"product": "cup"}, found 0; the new L3 has {"product": "mug"}'
    ]


_VALUES = st.none() | st.integers() | st.text(max_size=3) | st.lists(st.integers(), max_size=2)
_ROWS = st.fixed_dictionaries({key: st.fixed_dictionaries({"x": _VALUES, "y": _VALUES}) for key in "ab"})


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(before=_ROWS, after=_ROWS)
def test_a_change_meets_exactly_the_requirements_that_describe_it(before, after):
    change = StateDiff.compute({"t": before}, {"t": after})
    asked = [
        Direct(entity_type="t", record_key=key, field=field, expected_value=value["new"])
        for key, fields in change.modified.get("t", {}).items()
        for field, value in fields.items()
    ]
    assert check_state(asked, {"t": before}, change, strict=True).met
    for n in range(len(asked)):
        assert not check_state(asked[:n] + asked[n + 1 :], {"t": before}, change, strict=True).met


@pytest.mark.parametrize(
    ("ratings", "counts", "score"),
    [
        ((5, 4, 3), (8, 12, 0, 0), 4.3),
        ((5, 4, 3), (9, 14, 1, 2), 4.1),
        ((5, 5, 5), (15, 99, 9, 9), 4.6),
        ((1, 1, 1), (1, 1, 1, 0), 1),
    ],
)
def test_the_ux_score(ratings, counts, score):
    assert ux_keys(*ratings, EfficiencyMetrics(*counts))["ux_score"] == score


@needs_shared
def test_counters_and_ux_arithmetic_match_state_benchs_files():
    with tarfile.open(CONFORMANCE / "metrics/outputs.tar.gz") as archive:
        files = [json.load(archive.extractfile(member)) for member in archive if member.isfile()]
    assert len(files) == 250
    for saved in files:
        counts = EfficiencyMetrics.count(saved["conversation"])
        ratings = (saved[f"ux_{name}"] for name in ("user_control", "user_effort", "response_density"))
        ours = counts.to_dict() | ux_keys(*ratings, counts)
        assert ours == {key: saved[key] for key in ours}


def test_repeating_deterministic_runs_does_not_narrow_the_interval():
    once, often = ([TaskTally(passed=runs * (n < 41), scored=runs) for n in range(50)] for runs in (1, 20))
    assert pass_rate_interval(once) == pass_rate_interval(often) == (0.692, 0.9023)


@pytest.mark.parametrize(("tasks", "a", "b"), [(50, 0.5, 0.5), (50, 4, 1), (150, 0.2, 0.1), (8, 1, 1)])
def test_the_interval_covers_the_true_rate(tasks, a, b):
    draw, covered = random.Random(7), 0
    for _ in range(400):
        rates = (draw.betavariate(a, b) for _ in range(tasks))
        low, high = pass_rate_interval(
            [TaskTally(passed=sum(draw.random() < rate for _ in range(5)), scored=5) for rate in rates]
        )
        covered += low <= a / (a + b) <= high
    assert covered / 400 >= 0.92


@pytest.mark.parametrize("model", ["gpt-5.4", "claude-sonnet-4-5", "gemini-2.5-pro"])
@pytest.mark.parametrize("input_tokens", [1234, UNTIERED_TOKENS - 1, 300_000])
def test_a_call_costs_what_genai_prices_says(model, input_tokens):
    call = ModelCall(model=model, input_tokens=input_tokens, cached_input_tokens=1000, output_tokens=77)
    usage = genai_prices.Usage(input_tokens=input_tokens, cache_read_tokens=1000, output_tokens=77)
    assert Prices().of_call(call) == pytest.approx(float(genai_prices.calc_price(usage, model).total_price))
