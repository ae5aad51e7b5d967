"""Checks in a run, and in the commands that read one."""

import sys
from functools import partial

import pytest

import pytest_statebench as sb

from support.page import unpacked
from support.saved import edit
from support.shop import Model, write_data

FOLDER = "outputs/travel"
TASKS = sb.load_domain("travel").task_ids("test")[:2]
RULES = f"""
import os

def not_the_first(result):
    assert result.task_id != {TASKS[0]!r}

def position(result):
    return {TASKS!r}.index(result.task_id) * 3

def fragile(result):
    if os.path.exists("broken") and result.task_id == {TASKS[0]!r}:
        raise KeyError("oops")
"""
BOTH = "rules:not_the_first,rules:position"


@pytest.fixture
def bench(project):
    project.write("rules.py", RULES)
    return partial(project.pytest, domain="travel", tasks=",".join(TASKS), num_runs=1, agent="reference")


@pytest.fixture
def score(project):
    return partial(project.statebench, "score", "--results-dir", FOLDER)


def verdicts(project):
    return [one["verdict"] for one in project.trajectories(FOLDER)]


def rewrite(project, old, new):
    project.write("rules.py", RULES.replace(old, new))
    sys.modules.pop("rules", None)


@pytest.mark.parametrize("mode", [[], ["--statebench-num-workers=2"], ["-n", "1"]])
def test_checks_fail_episodes_and_are_averaged(project, bench, mode):
    result = bench(*mode, checks=BOTH, min_pass_rate=1)
    assert (result.ret, verdicts(project)) == (1, ["fail", "pass"])
    result.stdout.fnmatch_lines(
        [
            "the check not_the_first failed",
            "check: not_the_first: assert result.task_id != *",
            f"*where result.task_id = '{TASKS[0]}'",
            "*check    not_the_first: failed 1 of 2",
            "*check    position: failed 0 of 2, mean 1.5 over 2",
        ]
    )
    metrics = project.metrics(FOLDER)
    assert metrics["scores"] == {"position": 1.5}
    assert metrics["checks"]["not_the_first"] == {"ran": 2, "failed": 1, "scored": 0}
    assert "the run has checks of its own: not_the_first, position" in metrics["unofficial_reasons"]


def test_the_report_has_the_cause_and_the_score(project, bench):
    bench(checks=BOTH)
    assert project.statebench("report", FOLDER).ret == 0
    page = unpacked(project.path / FOLDER / "report.html")
    for text in (
        "Check failed: not_the_first",
        '<dt>position</dt><dd class="value">1.5',
        "Check position",
    ):
        assert text in page


def test_a_check_gets_the_same_in_run_bench_as_in_play(project):
    seen = []

    def watches(result):
        seen.append(result)
        return 2

    [row] = sb.run_bench("travel", "noop", control_mode="push", tasks=TASKS[:1], checks=[watches])["per_task"]
    sb.play("noop", "travel", TASKS[0], checks=[watches])
    assert seen[0] == seen[1]
    assert (type(seen[0]), seen[0].verdict) == (sb.PlayResult, "fail")
    assert (row["result"]["components"]["scores.watches"], row["result"]["pass_fail"]["checks.watches"]) == (
        2,
        True,
    )


def test_a_pull_suite_applies_checks_or_refuses_them(project):
    suite = {
        "name": "one",
        "tasks": [{"id": "a", "env": {"kind": "statebench", "spec": {"domain": "travel", "task": TASKS[0]}}}],
    }
    assert sb.run_bench(suite, "reference", checks=[lambda result: False])["per_task"][0]["verdict"] == "fail"
    with pytest.raises(sb.BenchError, match="checks are for conversations"):
        sb.run_bench("pull_starter", "reference", checks=[lambda result: False])


def test_a_worlds_checks_apply_to_its_runs_and_are_verified(project, bench):
    project.write(
        "strict.py",
        """
        import dataclasses, rules, pytest_statebench as sb
        WORLD = dataclasses.replace(sb.load_domain("travel").world, checks=[rules.not_the_first])
        """,
    )
    bench(domain="strict:WORLD")
    assert verdicts(project) == ["fail", "pass"]
    result = project.statebench("verify", FOLDER, "--domain", "strict:WORLD")
    assert (result.ret, "own checks" in result.stdout.str()) == (0, False)


def test_a_check_that_raises_is_void_and_a_resume_only_checks_again(project, bench):
    broken = project.write("broken", "")
    result = bench(checks="rules:fragile")
    assert (result.ret, verdicts(project)) == (10, ["void", "pass"])
    result.stdout.fnmatch_lines(["void *: the check fragile gave no verdict: KeyError: 'oops'"])
    assert project.statebench("verify", FOLDER).ret == 0
    broken.unlink()
    result = bench(checks="rules:fragile", resume=True)
    assert (result.ret, verdicts(project)) == (0, ["pass", "pass"])
    assert "kept 1, played 0, only judged 1" in result.stdout.str()


def test_other_or_edited_checks_are_another_set_up(project, bench):
    bench(checks="rules:position", output_dir="before")
    bench(output_dir="unchecked")
    assert "differ in checks (position" in project.statebench("compare", "before", "unchecked").stderr.str()
    assert "checks: position" in bench(output_dir="before", resume=True).stderr.str()
    assert "differ in checks" in bench(baseline="before").stderr.str()
    rewrite(project, "oops", "another function's text")
    bench(checks="rules:position")
    project.statebench("compare", "before", FOLDER).stdout.fnmatch_lines(["position * 1.5 * 1.5 * +0"])
    rewrite(project, "* 3", "* 30")
    assert bench(checks="rules:position", resume=True).ret == 4


def test_score_adds_keeps_and_drops_checks(project, bench, score):
    bench(checks=BOTH, output_dir="fresh")
    bench(checks="rules:position")
    assert (score("--checks", "rules:not_the_first").ret, verdicts(project)) == (0, ["fail", "pass"])
    assert project.statebench("compare", "fresh", FOLDER).ret == 0
    result = score()
    assert (result.ret, verdicts(project)) == (0, ["fail", "pass"])
    assert "keep their saved findings: not_the_first, position" in result.stdout.str()
    assert project.statebench("verify", FOLDER, "--checks", BOTH).ret == 0
    assert (score("--only-checks", "--drop-checks", "not_the_first").ret, verdicts(project)) == (
        0,
        ["pass"] * 2,
    )
    assert list(project.metrics(FOLDER)["provenance"]["setup"]["checks"]) == ["position"]
    for wrong in (["--only-checks"], ["--drop-checks", "other"], ["--no-score", "--checks", BOTH]):
        assert score(*wrong).ret == 4


def test_score_passes_nothing_that_a_check_of_the_run_has_not_seen(project, bench, score):
    bench(checks=BOTH, no_score=True)
    assert score().ret == 4
    assert (score("--checks", BOTH).ret, verdicts(project)) == (0, ["fail", "pass"])
    project.write("broken", "")
    bench(checks="rules:fragile")
    assert (score().ret, verdicts(project)) == (10, ["void", "pass"])


def test_a_check_that_raises_in_score_costs_no_verdict(project, bench, score):
    bench()
    broken = project.write("broken", "")
    assert (score("--checks", "rules:fragile").ret, verdicts(project)) == (10, ["pass", "pass"])
    broken.unlink()
    assert score("--checks", "rules:fragile", "--resume").ret == 0
    assert project.metrics(FOLDER)["checks"]["fragile"]["ran"] == 2


def test_only_checks_pays_no_judge_and_leaves_the_judges_verdicts(project, bench):
    write_data(project.path / "data")
    server = project.serve(Model())
    project.pytest(domain="customer_support", data="data", num_runs=1)
    before, asked = project.trajectories(), len(server.requests)
    command = [
        "score",
        "--results-dir",
        "outputs/customer_support",
        "--only-checks",
        "--checks",
        "rules:fragile",
    ]
    assert (project.statebench(*command).ret, len(server.requests)) == (0, asked)
    for old, new in zip(before, project.trajectories(), strict=True):
        assert {key for key in new if old.get(key) != new[key]} == {"own_checks", "provenance"}


@pytest.mark.parametrize(
    ("change", "args", "words"),
    [
        (lambda found: found.pop("position"), [], "own_checks is"),
        (lambda found: found["not_the_first"].update(passed=True), [], "verdict is"),
        (lambda found: found["position"].update(score=9), [], "scores.position"),
        (lambda found: found["position"].update(score=9), ["--checks", BOTH], "own_checks.position.score"),
    ],
)
def test_verify_finds_edited_findings(project, bench, change, args, words):
    bench(checks=BOTH)
    assert (
        "not checked: the findings of the run's own checks"
        in project.statebench("verify", FOLDER).stdout.str()
    )
    edit(project.path / FOLDER / f"run1/{TASKS[0]}.json", lambda document: change(document["own_checks"]))
    result = project.statebench("verify", FOLDER, *args)
    assert (result.ret, words in result.stdout.str()) == (1, True)
