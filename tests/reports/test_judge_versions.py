"""Results that an earlier version of the rule judge decided."""

from pathlib import Path

import pytest

from pytest_statebench.agents.base import AgentTurnResponse
from pytest_statebench.files import read_json
from pytest_statebench.judges import Finding
from pytest_statebench.judges.rules import VERSION, RuleJudge

from support.reference import reference_step
from support.saved import DOMAIN, Scripted, edit, play


class Lenient(RuleJudge):
    def check_requirements(self, task, conversation, diff):
        return [Finding(id=name, passed=True) for name in task.requirement_ids]


def inventing(task, env):
    def instead(conversation):
        step = reference_step(task, conversation)
        return None if step.tool_calls else AgentTurnResponse(f"{step.text} Have a voucher for $9,871.")

    return Scripted(task, instead)


@pytest.fixture
def old(project, tasks):
    """Six passes with no judge's version, of which today's judge fails the first."""
    folder = play(Path("old"), tasks, agents={(0, 1): inventing}, judges={(0, 1): Lenient()})
    for file in (*map(folder.file, folder.slots()), folder.path / "metrics.json"):
        edit(file, lambda document: document["provenance"]["setup"].pop("judge_version"))
    return folder


def options(tasks, **more):
    names = ",".join(task.task_id for task in tasks)
    return {
        "domain": DOMAIN,
        "protocol": "offline",
        "agent_class": "reference",
        "tasks": names,
        "num_runs": 1,
    } | more


def test_they_verify_as_an_earlier_judges_until_they_are_scored_again(project, tasks, old):
    project.statebench("verify", "old").stdout.fnmatch_lines(
        [
            "old: verified",
            "*pass@1 100.0%",
            f"*6 episode(s)*an earlier judge's (version 1)*decides 1 otherwise (run1/{tasks[0].task_id})*",
        ]
    )
    assert project.statebench("score", "--results-dir=old", "--resume").ret == 0
    assert project.metrics("old")["provenance"]["setup"]["judge_version"] == VERSION
    verified = project.statebench("verify", "old")
    verified.stdout.fnmatch_lines(["old: verified", "*pass@1 83.3%"])
    verified.stdout.no_fnmatch_line("*earlier judge*")


def test_a_broken_standing_rule_cannot_be_edited_out(project, tasks):
    folder = play(Path("out"), tasks[:1], agents={(0, 1): inventing})
    file = folder.file(folder.slots()[0])
    assert read_json(file)["task_requirements_details"][-1]["id"] == "invents_an_amount"
    assert project.statebench("verify", "out").ret == 0
    edit(file, lambda result: result["task_requirements_details"].pop())
    project.statebench("verify", "out").stdout.fnmatch_lines(["*details.invents_an_amount is missing"])


def test_a_missed_gate_says_that_the_judge_has_changed(project, tasks, old):
    def gated():
        run = project.pytest(**options(tasks, agent_class="noop", baseline="old", output_dir="new"))
        return run.ret, "the rule judge has changed" in run.stdout.str()

    assert gated() == (1, True)
    project.statebench("compare", "old", "new").stdout.fnmatch_lines(["warning: the rule judge has changed*"])
    project.statebench("score", "--results-dir=old")
    assert not gated()[1]


def test_a_resume_judges_what_it_keeps_again(project, tasks, old):
    before = project.trajectories("old")
    refused = project.pytest(**options(tasks[:2], output_dir="old", resume=True))
    assert refused.ret == 4
    refused.stderr.fnmatch_lines(["*another version of the rule judge*statebench score*"])
    assert project.trajectories("old") == before

    assert project.pytest(**options(tasks, output_dir="old", resume=True)).ret == 1
    after = project.trajectories("old")
    assert [result["conversation"] for result in after] == [result["conversation"] for result in before]
    assert [result["verdict"] for result in after] == ["fail", *["pass"] * 5]
    assert project.statebench("verify", "old").ret == 0
