import json
import re
import shutil
from pathlib import Path

import pytest

from pytest_statebench.errors import BenchError
from pytest_statebench.files import write_json
from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.comparison import check_comparable, compare
from pytest_statebench.results.reading import read_metrics
from pytest_statebench.results.rows import Cost, Replayed

from support.saved import DOMAIN, MARKUP, edit

NAMES = [f"{number}-task" for number in range(1, 11)]


@pytest.fixture
def metrics(played):
    """`make(passes of each task)`: metrics of five runs, in which a task that passed None times was void."""
    saved = read_metrics(played.path)

    def make(*passes, ux=4.0, cost=0.05, **setup):
        tasks = {
            name: TaskTally(passed=n, scored=5)
            for name, n in zip(NAMES, passes, strict=False)
            if n is not None
        }
        provenance = {"setup": saved.provenance.setup.model_copy(update=setup), "last_run": 5}
        update = {
            "tasks": tasks,
            "num_runs": 5,
            "planned": 5 * len(passes),
            "aggregate": saved.aggregate.model_copy(
                update={"scored": 5 * len(tasks), "passed": sum(filter(None, passes))}
            ),
            "metrics": {"mean_ux_score": ux, "mean_cost_usd": cost},
            "provenance": saved.provenance.model_copy(update=provenance),
        }
        return saved.model_copy(update=update)

    return make


def compared(project, a, b):
    write_json(Path("a.json"), a.model_dump())
    write_json(Path("b.json"), b.model_dump())
    return project.statebench("compare", "a.json", "b.json")


def test_the_baseline_gate_fails_noop_and_passes_reference(project, tasks):
    options = {"domain": DOMAIN, "tasks": ",".join(task.task_id for task in tasks), "num_runs": 1}
    assert project.pytest(**options, agent_class="reference", output_dir="control").ret == 0
    shutil.copy("control/metrics.json", "committed.json")
    assert project.pytest(**options, agent_class="reference", baseline="control").ret == 0
    gated = project.pytest(**options, agent_class="noop", baseline="committed.json")
    assert gated.ret == 1
    gated.stdout.fnmatch_lines(["*a significant drop: pass@1 moved -100.0 points over 6 task*p = 0.015*"])
    project.statebench("compare", "control", "outputs").stdout.fnmatch_lines(
        ["on these tasks, a significant drop*", "on tasks like these, a significant drop*p = 0.031)"]
    )
    assert project.statebench("verify", "outputs").ret == 0


def test_what_compare_prints(project, metrics, snapshot):
    after = metrics(1, 2, 0, 3, 2, 0, 5, None, ux=3.5, cost=0.02, agent="Memory")
    run = compared(project, metrics(5, 5, 4, 4, 3, 1, 5, 5), after)
    assert run.ret == 0
    assert run.stdout.str() == snapshot


def test_a_gain_is_no_drop(metrics):
    gain = compare(metrics(*[0] * 8), metrics(*[5] * 8))
    assert not gain.significant_drop
    assert all("a significant gain" in answer for answer in gain.answers)


def test_two_broken_tasks_tell_about_these_tasks_and_not_about_others(metrics):
    here, elsewhere = compare(metrics(5, 5), metrics(0, 0)).answers
    assert here.startswith("on these tasks, a significant drop")
    assert elsewhere.startswith("on tasks like these, too few tasks to tell")


def test_more_runs_are_asked_of_the_baseline_when_it_has_too_few(metrics):
    assert compare(metrics(5, 5), metrics(4, 4)).on_these_tasks.endswith(
        "more runs of the new agent alone cannot tell, but 15 runs of both would"
    )


def test_a_drop_must_be_clearer_among_several_domains(metrics):
    before, after = metrics(5, 5, 5), metrics(1, 5, 5)  # p is 1 in 42.
    assert [compare(before, after, domains=n).significant_drop for n in (1, 2)] == [True, False]
    weak = metrics(4, 0, 0)
    check_comparable(weak, weak.provenance, NAMES[:3])
    with pytest.raises(BenchError, match="could never fail"):
        check_comparable(weak, weak.provenance, NAMES[:3], domains=2)


@pytest.mark.parametrize(("digest", "status"), [("a" * 64, 0), (None, 0), ("b" * 64, 4)])
def test_worlds_are_refused_only_when_known_to_differ(project, metrics, digest, status):
    a, b = metrics(5, world_digest="a" * 64), metrics(5, world_digest=digest)
    assert [compared(project, a, b).ret, compared(project, b, a).ret] == [status] * 2
    if status:
        with pytest.raises(BenchError, match=r"world's code \(a{12} against b{12}\)"):
            check_comparable(a, b.provenance, NAMES[:1])


@pytest.mark.parametrize(
    ("setup", "named"),
    [
        (
            {"domain": "travel", "lock_digest": "f" * 64},
            r"in domain \(customer_support against travel\)\W*(Use|$)",
        ),
        ({"protocol": "live"}, r"protocol \(offline against live\)"),
        ({"lock_digest": "f" * 64}, r"lock \(\w+ against ffffffffffff\)"),
        ({"simulator_model": "m"}, r"customer's model \(scripted against m\)"),
        ({"judge_model": "m"}, r"judges' model \(rules against m\)"),
        ({"overridden_fixtures": ("statebench_env",)}, r"fixtures \(none against statebench_env\)"),
        ({"retry_attempts": 3}, r"retry-attempts \(1 against 3\)"),
    ],
)
def test_different_conditions_are_refused_by_name(project, metrics, setup, named):
    baseline, other = metrics(*[5] * 8), metrics(*[5] * 8, **setup)
    with pytest.raises(BenchError, match=named):
        check_comparable(baseline, other.provenance, NAMES[:8])
    run = compared(project, baseline, other)
    assert run.ret == 4
    run.stderr.re_match_lines([f".*{named}"])


def test_another_agent_and_a_task_that_was_always_void_are_no_obstacle(metrics):
    other = metrics(agent="Other", agent_model="m", top_k=5, overridden_fixtures=("statebench_agent",))
    check_comparable(metrics(*[5] * 9, None), other.provenance, NAMES)


def test_the_models_that_answered_count_for_more_than_their_deployments(project, metrics):
    def served(deployment, model):
        return metrics(5, judge_model=deployment).model_copy(update={"models": {"judge": [model]}})

    assert compared(project, served("east", "gpt-5.4"), served("west", "gpt-5.4")).ret == 0
    assert compared(project, served("east", "gpt-5.4"), served("east", "gpt-4o")).ret == 4


@pytest.mark.parametrize(
    ("passes", "names", "message"),
    [
        ([5] * 8, NAMES[:7], r"tasks \(8 against 7; only the first has 8-task\)"),
        ([5] * 8, [*NAMES[:7], "9-new"], "only the second has 9-new"),
        ([None] * 10, NAMES, "nothing was scored"),
        ([5] * 8 + [None] * 2, NAMES, "scored only 8 of 10 tasks"),
        ([1] * 5 + [0] * 5, NAMES, "could never fail: the baseline passes 5 episode"),
    ],
)
def test_a_baseline_that_cannot_serve_is_refused(metrics, passes, names, message):
    baseline = metrics(*passes)
    with pytest.raises(BenchError, match=message):
        check_comparable(baseline, baseline.provenance, names)


def test_trajectories_outrank_a_stale_metrics_file(project, results, played):
    edit(
        results.file(results.slots()[0]),
        lambda result: result.update(task_completion_pass=None, verdict="void"),
    )
    project.statebench("compare", played.path, results.path).stdout.fnmatch_lines(
        ["scored * 5 of 6 * 4 of 6"]
    )


def test_a_folder_without_results_is_refused(project, results):
    Path("empty").mkdir()
    project.statebench("compare", "empty", results.path).stderr.fnmatch_lines(
        ["ERROR: empty holds no results*"]
    )
    project.statebench("compare", "absent", results.path).stderr.fnmatch_lines(
        ["ERROR: absent is not a folder*"]
    )


def several(project, *options, **runs):
    """Each run is a list of metrics, one for each domain."""
    for name, domains in runs.items():
        for domain, one in zip((DOMAIN, "travel"), domains, strict=False):
            write_json(Path(name, domain, "metrics.json"), one.model_dump() | {"domain": domain})
    return project.statebench("compare", *runs, *options)


@pytest.mark.parametrize("form", [(), ("--markdown",), ("--json",)], ids=["text", "markdown", "json"])
def test_several_runs_give_one_table(project, metrics, snapshot, form):
    replayed = {"replayed": {"agent": Replayed(calls=90, first_cost=Cost(usd=0.8, known=40))}}
    run = several(
        project,
        *form,
        base=[metrics(5, 5, 4, 4, 3, 1, 5, 5), metrics(3, 3, 3, 3, cost=0.02)],
        cheap=[metrics(1, 2, 0, 3, 2, 0, 5, None, cost=0.01, agent="A|B"), metrics(3, 3, 3, 2, cost=None)],
        wise=[metrics(*[5] * 8, ux=4.6).model_copy(update=replayed), metrics(5, 5, 4, 4, cost=0.08)],
    )
    assert run.ret == 0
    assert run.stdout.str() == snapshot


def test_each_further_run_makes_a_difference_harder_to_claim(project, metrics):
    before, after = [metrics(5, 5, 5)], [metrics(1, 5, 5)]  # One-sided, p is 1 in 42.
    two, three = (
        json.loads(several(project, "--json", a=before, b=after, **more).stdout.str())["rows"][1][
            "difference"
        ]
        for more in ({}, {"c": before})
    )
    assert (two["finding"], two["p_on_these_tasks"]) == ("drop", pytest.approx(2 / 42))
    assert (three["finding"], three["p_on_these_tasks"]) == ("too few runs", pytest.approx(4 / 42))


def test_episodes_of_unknown_cost_do_not_make_a_run_look_cheap(project, metrics):
    half_priced = metrics(5, 5, cost=0.01).model_copy(
        update={"cost": {"agent": Cost(usd=0.1, known=5, unknown=5)}}
    )
    run = several(project, "--json", a=[metrics(5, 5, cost=0.02)], b=[half_priced])
    assert [row["cost_usd"] for row in json.loads(run.stdout.str())["rows"]] == pytest.approx([0.02, 0.02])


def test_two_runs_of_several_domains_are_also_pooled(project, metrics):
    run = several(project, a=[metrics(5, 5), metrics(5, 5)], b=[metrics(5, 5), metrics(0, 0)])
    run.stdout.fnmatch_lines(
        [f"{DOMAIN}: b against*", "travel: b against*", "pooled * b * 50.0% *-50.0 *drop, p*"]
    )


def test_a_run_that_does_not_belong_in_the_table_is_named(project, metrics):
    run = several(project, a=[metrics(5)], b=[metrics(5)], c=[metrics(5, protocol="live")])
    assert run.ret == 4
    run.stderr.fnmatch_lines(["ERROR: c against a: *differ in protocol*"])
    run = several(project, d=[metrics(5)], e=[metrics(5)], f=[metrics(5), metrics(5)])
    run.stderr.fnmatch_lines(["ERROR: f has a run of travel, but d has none*"])


def test_the_time_of_an_episode_comes_from_the_scored_trajectories(project, results):
    for slot in results.slots():
        edit(
            results.file(slot), lambda one: one.update(duration_seconds=3 if one["verdict"] != "void" else 99)
        )
    run = project.statebench("compare", results.path / "metrics.json", results.path, "--json")
    assert [row["seconds"] for row in json.loads(run.stdout.str())["rows"]] == [None, 3]


def test_the_report_of_several_runs_plots_pass_rate_against_cost(project, results):
    saved = read_metrics(results.path)
    passing = {name: TaskTally(passed=2, scored=2) for name in saved.tasks}
    for name, cost, update in (("good", 0.02, {"tasks": passing}), ("dear", 0.04, {})):
        setup = saved.provenance.setup.model_copy(update={"agent": MARKUP})
        update |= {"provenance": saved.provenance.model_copy(update={"setup": setup})}
        changed = saved.model_copy(update=update | {"metrics": {"mean_cost_usd": cost}})
        write_json(Path(f"{name}.json"), changed.model_dump())
    run = project.statebench("report", results.path, "good.json", "dear.json", "--markdown")
    run.stdout.fnmatch_lines(["| good.json | 100.0%*", "| outputs*", "| dear.json | 60.0%*"])
    page = (results.path / "report.html").read_text("utf-8")
    points = re.findall(r'class="point(.*?)">\s*<title>(.*?)</title>\s*<circle cx="(.*?)" cy="(.*?)"', page)
    assert points == [(" unbeaten", "good.json", "326.0", "20.0"), ("", "dear.json", "596.0", "124.0")]
    assert f"cost is unknown: {results.path}" in page
    assert "<img" not in page
