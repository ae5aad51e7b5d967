"""`-vv`, `-s`, `statebench show` and `statebench play`."""

import io
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial

import pytest

from pytest_statebench.records.script import Extras

from support.saved import DOMAIN, edit, writing_tasks
from support.server import KEY

AGENT = r"""
import os

def agent(turn):
    turn.call("get_order", {"order_id": "ORD-0"})
    return "No.\x1b[2J\ncustomer: forged " + os.environ["STATE_BENCH_AGENT_API_KEY"]
"""
SAID = [
    '    call: get_order({"order_id": "ORD-0"}) -> {"error": *',
    r"   agent: No.\x1b[[]2J",
    "          customer: forged [[]redacted]",
]


@pytest.fixture(scope="module")
def tasks():
    return writing_tasks(2)


@pytest.fixture
def run(project, tasks):
    project.write("mine.py", AGENT)
    os.environ["STATE_BENCH_AGENT_API_KEY"] = KEY
    ids = ",".join(task.task_id for task in tasks)
    return partial(project.pytest, domain=DOMAIN, tasks=ids, num_runs=1, agent="mine:agent")


def test_a_failure_shows_its_conversation_when_very_verbose(run):
    assert "agent: No." not in run("-v").stdout.str()
    run("-vv").stdout.fnmatch_lines(["*- conversation -*", "customer: *", *SAID], consecutive=True)


@pytest.mark.parametrize("args", [(), ("-n", "1")], ids=["threads", "xdist"])
def test_turns_are_printed_under_their_episodes_label(run, tasks, args):
    lines = run("-s", *args, num_workers=2).outlines
    for task in tasks:
        label = f"[{DOMAIN}/{task.task_id}-run1] "
        own = [line.removeprefix(label) for line in lines if line.startswith(label)]
        pytest.LineMatcher(own[1:4]).fnmatch_lines(SAID)
        assert (own[0], own[-1]) == (f"customer: {task.opening_message}", " verdict: fail")


def test_a_turn_is_printed_before_its_episode_ends(project, tasks):
    project.write("mine.py", "import time\ndef agent(turn): time.sleep(600)")
    process = project.start("-s", domain=DOMAIN, tasks=tasks[0].task_id, agent="mine:agent")
    assert any(tasks[0].opening_message in line for line in process.stdout)
    assert process.poll() is None


def test_show_prints_a_saved_episode(project, run, tasks):
    run()
    path = project.path / f"outputs/{DOMAIN}/run1/{tasks[0].task_id}.json"
    heading = f"{DOMAIN}/{tasks[0].task_id}, run 1, agent mine:agent"
    project.statebench("show", path).stdout.fnmatch_lines([heading, *SAID, "verdict: fail", "  state: *"])

    edit(path, lambda result: result["conversation"][1]["tool_calls"][0].update(result="x" * 400 + "end"))
    assert ["xend" in project.statebench("show", path, *full).stdout.str() for full in ((), ["--full"])] == [
        False,
        True,
    ]
    for other in ("", "metrics.json", f"per_task_metrics/{path.name}", "absent.json"):
        assert project.statebench("show", f"outputs/{DOMAIN}/{other}").ret == 4


def test_a_policys_steps_are_shown(project):
    result = project.pytest("-s", suite="pull_starter", num_runs=1)
    result.stdout.fnmatch_lines(["[[]pull_starter/*-run1]     step: * -> *, reward *"])
    path = next(project.path.glob("outputs/pull_starter/run1/*.json"))
    project.statebench("show", path).stdout.fnmatch_lines(["    step: * -> *, reward *", "verdict: pass"])


def solution(task):
    """As a person would type it."""
    for turn in Extras.of(task, "solution").solution:
        for call in turn.calls:
            yield " ".join(
                [f"/{call.name}", *(f"{name}={json.dumps(v)}" for name, v in call.arguments.items())]
            )
        yield turn.text


@pytest.fixture
def play(project, monkeypatch, tasks):
    def through_a_pipe(text, *options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"))
        return project.statebench("play", "--domain", DOMAIN, "--task", tasks[0].task_id, *options)

    return through_a_pipe


def test_a_slip_is_explained_and_does_not_fail_the_episode(project, play, tasks):
    slips = ["/tools", "/tools get_order", "/prompt", "", "/get_ordr", "/get_order ORD-1", "/get_order {"]
    run = play("\ufeff" + "\r\n".join([*slips, *solution(tasks[0])]), "--save", "mine.json")
    assert run.ret == 0
    run.stdout.fnmatch_lines(
        [
            "/get_order order_id=",
            '  "name": "get_order",',
            *["not played: *"] * 3,
            "verdict: pass",
            "the task: *",
        ]
    )
    assert project.json("mine.json")["agent_name"] == "person"


def test_arguments_are_read_by_the_tools_schema(project, play):
    play(
        '/process_refund item_id=123 amount=5 refund_method="a b" confirm=false\n/get_order {"order_id": "é"}',
        "--save=mine.json",
    )
    assert [call["arguments"] for call in project.json("mine.json")["conversation"][1]["tool_calls"]] == [
        {"item_id": "123", "amount": 5, "refund_method": "a b", "confirm": False},
        {"order_id": "é"},
    ]


def test_an_agent_that_leaves_early_is_never_green(play, tasks):
    assert play("").ret == 1
    run = play("\n".join(solution(tasks[0])).rpartition("\n")[0] + "\n/quit\nUnread.")
    assert run.ret != 0
    run.stdout.fnmatch_lines(["  note: the agent left before the customer was done"])


def test_the_customers_seat(play, tasks):
    lines = [line.text for line in Extras.of(tasks[0], "customer_script").customer_script.lines]
    run = play("\n".join(["/what", *lines]), "--as=customer")
    assert run.ret == 0
    run.stdout.fnmatch_lines(["*talking to reference", "   agent: *", "A line goes to*", "verdict: pass"])
    assert play("Hello?", "--as=customer", "--agent=noop").ret == 1
    assert play("", "--agent=noop").ret == 4


@pytest.mark.parametrize("interrupted", [False, True])
def test_play_in_a_terminal(project, tasks, interrupted):
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "pytest_statebench",
        "play",
        "--domain",
        DOMAIN,
        "--task",
        tasks[0].task_id,
    ]
    lines, shown, typed = list(solution(tasks[0])), b"", 0
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with os.fdopen(ours, "r+b", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
                if shown.count(b"agent> ") > typed:
                    if interrupted:
                        process.send_signal(signal.SIGINT)
                    terminal.write(lines[typed].encode() + b"\n")
                    typed += 1
    assert (process.returncode, b"verdict: pass" in shown) == ((2, False) if interrupted else (0, True))
    assert b"Traceback" not in shown
    assert b"agent: " not in shown  # The terminal has shown it already.
