"""Each world against STATE-Bench's recorded tool results, diffs and verdicts."""

import pytest

import pytest_statebench as sb

from support.shared import OFFICIAL, needs_shared, recorded_cases

pytestmark = needs_shared


def mismatches(expected, found, path):
    if expected == "<any>":
        same = bool(found)
    elif expected == "<text>":
        same = isinstance(found, str) and bool(found)
    elif isinstance(expected, dict) and isinstance(found, dict) and expected.keys() == found.keys():
        return [line for key in expected for line in mismatches(expected[key], found[key], f"{path}.{key}")]
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return [
            line for n, item in enumerate(expected) for line in mismatches(item, found[n], f"{path}[{n}]")
        ]
    else:
        same = expected == found and isinstance(expected, bool) == isinstance(found, bool)
    return [] if same else [f"{path}: expected {expected!r}, found {found!r}"]


def replay(domain, case):
    task = domain.task(case["task_id"])
    env = domain.environment(task, now=case.get("now"))
    for n, call in enumerate(case["calls"]):
        result = env.call(call["name"], call["arguments"])
        yield from mismatches(call["result"], result, f"{case['id']} call {n} {call['name']}")
    yield from mismatches(case["state_diff"], env.diff().to_dict(), f"{case['id']} diff")
    yield from mismatches(bool(case["state_met"]), domain.check_state(task, env.diff()).met, case["id"])


@pytest.mark.parametrize(
    ("name", "count"), [("customer_support", 700), ("travel", 692), ("shopping_assistant", 681)]
)
def test_recorded_cases_match(name, count):
    domain, cases = sb.load_domain(name, data=OFFICIAL), recorded_cases(name)
    assert len(cases) == count
    assert [line for case in cases for line in replay(domain, case)] == []


def test_recorded_state_verdicts_match():
    cases = recorded_cases("scoring")
    domains = {name: sb.load_domain(name, data=OFFICIAL) for name in {case["domain"] for case in cases}}

    def verdict(case):
        domain = domains[case["domain"]]
        return domain.check_state(domain.task(case["task_id"]), sb.StateDiff(**case["state_diff"])).met

    assert len(cases) == 619
    assert [case["id"] for case in cases if verdict(case) != case["state_met"]] == []
