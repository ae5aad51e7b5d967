"""Episodes from before and after an edit are never pooled, and a resume cannot pass for a measurement."""

import re
import sys
from functools import partial

import pytest

import pytest_statebench as sb

from support.own import FOLDER, OFFLINE, TASKS, few, write_solver
from support.shared import CHECKOUT

GATED = OFFLINE | few(3) | {"min_pass_rate": 1}
LOADS = {
    "at the top": {"top": "from helper import BROKEN"},
    "through a package": {"top": "from lib import BROKEN"},
    "in a method": {"top": "", "step": "from helper import BROKEN"},
    "by a computed name": {"top": "", "step": "BROKEN = __import__('hel' + 'per').BROKEN"},
    "by a computed name at the top": {"top": "BROKEN = __import__('hel' + 'per').BROKEN"},
}
FIXTURE = """
import pytest
@pytest.fixture
def statebench_agent(statebench_agent):
    {}
    return statebench_agent
"""


@pytest.fixture(autouse=True)
def _no_stale_bytecode(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def cut_short(project, *args, **options):
    assert project.pytest(*args, **GATED | options).ret == 0
    (project.path / FOLDER / f"run1/{TASKS[2]}.json").unlink()


@pytest.mark.parametrize(
    ("file", "reads", "covered"),
    [
        ("prompt.txt", "open('prompt.txt').read()", True),
        ("lib/style.md", "(Path(__file__).parent / 'style.md').read_text()", True),
        ("prompts/travel/desk.txt", "Path(f'prompts/{\"travel\"}/desk.txt').read_text()", True),
        ("log.txt", "Path('log.txt').write_text('more')", False),
    ],
)
def test_an_edit_to_a_prompt_file_refuses_the_resume(project, file, reads, covered):
    project.write(file, "Be brief.")
    project.write("lib/mine.py", f"from pathlib import Path\ndef agent(turn):\n    return str({reads})")
    options = OFFLINE | few(1) | {"agent_class": "lib.mine:agent"}
    project.pytest(**options)
    assert project.pytest(**options, resume=True).ret == 1
    project.write(file, "Be rude.")
    assert (f"agent source: {file}" in project.pytest(**options, resume=True).stderr.str()) == covered


@pytest.mark.parametrize("how", LOADS)
def test_an_edit_to_an_imported_module_refuses_the_resume(project, how):
    write_solver(project, **LOADS[how])
    project.write("lib/__init__.py", "from .inner import *")
    project.write("lib/inner.py", "import helper\nBROKEN = helper.BROKEN")
    project.write("helper.py", "BROKEN = []")
    cut_short(project)

    project.write("helper.py", f"BROKEN = {TASKS[:2]}")
    result = project.pytest(resume=True, **GATED)
    assert result.ret == 4
    assert "agent source: helper.py" in result.stderr.str()

    project.write("helper.py", "BROKEN = []")
    project.write("unrelated.py", "NEW = 1")
    result = project.pytest(resume=True, **GATED)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["resumed  kept 2, played 1, only judged 0"])


@pytest.mark.parametrize("before", [None, "pass"])
def test_a_new_or_edited_conftest_refuses_the_resume(project, before):
    write_solver(project)
    if before:
        project.write("conftest.py", FIXTURE.format(before))
    cut_short(project)
    project.write("conftest.py", FIXTURE.format("1 / 0") if before else "import os")
    result = project.pytest(resume=True, **GATED)
    assert result.ret == 4
    assert "agent source: conftest.py" in result.stderr.str()


def test_workers_agree_on_the_agent_and_report_what_they_load_late(project):
    write_solver(project, top="", step="import early; BROKEN = __import__('hel' + 'per').BROKEN")
    project.write("early.py", "")
    project.write("helper.py", "BROKEN = []")
    project.write("conftest.py", "")
    cut_short(project, "-n", "2")
    for saved in project.trajectories(FOLDER):
        assert list(saved["provenance"]["setup"]["sources"]) == [
            "agents/solver.py",
            "conftest.py",
            "early.py",
        ]
    project.write("helper.py", "BROKEN = [None]")
    assert project.pytest(resume=True, **GATED).ret == 4


def test_shards_of_an_edited_agent_do_not_merge(project):
    write_solver(project, **LOADS["by a computed name"])
    for run in (1, 2):
        project.write("helper.py", f"BROKEN = [{run}]")
        project.pytest(output_dir=f"shard{run}", num_runs_idx_start=run, **GATED)
    result = project.statebench("metrics", "--results-dir", "shard1", "shard2", "--output-dir", "merged")
    assert result.ret == 4
    assert "helper.py" in result.stderr.str()


def test_a_gated_resume_must_have_something_to_do_in_some_domain(project):
    shopping = sb.load_domain("shopping_assistant").task_ids()[0]
    options = {"domain": "travel,shopping_assistant", "tasks": f"{TASKS[0]},{shopping}", "num_runs": 1}
    run = partial(project.pytest, agent_class="reference", resume=True, **options)
    assert run(min_pass_rate=1).ret == 0
    result = run(min_pass_rate=1)
    assert result.ret == 4
    assert "nothing left to play or judge" in result.stderr.str()
    assert run().ret == 0
    (project.path / FOLDER / f"run1/{TASKS[0]}.json").unlink()
    assert run(min_pass_rate=1).ret == 0


def test_a_policys_helper_is_part_of_it(project):
    project.write("moves.py", "MOVE = 'right'")
    project.write("walker.py", "def policy(obs):\n    import moves\n    return moves.MOVE")
    options = {"suite": "pull_starter", "policy": "walker:policy", "num_runs": 1}
    project.pytest(**options)
    project.write("moves.py", "MOVE = 'left'")
    assert "agent source: moves.py" in project.pytest(resume=True, **options).stderr.str()


@pytest.fixture
def library(project):
    """The manual's domain, run twice. Gives a function that edits its module."""
    manual = (CHECKOUT / "docs/adding-a-domain.md").read_text("utf-8")
    for title, text in re.findall(r'^```\w* title="([^"]+)"\n(.*?)^```', manual, re.MULTILINE | re.DOTALL):
        project.write(title, text)
    assert (
        project.pytester.run(sys.executable, "-Bm", "pytest_statebench", "lock", "--domain=library:WORLD").ret
        == 0
    )
    assert project.pytest(domain="library:WORLD", agent_class="reference").ret == 0

    def edit(old, new):
        text = (project.path / "library.py").read_text("utf-8")
        assert old in text
        project.write("library.py", text.replace(old, new))

    return edit


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("renewals += 1", "renewals += 2"),
        ("renewals: int = 0", "renewals: int = 1"),
        ("\n\n\nclass Member", "\nMAX_RENEWALS += 1\n\n\nclass Member"),
    ],
)
def test_the_worlds_code_is_part_of_the_set_up(project, library, old, new):
    library(old, new)
    result = project.pytest(domain="library:WORLD", agent_class="reference", resume=True)
    assert result.ret == 4
    assert "world digest" in result.stderr.str()


def test_comments_and_an_agent_in_the_worlds_file_are_not_the_world(project, library):
    before = project.metrics("outputs/library")["provenance"]["setup"]["world_digest"]
    library("WORLD = ", "class Agent:  # New.\n    limit = MAX_RENEWALS\n\n\n# The world.\nWORLD  = ")
    project.pytest(domain="library:WORLD", agent_class="reference")
    assert project.metrics("outputs/library")["provenance"]["setup"]["world_digest"] == before


def test_learnings_that_change_during_a_run_make_it_unofficial(project):
    project.write("notes.txt", "As learned.")
    for step, changed in (("self.path.touch()", False), ("self.path.write_text(task.task_id)", True)):
        write_solver(project, step=step)
        with (project.path / "agents/solver.py").open("a") as source:
            source.write("    def __init__(self, learnings_path):\n        self.path = learnings_path\n")
        project.pytest(learnings="notes.txt", **GATED)
        reasons = project.metrics(FOLDER)["unofficial_reasons"]
        assert ("the learnings changed during the run" in reasons) is changed
    assert project.statebench("verify", FOLDER).ret == 0
