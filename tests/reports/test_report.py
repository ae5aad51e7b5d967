import re
import shutil
from pathlib import Path

import pytest

from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.result import Result
from pytest_statebench.reports.state_lines import state_lines, writer_of
from pytest_statebench.scoring.requirements import Matcher, Reference
from pytest_statebench.scoring.state import check_state

from support.page import unpacked
from support.saved import edit, play


def test_the_markdown_summary(project, results, tasks, snapshot):
    play(Path("control"), tasks[:3], runs=2)
    run = project.statebench("report", results.path, "control", "--markdown")
    assert run.stderr.str() == f"wrote {results.path / 'report.html'}"
    # The bundled tasks' own words change whenever they are generated afresh.
    text = re.sub(r"lock \w+", "lock LOCK", run.stdout.str()).replace(tasks[1].task_id, "TASK")
    lines = [line for line in text.splitlines() if not line.startswith(("| Wrong final", "| Conduct"))]
    assert "\n".join(lines) == snapshot


def test_the_report_needs_no_data_and_does_not_say_where_it_was(project, results):
    for file in [*map(results.file, results.slots()), results.path / "metrics.json"]:
        edit(file, lambda document: document["provenance"].update(data="/home/someone/my-tasks"))
    assert project.statebench("report", results.path).ret == 0
    page = unpacked(results.path / "report.html")
    assert "data my-tasks" in page
    assert "someone" not in page


def test_several_domains_share_one_page_and_each_meets_its_own_baseline(project, results):
    project.pytest("-k", "run1", "--maxfail=1", domain="travel", agent_class="noop", num_runs=1)
    shutil.copytree("outputs", "before")
    summary = project.statebench("report", "outputs", "before", "--markdown").stdout
    summary.fnmatch_lines(
        ["### customer_support*", "*moved +0.0*over 3 task*", "### travel*", "*over 1 task*"]
    )
    assert Path("outputs/report.html").read_text("utf-8").count('<section class="domain"') == 2


@pytest.mark.parametrize("strict", [True, False])
def test_a_field_that_awaits_a_required_record_is_not_said_to_have_had_to_stay(strict):
    line = {"entity_type": "cart_items", "match_fields": {"gift_wrap": True}}
    on_cart = {"entity_type": "carts", "record_key": "C"}
    requirements = [
        Matcher(**line, expected_fields={}),
        Reference(**on_cart, field="last", expected_value_from_match=line),
    ]
    start = {"carts": {"C": {"item_ids": [], "last": None, "note": ""}}, "cart_items": {}}
    end = {
        "carts": {"C": {"item_ids": ["I"], "last": "I", "note": "x"}},
        "cart_items": {"I": {"gift_wrap": False}},
    }
    state = check_state(requirements, start, StateDiff.compute(start, end), strict=strict)
    assert not state.met
    assert [*state.problems, *state.overlooked][2:] == [
        'carts[C].item_ids: expected it to name the required record, found ["I"]',
        'carts[C].last: expected it to name the required record, found "I"',
        'carts[C].note: expected it to stay "", found "x"',
        "cart_items[I]: created, but it is not the one record required",
    ]


def test_a_near_miss_is_the_new_record_that_no_other_requirement_accounts_for():
    requirements = [
        {"entity_type": "lines", "match_fields": {"product": name}, "expected_fields": {}} for name in "ab"
    ]
    diff = StateDiff(created={"lines": {"L1": {"product": "a"}, "L2": {"product": "c"}}})
    state = check_state([Matcher(**one) for one in requirements], {}, diff, strict=True)
    result = Result(
        task_id="t",
        state_diff=diff,
        state_requirements_gt=requirements,
        state_requirements_details=state.details,
    )
    wrong, met = state_lines(result)
    assert (wrong.actual, met.mistake) == ('none: the new L2 has {"product": "c"}', "")
    writes = [
        {"arguments": {"product": name}, "result": {"id": key}} for name, key in (("c", "L2"), ("a", "L1"))
    ]
    assert writer_of(wrong.change, writes) == writes[0]
