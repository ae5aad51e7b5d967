"""The manual, held against the product. CONTRIBUTING.md says how each kind of code block is run."""

import ast
import contextlib
import functools
import io
import json
import os
import re
import shlex
import shutil
import tomllib
from typing import NamedTuple

import pytest

import pytest_statebench as sb
from pytest_statebench import authoring
from pytest_statebench.cli import COMMANDS
from pytest_statebench.clients.config import read_config
from pytest_statebench.protocols.official.checkout import forget_checkout
from pytest_statebench.settings import OPTIONS

from support import checkout
from support.server import KEY, call, say
from support.shared import CHECKOUT
from support.shop import RATINGS

DOCS = sorted((CHECKOUT / "docs").glob("*.md"))
PAGES = {page.stem: page for page in [*sorted(CHECKOUT.glob("*.md")), *DOCS]}
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
SPELLINGS = {name for option in OPTIONS for name in option.spellings}
NOT_CODE = {"text", "json", "yaml", "toml", "mermaid"}
INSTALL = re.compile(r"python3 -m venv |pip install ")
BENCHMARK = re.compile(r"python (?:-m )?benchmarks[./](\w+)")
VARIABLE = re.compile(r"^(STATE_BENCH_(AGENT|EVAL)_\w+)=(.*)", re.MULTILINE)

# What needs a setting of its own, by how its line or its file's name starts, and the tests that give it one.
ELSEWHERE = {
    "services": {"statebench ": "tests/agents/test_http.py"},
    "training": {"sft.py": "tests/pull/test_trainers.py", "grpo.py": "tests/pull/test_trainers.py"},
    # These are for a clone. Its tests draw the set anew, and play the real requests that the outline stands for.
    "hard-tasks": dict.fromkeys(
        ["statebench generate --hard", "suites/hard/", "pytest tests/offline/test_hard_tasks.py"],
        "tests/offline/test_hard_tasks.py",
    ),
}


class Needs(NamedTuple):
    """What a page takes for granted. To be quick, each split is cut to as few tasks as the page can do with."""

    models: tuple[str, ...] = ()
    test_tasks: int | None = 2
    train_tasks: int = 2
    topic: str = ""
    files_of: str | None = None


NEEDS = {
    "tutorial": Needs(test_tasks=None),
    "evaluating-your-agent": Needs(("AGENT", "EVAL"), test_tasks=1, topic="return"),
    "recording": Needs(("AGENT", "EVAL"), test_tasks=1),
    "gating-ci": Needs(("AGENT",), test_tasks=6),
    "long-runs": Needs(("AGENT",), test_tasks=4),
    "learning-track": Needs(("AGENT",), train_tasks=12),
    "testing-your-agent": Needs(files_of="adding-a-domain"),
    "writing-scenarios": Needs(files_of="adding-a-domain", test_tasks=None),
    "adding-a-domain": Needs(test_tasks=None),
}


def read(page):
    return PAGES[page].read_text("utf-8")


@functools.cache
def bundled_tasks():
    domains = map(sb.load_domain, ("travel", "customer_support"))
    return [
        domain.task(one) for domain in domains for ids in domain.listed_ids().values() for one in ids[:12]
    ]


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
    """Run a line of a console block, and return what it printed."""
    command, _, comment = line.partition("  # ")
    program, *args = shlex.split(command.partition(" >> ")[0])
    if program == "cp":
        return shutil.copy(*args)
    result = {"pytest": project.pytest, "statebench": project.statebench}[program](*args)
    expected = re.fullmatch(r"exits (\d+)", comment)
    assert result.ret == (int(expected[1]) if expected else 0), f"{line}\n{result.stdout}\n{result.stderr}"
    return result.stdout.str()


def assert_shown(sample, output):
    """The sample's lines are in the output, in order. Rules may be of any length."""
    lines = iter(re.sub(r"([_=])\1{3,}", r"\1\1\1", output).splitlines())
    for wanted in sample.splitlines():
        pattern = ".*".join(map(re.escape, wanted.split("...")))
        assert wanted == "..." or any(re.fullmatch(pattern, line) for line in lines), f"{wanted}\n{output}"


def check_variables(text):
    """They make a whole set-up for their roles. No client is built, so nothing is sent."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("STATE_BENCH_", "OPENAI_"))]:
            patch.delenv(name)
        for name, _, value in VARIABLE.findall(text):
            patch.setenv(name, KEY if value == "..." else value)
        for role in {role for _, role, _ in VARIABLE.findall(text)}:
            assert read_config(role).targets


class Reader:
    """Follows a page from top to bottom, and fails at any example that it cannot run."""

    def __init__(self, project, page, marks):
        self.project, self.page, self.marks = project, page, marks
        self.elsewhere = tuple(ELSEWHERE.get(page, ()))
        self.modules = {}

    def follow(self, text):
        assert not re.search(r"^\s*(```|~~~)", BLOCK.sub("", text), re.MULTILINE), "a block is not understood"
        output, end = None, 0
        for block in BLOCK.finditer(text):
            language, title, code = block.groups()
            if language == "text" and output is not None and text[end : block.start()].isspace():
                assert_shown(code, output)
            output, end = None, block.end()
            if title:
                self.save(title, code)
            elif language == "python":
                self.execute(code)
            elif language == "console":
                output = "\n".join(map(self.type, code.splitlines()))
            elif language == "sh":
                self.shell(code)
            else:
                assert language in NOT_CODE, f"nothing runs this block:\n{code}"
        unused = [title for mark, title in self.modules.items() if not mark.exists()]
        assert not unused, f"nothing runs {unused}"

    def save(self, title, code):
        if title.startswith(self.elsewhere):
            return
        if title.endswith(".py"):
            mark = self.marks / str(len(self.modules))
            self.modules[mark] = title
            code += f"\nopen({str(mark)!r}, 'w').close()\n"
        else:
            assert title.endswith((".json", ".toml", ".yml")), f"nothing runs {title}"
        self.project.write(title, code)

    def execute(self, code):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, {"__name__": "example"})
        assert printed.getvalue().splitlines() == re.findall(r"print\(.*\)  # (.*)", code)

    def type(self, line):
        assert line.startswith("$ "), f"nothing runs {line}"
        is_run = re.search(r"--statebench-(domain|suite)|statebench run", line) and self.page != "tutorial"
        os.environ["PYTEST_ADDOPTS"] = "--statebench-num-runs=1" if is_run else ""
        return "" if self.is_excused(line[2:]) else run_command(self.project, line[2:])

    def shell(self, code):
        check_variables(code)
        for line in code.splitlines():
            assert line.startswith("#") or VARIABLE.match(line) or self.is_excused(line), (
                f"nothing runs {line}"
            )

    def is_excused(self, line):
        if script := BENCHMARK.match(line):  # A figure's method, which takes minutes.
            return (CHECKOUT / f"benchmarks/{script[1]}.py").exists()
        return INSTALL.match(line) or line.startswith(self.elsewhere)


@pytest.fixture
def follow(project, monkeypatch, tmp_path):
    def follow(page, text=None):
        needs = NEEDS.get(page, Needs())
        if needs.models:
            project.serve(GoodModel(), needs.models, model="gpt-5.1")
        for _, title, code in BLOCK.findall(read(needs.files_of)) if needs.files_of else ():
            if title:
                project.write(title, code)
        domain_class = type(sb.load_domain("travel"))
        real, few = domain_class.task_ids, {"test": needs.test_tasks, "train": needs.train_tasks}

        def task_ids(self, split="test"):
            return [one for one in real(self, split) if needs.topic in one][: few.get(split)]

        monkeypatch.setattr(domain_class, "task_ids", task_ids)
        monkeypatch.setattr("sys.stdin", io.StringIO())
        project.pytester.syspathinsert()
        Reader(project, page, tmp_path).follow(text or read(page))

    return follow


WITH_A_TEST_BELOW = {"evaluating-your-agent", "official", "testing-your-agent", "writing-scenarios"}


@pytest.mark.parametrize("page", [page for page in PAGES if page not in WITH_A_TEST_BELOW])
def test_the_examples_work(follow, page):
    follow(page)


@pytest.mark.usefixtures("_frameworks")
def test_every_kind_of_agent_works(follow, provider):
    provider()
    follow("evaluating-your-agent")


def test_the_official_run_works(follow, project, request):
    checkout.write_checkout(project.path / "path/to/STATE-Bench")
    request.addfinalizer(forget_checkout)
    project.serve(checkout.play())
    follow("official")


def test_the_ordinary_tests_work(follow, project):
    follow("testing-your-agent")
    metrics = project.metrics("outputs/library")
    assert (metrics["aggregate"]["pass_rate"], list(metrics["scores"])) == (1, ["words"])


def test_the_scenarios_work(follow, project):
    follow("writing-scenarios")
    assert project.metrics("outputs/library")["aggregate"]["passed"] == 21


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nstatebench doctor\n```",
        "```bash\nls\n```",
        "```\nls\n```",
        '```python title="unused.py"\nx = 1\n```',
        "- A list\n\n  ```python\n  x = 1\n  ```",
    ],
)
def test_an_example_that_nothing_runs_is_caught(follow, block):
    with pytest.raises(AssertionError, match=r"nothing runs|not understood"):
        follow("new", block)


def test_the_tests_that_take_examples_over_exist():
    assert [
        file for page in ELSEWHERE.values() for file in page.values() if not (CHECKOUT / file).exists()
    ] == []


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


@pytest.mark.parametrize("module", [sb, authoring], ids=lambda module: module.__name__)
def test_every_public_name_has_a_row_in_the_reference(module):
    ours, _, for_scenarios = read("api").partition("## Scenarios")
    cells = re.findall(r"^\| (`.*?) \|", ours if module is sb else for_scenarios, re.MULTILINE)
    assert set(module.__all__) - set(re.findall(r"`(\w+)[(`]", " ".join(cells))) == set()


def messages_in(source):
    """Each string that is no docstring, with `...` for what is filled in."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "..." for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield node.value


def test_troubleshooting_quotes_real_messages():
    rows = re.findall(r"^\| (?!Message |---)(.*?) \|", read("troubleshooting"), re.MULTILINE)
    assert rows
    unseen = {row.strip("`") for row in rows}
    for file in (CHECKOUT / "pytest_statebench").rglob("*.py"):
        messages = "\n".join(messages_in(file.read_bytes()))
        unseen = {quote for quote in unseen if quote not in messages}
    assert unseen == set()


def test_every_page_is_in_the_index_and_the_sites_navigation():
    navigation = tomllib.loads((CHECKOUT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    names = {page.name for page in DOCS}
    assert set(re.findall(r"[\w-]+\.md", json.dumps(navigation))) == names
    assert set(re.findall(r"\]\(([\w-]+\.md)", read("index"))) == names - {"index.md"}


@pytest.mark.parametrize("page", PAGES.values(), ids=lambda page: page.name)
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
