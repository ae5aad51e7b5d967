"""A baseline outlives edits to the tasks, and no edit makes a measured drop go away."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path
from random import Random

import pytest

from pytest_statebench.results.pairing import TaskChanges

from support import desk
from support.desk import HOME, lock, write_task
from support.saved import edit

NAMES = [f"t{number}" for number in range(10)]
AGENT = """
    import os
    import pytest_statebench as sb

    class Clerk(sb.BaseAgent):
        def generate_next_turn(self, *, system_prompt, conversation, tools):
            asker = conversation[0]["content"].split()[3].rstrip(".")
            if asker in os.environ.get("DOWN_FOR", "").split():
                raise sb.InfrastructureError("down")
            if len(conversation) > 1 or asker in os.environ.get("BROKEN_FOR", "").split():
                return {"text": "There."}
            return {"tool_calls": [{"name": "renew", "arguments": {"loan_id": "L-1"}}]}
"""


@pytest.fixture(scope="module")
def baselines():
    return {}


@pytest.fixture
def start(project, baselines, tmp_path_factory):
    """Ten tasks, and in ./base a run that passed them all."""

    def start(runs=1):
        if runs in baselines:
            shutil.copytree(baselines[runs], project.path, dirs_exist_ok=True)
        else:
            project.write("desk.py", desk.WORLD)
            project.write("agents/clerk.py", AGENT)
            for name in NAMES:
                write_task(project, name)
            lock(project)
            assert desk.run(project, agent_class="Clerk", num_runs=runs, output_dir="base").ret == 0
            baselines[runs] = shutil.copytree(project.path, tmp_path_factory.mktemp("desk") / "project")
        return partial(desk.run, project, agent_class="Clerk", num_runs=runs, baseline="base")

    return start


def remove(*names):
    for name in names:
        (HOME / f"tasks/{name}.json").unlink()


def rename(project, old, new):
    remove(old)
    write_task(project, new, opening_message=desk.task(old)["opening_message"])


def test_the_gate_compare_and_the_report_pair_what_is_unchanged_and_name_the_rest(project, start):
    gate = start()
    write_task(project, "t0", task_summary="Reworded.")
    rename(project, "t1", "one")
    for name in "abc":
        write_task(project, name)
    lock(project)
    named = "only the unchanged ones are paired: added a, b, c; edited t0; renamed t1 to one"
    result = gate()
    assert result.ret == 0
    result.stdout.fnmatch_lines([f"gate met: *over 9 task(s) (*{named}"])
    assert project.metrics("outputs/desk")["lock_digest"] != project.metrics("base")["lock_digest"]

    project.statebench("compare", "base", "outputs").stdout.fnmatch_lines(
        [f"*{named}", "warning: UX and cost*"]
    )
    assert named in project.statebench("report", "outputs", "base/metrics.json", "--markdown").stdout.str()
    assert named in Path("outputs/report.html").read_text("utf-8")
    assert project.statebench("verify", "outputs", "--domain", desk.DOMAIN).ret == 0
    edit(Path("outputs/desk/run1/t0.json"), lambda result: result.update(task_digest="0"))
    project.statebench("verify", "outputs", "--domain", desk.DOMAIN).stdout.fnmatch_lines(
        ["*t0.json: task_digest*"]
    )


@pytest.mark.parametrize("hide", ["remove", "edit", "database", "split"])
def test_more_than_a_tenth_cannot_be_put_out_of_sight_whatever_is_added(project, start, hide):
    gate = start()
    for name in ("t0", "t1"):
        if hide == "remove":
            remove(name)
        elif hide == "edit":
            write_task(project, name, state_requirements=[])
        elif hide == "database":
            write_task(project, name, {"loans": [{"loan_id": "L-1", "due": "2026-06-08"}]})
    for name in "abcdefghijkl":
        write_task(project, name)
    lock(project, train=["t0", "t1"] * (hide == "split"))
    result = gate()
    kind = "removed" if hide in ("remove", "split") else "edited"
    assert (result.ret, project.trajectories("outputs/desk")) == (4, [])
    result.stderr.fnmatch_lines([f"*only 8 of 10 are unchanged*{kind} t0, t1)*"])


def test_totals_that_are_made_afresh_do_not_forget_the_removed_tasks(project, start):
    gate = start()
    remove("t0", "t1")
    lock(project)
    assert project.statebench("metrics", "--results-dir", "base", "--domain", desk.DOMAIN).ret == 0
    assert gate().ret == 4
    gate(baseline=None)
    compared = project.statebench("compare", "base", "outputs")
    assert compared.ret == 4
    compared.stderr.fnmatch_lines(["*only 8 of 10 are unchanged*"])


def test_a_task_that_broke_is_not_hidden_by_a_new_name_a_new_layout_or_an_edit(project, start, monkeypatch):
    gate = start(runs=4)
    monkeypatch.setenv("BROKEN_FOR", "t0")
    write_task(project, "t0", task_summary="Reworded.")
    lock(project)
    result = gate()
    assert result.ret == 10
    result.stdout.fnmatch_lines(
        ["inconclusive: with the edited tasks there is a drop*-10.0 points*edited t0"]
    )

    rename(project, "t0", "zero")
    reordered = dict(reversed(project.json(HOME / "tasks/zero.json").items())) | {"$schema": "x"}
    (HOME / "tasks/zero.json").write_text(json.dumps(reordered, indent=4), "utf-8-sig", newline="\r\n")
    lock(project)
    result = gate()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["gate missed: *over 10 task(s)*renamed t0 to zero"])


def test_removing_half_of_a_large_drop_is_not_green(project, start, monkeypatch):
    gate = start()
    remove("t0")
    lock(project)
    assert gate().ret == 0
    monkeypatch.setenv("BROKEN_FOR", "t1")
    result = gate()
    assert result.ret == 10
    result.stdout.fnmatch_lines(["inconclusive: the removed tasks could hide a drop*-20.0 points*removed t0"])


def test_a_void_task_and_an_edited_one_share_the_tenth(project, start, monkeypatch):
    gate = start()
    write_task(project, "t0", task_summary="Reworded.")
    lock(project)
    monkeypatch.setenv("DOWN_FOR", "t1")
    gate(max_void=0.5).stdout.fnmatch_lines(["inconclusive: only 8 of 10 tasks were scored*"])


def test_a_task_that_is_deselected_does_not_pass_for_removed(project, start):
    gate = start()
    write_task(project, "a")
    lock(project)
    gate("-k", "not t0").stderr.fnmatch_lines(["*only the first has t0, and the second is part of a split*"])
    gate(split="all").stderr.fnmatch_lines(["*split (test against all)*"])


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("desk.py", "Look up a loan", "Find a loan", "the tool schemas"),
        ("desk.py", "at a desk", "at the desk", "the role prompts"),
        ("desk.py", 'name="desk",', 'name="desk", policies={"fines": "None."},', "the policy texts"),
        ("desk.py", "timedelta(days)", "timedelta(7)", "world's code"),
        (HOME / "prompts/user_sim_base.md", "the", "a", "the customer's and judges' prompts"),
    ],
)
def test_a_change_to_anything_but_tasks_is_still_refused(project, start, monkeypatch, file, old, new, named):
    gate = start()
    Path(file).write_text(Path(file).read_text("utf-8").replace(old, new), "utf-8")
    shutil.rmtree("__pycache__", ignore_errors=True)
    monkeypatch.delitem(sys.modules, "desk", raising=False)
    write_task(project, "a")
    lock(project)
    result = gate()
    assert result.ret == 4
    result.stderr.fnmatch_lines([f"*differ in *{named} (*"])


def test_a_baseline_without_digests_needs_the_same_lock(project, start):
    gate = start()
    edit(Path("base/metrics.json"), lambda metrics: metrics.pop("task_digests"))
    assert gate().ret == 0
    write_task(project, "a")
    lock(project)
    gate().stderr.fnmatch_lines(["*differ in lock (*"])


@pytest.mark.parametrize("seed", range(3))
def test_every_task_is_accounted_for_once_and_paired_only_with_its_like(seed):
    random = Random(seed)
    for _ in range(300):
        before, after = ({name: random.choice("wxyz") for name in random.sample("abcdef", 4)} for _ in "12")
        changes = TaskChanges.between(before, after)
        paired = changes.unchanged_before(before)
        assert paired == changes.unchanged_after(after)
        assert len(paired) == sum(
            min(list(side.values()).count(d) for side in (before, after)) for d in "wxyz"
        )
        assert len(paired) + len(changes.edited) + len(changes.removed) == len(before)
