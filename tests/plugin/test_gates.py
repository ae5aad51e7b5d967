"""The baseline gate and pass^N, from the outside."""

import json
from pathlib import Path

import pytest

from support.saved import DOMAIN, edit, writing_tasks

AGENT = """
import json
from pathlib import Path

import pytest

import pytest_statebench as sb

from support.saved import Scripted


@pytest.fixture
def statebench_agent(statebench_task, request):
    run = int(request.node.name.rpartition("run")[2].rstrip("]"))
    verdict = json.loads(Path("verdicts.json").read_text())[statebench_task.task_id][run - 1]

    def instead(conversation):
        if verdict != "P":
            raise RuntimeError("broken") if verdict == "F" else sb.InfrastructureError("down")

    return Scripted(statebench_task, instead)
"""


@pytest.fixture(scope="module")
def task_ids():
    return [task.task_id for task in writing_tasks(10)]


@pytest.fixture
def play(project, task_ids):
    """`play("PF", "PV")` runs two tasks twice: each letter makes an episode pass, fail or void."""
    project.write("conftest.py", AGENT)

    def run(*verdicts, args=(), **options):
        by_task = dict(zip(task_ids, verdicts, strict=False))
        project.write("verdicts.json", json.dumps(by_task))
        chosen = {"domain": DOMAIN, "tasks": ",".join(by_task), "num_runs": len(verdicts[0])}
        return project.pytest("--tb=no", *args, **chosen, protocol="offline", **options)

    return run


@pytest.fixture
def gate(play):
    """Plays a baseline and then a run that is held against it."""

    def run(before, after, **options):
        play(*before, output_dir="base")
        return play(*after, baseline="base", **options)

    return run


def test_a_baseline_that_was_cut_short_is_refused_before_anything_is_played(project, play):
    assert play(*"PPPPPPPFPP", args=["-x"], output_dir="base").ret == 10
    result = play(*"P" * 7, *"FFF", baseline="base")
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*the baseline scored only 8 of 10 tasks*nine tenths*"])
    assert project.trajectories() == []


def test_nine_tenths_of_the_tasks_must_be_scored_on_both_sides_at_once(gate, play):
    result = gate("V" + "P" * 9, "P" * 9 + "V", max_void=0.2)
    assert result.ret == 10
    result.stdout.fnmatch_lines(
        ["inconclusive: only 8 of 10 tasks were scored both here and in the baseline*"]
    )
    assert play(*"V" + "P" * 9, baseline="base", max_void=0.2).ret == 0


def test_a_collapse_misses_the_gate_though_one_of_six_tasks_held(project, gate):
    result = gate(["PPPPP"] * 6, ["PPPPP", *["FFFFF"] * 5])
    assert result.ret == 1
    result.stdout.fnmatch_lines(["gate missed: *a significant drop: pass@1 moved -83.3 points*"])

    answers = ["*on these tasks, a significant drop: *", "*on tasks like these, no significant difference: *"]
    folder = f"outputs/{DOMAIN}"
    project.statebench("compare", "base", folder).stdout.fnmatch_lines(answers)
    project.statebench("report", folder, "base", "--markdown").stdout.fnmatch_lines(answers)
    pytest.LineMatcher(Path(folder, "report.html").read_text("utf-8").splitlines()).fnmatch_lines(answers)
    command = ("metrics", "--results-dir", folder, "--compare", "base", "--ignore-missing-runs")
    project.statebench(*command).stdout.fnmatch_lines(answers)


def test_a_void_task_does_not_excuse_failing_all_the_others(gate):
    assert gate(["PPPPP"] * 6, ["VVVVV", *["FFFFF"] * 5], max_void=0.2).ret == 10


def test_voids_that_could_hide_a_drop_are_not_green(gate, play):
    result = gate(["PPP"] * 6, [*["PVV"] * 3, *["PPP"] * 3], max_void=0.5)
    assert result.ret == 10
    result.stdout.fnmatch_lines(["inconclusive: 6 void episode(s) could hide a drop*-33.3 points*resume*"])
    assert play("PPV", *["PPP"] * 5, baseline="base", max_void=0.5).ret == 0


def test_a_drop_of_twenty_points_is_never_green_and_the_advice_is_good(gate, play):
    result = gate("P" * 10, "FF" + "P" * 8)
    assert result.ret == 10
    result.stdout.fnmatch_lines(
        ["inconclusive: *too few runs to tell*-20.0 points*6 runs of the new agent would tell, or 3 of both"]
    )
    assert gate(["PPP"] * 10, ["FFF"] * 2 + ["PPP"] * 8).ret == 1


def test_a_run_with_fewer_episodes_than_the_gate_needs_is_not_green(play):
    play("PPP", output_dir="base")
    assert play("PPPPP", baseline="base").ret == 0
    result = play("PPPPP", args=["-k", "run5"], baseline="base")
    assert result.ret == 10
    result.stdout.fnmatch_lines(["inconclusive: *the baseline gate could not fail*"])


def test_the_domains_of_one_command_share_its_false_alarms(project):
    options = {"domain": f"travel,{DOMAIN}", "agent_class": "reference", "num_runs": 1}
    args = ("-k", " or ".join(f"{number:03}-" for number in range(1, 31)))
    project.pytest(*args, **options, output_dir="base")
    result = project.pytest(*args, **options, baseline="base")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["gate met: *significant below 0.013)"] * 2)


def test_a_failed_run_counts_against_pass_n_though_another_was_void(project, play):
    result = play(*["FFFFV"] * 3, *["PPPPP"] * 3, max_void=0.2)
    result.stdout.fnmatch_lines(["pass^5   50.0%"])
    metrics = project.metrics()
    assert (metrics["pass_all_runs"], metrics["metrics"]["task_completion_pass^5"]) == (0.5, 1)
    project.statebench("compare", "outputs", "outputs").stdout.fnmatch_lines(["pass^5 * 50.0% * 50.0% *"])
    project.statebench("report", "outputs", "--markdown").stdout.fnmatch_lines(["| pass^5 | **50.0%** |*"])


def test_metrics_without_our_pass_n_still_serve_but_a_wrong_one_is_found(project, play):
    play(*["PP"] * 3, "PF", output_dir="base")
    edit(Path("base/metrics.json"), lambda metrics: metrics.pop("pass_all_runs"))
    assert project.statebench("verify", "base").ret == 0
    assert play(*["PP"] * 4, baseline="base/metrics.json").ret == 0
    edit(Path("base/metrics.json"), lambda metrics: metrics.update(pass_all_runs=1.0))
    project.statebench("verify", "base").stdout.fnmatch_lines(["*pass_all_runs is 1.0, but should be 0.75"])
