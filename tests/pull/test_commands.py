import json
import re
import runpy
import sys

import pytest

from support.shared import CHECKOUT

MAZE = """
import pytest_statebench as sb

class Maze:
    actions = ("out",)
    def reset(self, spec):
        return None, {}
    def step(self, state, action):
        return None, {}, 2.0, True, {"reached": True}

sb.register_env("maze", Maze)
"""


def write_suite(project, *kinds):
    tasks = [{"id": f"é {kind}", "env": {"kind": kind}} for kind in kinds]
    project.write("mine.json", json.dumps({"name": "../My suite", "tasks": tasks}))


@pytest.mark.parametrize(
    ("arguments", "status", "rate"),
    [
        (['{"type":"reference"}'], 0, 1.0),
        (["noop"], 1, 0.0),
        (["noop", "--min-pass-rate", "0"], 0, 0.0),
        (['{"type":"clever"}', "--min-pass-rate", "0"], 10, None),
    ],
)
def test_bench_writes_the_result_and_exits_by_it(project, arguments, status, rate):
    command = [
        "bench",
        "suites/pull_starter.json",
        "--mode",
        "pull",
        "--output",
        "new/result.json",
        "--agent",
    ]
    assert project.statebench(*command, *arguments).ret == status
    assert project.json("new/result.json")["aggregate"]["pass_rate"] == rate


def test_standard_output_is_json_alone_and_a_policys_module_can_register_kinds(project):
    write_suite(project, "maze")
    project.write("chatty.py", MAZE + "def act(obs): print('thinking')")
    result = project.statebench("bench", "mine.json", "--agent", "chatty:act")
    assert json.loads(result.stdout.str())["aggregate"]["mean_score"] == 2.0
    assert "thinking" in result.stderr.str()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pull_starter", "--agent", "{type:reference}"], "not valid JSON"),
        (["pull_starter"], "needs an agent"),
        (["absent.json", "--agent", "noop"], "does not exist"),
        (["pull_starter", "--agent", "noop", "--output", "."], "is a folder"),
        (["travel", "--agent", "builtins:str.upper", "--min-pass-rate", "0"], "fell to `offline`"),
    ],
)
def test_bench_refuses_before_playing(project, arguments, message):
    result = project.statebench("bench", *arguments)
    assert result.ret == 4
    assert message in result.stderr.str()


def test_bench_gates_on_a_baseline(project):
    tasks = [{"id": n, "env": {"kind": "reach_target", "spec": {"target": n}}} for n in range(1, 11)]
    project.write("mine.json", json.dumps({"tasks": tasks}))
    assert project.statebench("bench", "mine.json", "--agent", "reference", "--output-dir", "base").ret == 0
    statuses = [
        project.statebench("bench", suite, "--agent", agent, "--baseline", "base").ret
        for suite, agent in [("mine.json", "reference"), ("mine.json", "noop"), ("pull_starter", "noop")]
    ]
    assert statuses == [0, 1, 4]


def test_pytest_has_an_item_for_each_task_and_run(project):
    result = project.pytest(
        "-k", "walk", suite="pull_starter", policy="reference", num_runs=3, min_pass_rate=1
    )
    result.assert_outcomes(passed=3, deselected=3)
    assert (result.ret, project.metrics("outputs/pull_starter")["aggregate"]["passed"]) == (0, 3)


def test_a_policy_that_hangs_fails_under_pytest(project):
    project.write("stuck.py", "import time\ndef act(obs):\n    while True: time.sleep(0.01)")
    result = project.pytest(suite="pull_starter", policy="stuck:act", num_runs=1, timeout=0.1)
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*timed out*"])


def test_a_malformed_suite_is_a_usage_error_under_pytest(project):
    write_suite(project)
    result = project.pytest(suite="mine.json")
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*mine.json: tasks*"])


def test_a_kind_from_a_conftest_works_under_xdist(project):
    write_suite(project, "maze", "unheard_of")
    project.write("conftest.py", MAZE)
    assert project.pytest("-n1", suite="mine.json", policy="noop", num_runs=2).ret == 10
    total = project.metrics("outputs/My_suite")["aggregate"]
    assert (total["passed"], total["void"], total["mean_score"]) == (2, 2, 2.0)


def test_the_benchmark_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["pull.py", "--seconds", "0", "--rounds", "1"])
    runpy.run_path(str(CHECKOUT / "benchmarks/pull.py"), run_name="__main__")
    assert len(re.findall(r"\dx$", capsys.readouterr().out, re.MULTILINE)) == 8
