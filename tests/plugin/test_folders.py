"""What a run or a command does to the results that were in its folder."""

import json
from functools import partial

import pytest

import pytest_statebench as sb

from support.own import FOLDER, OFFLINE, TASKS, few, write_solver
from support.shop import Model

SHOP = "outputs/customer_support"


@pytest.mark.parametrize("baseline", [FOLDER, f"{FOLDER}/metrics.json", "outputs", f"./outputs/../{FOLDER}/"])
def test_a_run_gated_on_its_own_folder_never_becomes_the_baseline(project, baseline):
    run = partial(project.pytest, **OFFLINE | few(12))
    write_solver(project)
    assert run().ret == 0
    write_solver(project, TASKS[:6])
    assert run(baseline=baseline).ret == 1
    result = run(baseline=baseline)
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["baseline *travel/baseline.json. To set a new one, run without the baseline *"]
    )
    assert run(baseline=baseline, resume=True).ret == 4
    assert run(baseline=baseline, output_dir="elsewhere").ret == 1


def test_small_drops_do_not_add_up_and_a_new_baseline_can_be_set(project):
    run = partial(project.pytest, **OFFLINE | few(16))
    write_solver(project)
    run()
    statuses = []
    for broken in (3, 6):
        write_solver(project, TASKS[:broken])
        statuses.append(run(baseline=FOLDER).ret)
    assert statuses == [0, 1]
    run()
    assert run(baseline=FOLDER).ret == 0
    write_solver(project, TASKS[:12])
    assert run(baseline=FOLDER).ret == 1


def test_a_gated_run_that_was_cut_short_resumes_against_the_same_baseline(project):
    run = partial(project.pytest, **OFFLINE | few(12))
    write_solver(project)
    run()
    write_solver(project, TASKS[:6])
    assert run("-x", baseline=FOLDER).ret == 10
    assert run(baseline=FOLDER, resume=True).ret == 1


def test_episodes_are_not_compared_with_themselves(project):
    write_solver(project)
    project.pytest(**OFFLINE | few(8))
    for joining in ({"resume": True, "num_runs": 2}, {"num_runs_idx_start": 2}):
        result = project.pytest(baseline=FOLDER, **OFFLINE | few(8) | joining)
        assert result.ret == 4
        assert "compared with themselves" in result.stderr.str()


def test_the_bench_command_carries_its_baseline_too(project):
    bench = ["bench", "travel", "--protocol=offline", f"--tasks={few(8)['tasks']}", "--output-dir=out"]
    assert project.statebench(*bench, "--agent=reference").ret == 0
    assert [project.statebench(*bench, "--agent=noop", "--baseline=out").ret for _ in "12"] == [1, 1]


@pytest.mark.parametrize("mode", [[], ["-n", "1"]])
def test_a_selection_that_leaves_the_whole_split_is_a_whole_run(project, bench, mode):
    project.write("pytest.ini", '[pytest]\naddopts = -k "not integration"')
    project.serve(Model())
    bench()
    project.serve(Model(lazy=[1, 2]))
    bench(*mode)
    assert project.metrics()["aggregate"]["pass_rate"] == 0
    assert not (project.path / SHOP / "partial").exists()


def test_a_hook_that_drops_tasks_makes_a_partial_run(project, bench):
    project.serve(Model())
    bench()
    project.write("conftest.py", "def pytest_collection_modifyitems(items): del items[0]")
    bench()
    assert (len(project.trajectories()), len(project.trajectories(f"{SHOP}/partial"))) == (2, 1)


def test_commands_say_when_a_partial_run_is_newer(project, bench):
    commands = [
        ["report", SHOP],
        ["report", "outputs"],
        ["compare", f"{SHOP}/metrics.json", SHOP],
        ["metrics", "--domain=customer_support"],
        ["verify", SHOP, "--data=data"],
        ["package", "--allow-unofficial", "--data=data"],
    ]

    def noted():
        return {
            "partial holds a newer run" in project.statebench(*command).stderr.str() for command in commands
        }

    project.serve(Model())
    bench()
    bench("-k", "1-cancel")
    assert noted() == {True}
    bench()
    assert noted() == {False}


@pytest.mark.parametrize("how", ["resume", "num_runs_idx_start", "metrics"])
def test_totals_that_cannot_be_rebuilt_go_to_the_history(project, bench, how):
    project.serve(Model(lazy=[1]))
    bench(output_dir="other")
    project.serve(Model())
    bench(output_dir="source")
    foreign = {
        "metrics.json": (project.path / "other/metrics.json").read_text("utf-8"),
        "per_task_metrics/1-cancel_order.json": json.dumps({"mine": 1}),
        "per_task_metrics/9-gone.json": json.dumps({"mine": 9}),
    }
    for name, text in foreign.items():
        project.write(f"target/{name}", text)
    if how == "metrics":
        assert project.statebench("metrics", "--results-dir=source", "--output-dir=target").ret == 0
    else:
        assert bench(output_dir="target", **{how: 2 if how != "resume" else True}).ret == 0
    [earlier] = (project.path / "target/.history").iterdir()
    assert {name: (earlier / name).read_text("utf-8") for name in foreign} == foreign


def test_totals_that_the_episodes_give_are_just_replaced(project, bench):
    project.serve(Model())
    bench()
    bench(resume=True, num_runs=2)
    assert project.statebench("metrics", "--results-dir", SHOP).ret == 0
    assert not (project.path / SHOP / ".history").exists()


def test_optimize_tunes_on_train_and_leaves_its_best_round(project):
    found = sb.optimize("travel", "noop", lambda best, history: None, rounds=1, protocol="offline")
    assert {row["task_id"] for row in found["result"]["per_task"]} == set(
        sb.load_domain("travel").task_ids("train")
    )

    rounds = iter(["reference", "noop"])
    sb.optimize("pull_starter", "noop", lambda best, history: next(rounds), rounds=2, output_dir="tuned")
    assert [saved["verdict"] for saved in project.trajectories("tuned")] == ["pass", "pass"]
    assert project.metrics("tuned")["aggregate"]["pass_rate"] == 1
    assert project.metrics("tuned/rounds/2")["aggregate"]["pass_rate"] == 0
