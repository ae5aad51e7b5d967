"""The git commit of the user's project."""

import os
import subprocess
from functools import partial

import pytest

from support.saved import DOMAIN, writing_tasks


def git(*arguments):
    who = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    return subprocess.check_output(["git", *who, *arguments], text=True).strip()


def commit():
    git("commit", "--quiet", "--allow-empty", "--message", "A change")
    return git("rev-parse", "HEAD")


@pytest.fixture
def run(project):
    return partial(project.pytest, domain=DOMAIN, tasks=writing_tasks(1)[0].task_id, num_runs=1)


def test_only_the_users_own_changes_make_a_project_dirty(project, run):
    git("init", "--quiet")
    head = commit()
    project.write("replies/settings.agent.json", "{}")
    for folder in (None, "résultats/a b", "."):
        run(output_dir=folder)
        project.statebench("report", folder or "outputs")
    run().stdout.fnmatch_lines([f"commit   {head[:12]}"])
    assert project.trajectories()[0]["provenance"]["commit"] == {"id": head, "dirty": False}

    project.write("prompts/metrics.json", "Ours by its name alone.")
    run().stdout.fnmatch_lines([f"commit   {head[:12]} (dirty)"])
    compared = project.statebench("compare", "résultats/a b", "outputs")
    compared.stdout.fnmatch_lines([f"commit * {head[:12]}  {head[:12]} (dirty)"])


def test_a_resume_goes_on_after_a_commit_and_names_both(project, run):
    git("init", "--quiet")
    first = commit()
    run()
    second = commit()
    assert run(num_runs=2, resume=True).ret == 0
    assert [one["id"] for one in project.metrics()["commits"]] == [first, second]
    assert project.statebench("verify", "outputs").ret == 0


@pytest.mark.parametrize("lacking", ["a repository", "a commit", "git"])
def test_there_may_be_no_commit_to_name(project, run, lacking):
    if lacking != "a repository":
        git("init", "--quiet")
    if lacking == "git":
        commit()
        os.environ["PATH"] = ""
    assert run().ret == 0
    assert "commits" not in project.metrics()
