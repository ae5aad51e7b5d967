"""The manual's examples, run from top to bottom, one page to a project.

A block with a title is a file, a Python block without one is run, and so is each `$` line of a console
block, which must exit 0 unless its comment says otherwise. To be quick, a run plays a few tasks once.
"""

import functools
import io
import json
import os
import re
import shlex

import pytest

import pytest_statebench as sb
from pytest_statebench.cli import COMMANDS
from pytest_statebench.settings import OPTIONS

from support.server import call, say
from support.shared import CHECKOUT
from support.shop import RATINGS

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
FEW_TASKS = 12
SPELLINGS = {name for option in OPTIONS for name in option.spellings}


@functools.cache
def bundled_tasks():
    domains = map(sb.load_domain, ("travel", "customer_support", "shopping_assistant"))
    chosen = [
        (domain, domain.task_ids(split)[:FEW_TASKS]) for domain in domains for split in ("test", "train")
    ]
    return [domain.task(task_id) for domain, task_ids in chosen for task_id in task_ids]


def task_of(request):
    sent = json.dumps(request.body)
    return next(
        task
        for task in bundled_tasks()
        if json.dumps(task.opening_message)[1:-1] in sent and task.user_id in sent
    )


class GoodModel:
    """In every role, it follows the bundled task's own script."""

    def __init__(self):
        self.chains = {}

    def __call__(self, request):
        items = request.body["input"]
        if len(request.body.get("tools") or ()) == 1:  # doctor
            return call("get_order")
        return getattr(self, request.role)(request, items)

    def agent(self, request, items):
        task, heard, made = self.chains.get(request.body["previous_response_id"], (None, "", 0))
        said = [item["content"] for item in items if item.get("role") == "user"]
        task, heard = task or task_of(request), heard + " ".join(said)
        turn = sum(line["text"] in heard for line in task.extra["customer_script"]["lines"])
        made += sum(item.get("type") == "function_call_output" for item in items)
        self.chains[f"resp_{request.number}"] = task, heard, made
        turns = task.extra["solution"][: turn + 1]
        due = [step for earlier in turns for step in earlier.get("calls", ())][made:]
        return (
            call(due[0]["name"], due[0]["arguments"]) if due else say(" ".join(one["text"] for one in turns))
        )

    def customer(self, request, items):
        talk = items[-1]["content"]
        task = task_of(request)
        lines = (line["text"] for line in task.extra["customer_script"]["lines"])
        return say(next((line for line in lines if line not in talk), "[TASK_DONE]"))

    def judge(self, request, items):
        listed = re.search(r"<requirements>(.*)</requirements>", items[-1]["content"], re.DOTALL)
        details = [{"id": one["id"], "passed": True} for one in json.loads(listed[1])] if listed else None
        return say(json.dumps({"details": details} if listed else RATINGS))


def run_command(project, line):
    command, _, comment = line.partition("  # ")
    program, *args = shlex.split(command)
    result = project.pytest(*args) if program == "pytest" else project.statebench(*args)
    expected = re.fullmatch(r"exits (\d+)", comment)
    assert result.ret == (int(expected[1]) if expected else 0), f"{line}\n{result.stdout}\n{result.stderr}"


@pytest.mark.parametrize(
    ("page", "roles"),
    [
        ("evaluating-your-agent", ["AGENT", "EVAL"]),
        ("daily-loop", ["AGENT", "EVAL"]),
        ("gating-ci", ["AGENT"]),
        ("long-runs", ["AGENT"]),
        ("learning-track", ["AGENT"]),
        ("../README", ["AGENT"]),
        ("options", []),
        ("training", []),
        ("submitting", []),
        ("adding-a-domain", []),
        ("hard-tasks", []),
    ],
)
def test_the_examples_work(project, request, monkeypatch, page, roles):
    project.serve(GoodModel(), roles, model="gpt-5.1")
    if page == "evaluating-your-agent":
        request.getfixturevalue("_frameworks")
        request.getfixturevalue("provider")()
    os.environ["PYTEST_ADDOPTS"] = "--statebench-num-runs=1"
    monkeypatch.setattr("sys.stdin", io.StringIO())
    domain_class, real = type(sb.load_domain("travel")), type(sb.load_domain("travel")).task_ids
    monkeypatch.setattr(
        domain_class,
        "task_ids",
        lambda self, split="test": real(self, split)[: None if split == "all" else FEW_TASKS],
    )
    ran = 0
    for language, title, text in BLOCK.findall((CHECKOUT / "docs" / f"{page}.md").read_text("utf-8")):
        if title:
            project.write(title, text)
        elif language == "python":
            exec(text, {})
        elif language == "console":
            for line in re.findall(r"^\$ ((?:pytest|statebench) .*)", text, re.MULTILINE):
                run_command(project, line)
                ran += 1
    assert ran


def test_a_domain_can_be_registered_or_installed(project):
    for _, title, text in BLOCK.findall((CHECKOUT / "docs/adding-a-domain.md").read_text("utf-8")):
        if title:
            project.write(title, text)
    project.write("library-1.dist-info/METADATA", "Name: library\nVersion: 1\n")
    project.write(
        "library-1.dist-info/entry_points.txt", "[pytest_statebench.domains]\nlibrary = library:WORLD\n"
    )
    project.pytester.syspathinsert()
    assert project.statebench("lock", "--domain", "library").ret == 0
    assert project.pytest(domain="library").ret == 0

    project.write(
        "conftest.py",
        """
        import dataclasses, library, pytest_statebench as sb
        sb.register_domain(dataclasses.replace(library.WORLD, name="library", agent_prompt="Edited."))
        """,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pytest_statebench.domains._registered", {})
        result = project.pytest(domain="library")
    assert result.ret == 4
    assert "does not match the role prompts" in result.stderr.str()


def test_every_option_and_command_is_in_the_manual():
    text = (CHECKOUT / "docs/options.md").read_text("utf-8")
    assert [
        name for name in (*(option.name for option in OPTIONS), *COMMANDS) if f"`{name}`" not in text
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert set(re.findall(r"--statebench-([a-z-]{2,})", text)) <= SPELLINGS
    for file, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`[^`]*`", "", BLOCK.sub("", text))
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
