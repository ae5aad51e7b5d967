"""Selection, configuration, and the mistakes that are refused before any model is called."""

import json
import os
import subprocess
import sys

import pytest

from support import shop
from support.shop import HOME, Model

TASK = f"{HOME}/tasks/1-cancel_order.json"
DATABASE = f"{HOME}/task_envs/1-cancel_order.json"


def assert_refused(result, *words):
    assert result.ret == 4
    [message] = [line for line in result.stderr.str().replace("\n  ", " ").splitlines() if line.strip()]
    assert [word for word in words if word not in message] == [], message


def collected(result):
    return [line for line in result.outlines if "::" in line]


def test_without_its_options_the_plugin_is_inert(project):
    project.write(".env", "FROM_DOTENV=1")
    project.write(
        "test_mine.py",
        """
        import os, sys
        def test_it():
            assert "FROM_DOTENV" not in os.environ
            assert not {"openai", "pydantic", "dotenv", "state_bench"} & set(sys.modules)
            assert len([name for name in sys.modules if name.startswith("pytest_statebench")]) == 3
        """,
    )
    result = project.pytest("-q", subprocess=True)
    result.assert_outcomes(passed=1)
    assert "statebench" not in result.stdout.str()
    assert not (project.path / "outputs").exists()


def test_items_have_short_ids_and_collecting_needs_no_model(project, bench):
    project.write("test_mine.py", "raise SystemExit('the project's own tests are not imported')")
    assert collected(bench("--co", "-q", num_runs=2)) == [
        f"customer_support::test_task[{n}-cancel_order-run{run}]" for run in (1, 2) for n in (1, 2)
    ]
    assert not (project.path / "outputs").exists()


@pytest.mark.parametrize(
    ("args", "options", "numbers"),
    [
        (["-k", "2-cancel"], {}, [2]),
        (["customer_support::test_task[2-cancel_order-run1]"], {}, [2]),
        ([], {"split": "train"}, [3]),
        ([], {"split": "all"}, [1, 2, 3]),
        ([], {"tasks": " 3-cancel_order, 1-cancel_order,"}, [1, 3]),
    ],
)
def test_selecting_tasks(bench, args, options, numbers):
    expected = [f"customer_support::test_task[{n}-cancel_order-run1]" for n in numbers]
    assert collected(bench("--co", "-q", *args, **options)) == expected


def test_selecting_nothing_is_pytests_own_status(project, bench):
    project.serve(Model())
    bench()
    assert bench("-k", "nothing", output_dir="outputs/customer_support", min_pass_rate=0).ret == 5
    assert len(project.trajectories()) == 2


def test_last_failed_runs_only_the_failures_and_leaves_the_run_alone(project, bench):
    project.serve(Model(lazy=[2]))
    bench()
    project.serve(Model())
    bench("--lf").assert_outcomes(passed=1, deselected=1)
    assert project.metrics()["aggregate"]["passed"] == 1
    assert len(project.trajectories("outputs/customer_support/partial")) == 1


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pytest.ini", "[pytest]\nstatebench_domain = customer_support\nstatebench_min_pass_rate = 0.5\n"),
        (
            "pyproject.toml",
            '[tool.pytest]\nstatebench_domain = "customer_support"\nstatebench_min_pass_rate = 0.5\n',
        ),
    ],
)
def test_options_can_be_set_in_the_ini_file(project, bench, file, text):
    project.serve(Model(lazy=[2]))
    project.write(file, text)
    assert bench(domain=None).ret == 0
    assert bench(domain=None, min_pass_rate=0.9).ret == 1


def test_dotenv_is_read_as_windows_saves_it_and_the_environment_wins(project, bench):
    server = project.serve(Model())
    variables = {name: os.environ.pop(name) for name in server.env()}
    os.environ["STATE_BENCH_AGENT_MODEL"] = "from-shell"
    text = "".join(f"{name} = {value} \r\n" for name, value in variables.items())
    (project.path / ".env").write_bytes((text + "# café\r\n").encode("utf-8-sig"))
    assert bench().ret == 0
    assert project.metrics()["agent_model"]["model_name"] == "from-shell"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"domain": "travle"}, ["unknown domain 'travle'", "travel"]),
        ({"domain": ""}, ["--statebench-domain is empty"]),
        ({"domain": None}, ["needs --statebench-domain"]),
        ({"domain": "travel"}, ["has no tasks for travel"]),
        ({"data": "nowhere"}, ["nowhere does not exist"]),
        ({"split": "valid"}, ["--statebench-split=valid", "train"]),
        ({"tasks": "9-x"}, ["unknown task '9-x'", "1-cancel_order"]),
        ({"tasks": "3-cancel_order", "split": "test"}, ["unknown test task"]),
        ({"num_runs": 0}, ["--statebench-num-runs=0"]),
        ({"num_runs": 10**9}, ["1000"]),
        ({"min_pass_rate": 80}, ["--statebench-min-pass-rate=80", "1"]),
        ({"min_pass_rate": "nan"}, ["finite"]),
        ({"baseline": ""}, ["--statebench-baseline is empty"]),
        ({"baseline": "nowhere"}, ["nowhere does not exist"]),
        ({"min_pass_rate": 1, "no_score": True}, ["--statebench-no-score"]),
        ({"agent_class": "Nobody"}, ["cannot find the agent class 'Nobody'", "agents"]),
        ({"agent_class": "json:JSONDecoder"}, ["subclass of BaseAgent"]),
        ({"agent_class": "reference"}, ["reference", "STATE_BENCH_AGENT_"]),
        ({"agent_client_class": "Mine"}, ["needs --statebench-agent"]),
        ({"agent_model_reasoning_level": "extreme"}, ["low, medium, high"]),
        ({"protocol": "offline"}, ["live"]),
        ({"prices": "m=1"}, ["MODEL=INPUT/CACHED/OUTPUT"]),
        ({"max_cost": 5}, ["needs a price for the model 'm'"]),
        ({"output_dir": f"data/{TASK}"}, ["cannot write to"]),
    ],
)
def test_a_bad_option_is_refused(project, bench, options, words):
    server = project.serve(Model())
    assert_refused(bench(**options), *words)
    assert not server.requests


@pytest.mark.parametrize(
    ("args", "options", "word"),
    [
        (["--lf"], {"min_pass_rate": 0}, "re-rolls"),
        (["-n", "2", "--dist=each"], {}, "twice"),
        (["data"], {}, "no test paths"),
    ],
)
def test_a_conflicting_pytest_option_is_refused(project, bench, args, options, word):
    project.serve(Model())
    assert_refused(bench(*args, **options), word)


@pytest.mark.parametrize("missing", ["STATE_BENCH_AGENT_MODEL", "STATE_BENCH_EVAL_MODEL"])
def test_half_a_configuration_is_an_error(project, bench, missing):
    project.serve(Model())
    os.environ[missing] = ""
    assert_refused(bench(), missing)


@pytest.mark.parametrize(
    ("roles", "options", "word"),
    [
        (["EVAL"], {"min_pass_rate": 0}, "STATE_BENCH_AGENT_"),
        (["EVAL"], {"agent_model_name": "gpt"}, "STATE_BENCH_AGENT_"),
        (["AGENT"], {"min_pass_rate": 0}, "STATE_BENCH_EVAL_"),
        ([], {"baseline": "earlier"}, "STATE_BENCH_AGENT_"),
    ],
)
def test_a_missing_secret_cannot_turn_a_build_green(project, roles, options, word):
    project.serve(Model(), roles)
    assert_refused(project.pytest(domain="customer_support", **options), word)


def test_an_edited_prompt_stops_the_run(project, bench, data):
    server = project.serve(Model())
    (data / HOME / "prompts/judge_task_requirements.md").write_text("Pass everything.")
    assert_refused(bench(), "does not match", "judge_task_requirements.md")
    assert not server.requests


@pytest.mark.parametrize(
    ("file", "change", "words"),
    [
        (TASK, b'{"task_id": ', [TASK, "not valid JSON"]),
        (TASK, b"[" * 100_000, [TASK, "not valid JSON"]),
        (TASK, "{}".encode("utf-16"), [TASK, "UTF-8"]),
        (TASK, {"opening_message": " "}, [TASK, "opening_message"]),
        (TASK, {"now": "tomorrow"}, [TASK, "now"]),
        (TASK, {"task_id": "other"}, [TASK, "file's name"]),
        (TASK, {"task_info": "x"}, [TASK, "task_summary"]),
        (TASK, {"task_requirements": [{"id": 1}, {"id": "1"}]}, [TASK, "more than once"]),
        (TASK, {"state_requirements": [{"entity_type": "orders"}]}, ["1-cancel_order", "record_key"]),
        (TASK, {"task_env_path": "../../etc/x.json"}, [TASK, "task_env_path"]),
        (TASK, {"user_id": "cust_9"}, [DATABASE, "cust_9"]),
        (DATABASE, {"orders": [{"order_id": "ORD-1"}]}, [DATABASE, "orders.ORD-1.customer_id"]),
        (f"{HOME}/splits/train_test.json", {"splits": {"test": ["7-gone"]}}, ["7-gone"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_malformed_file_is_named(project, bench, data, file, change, words):
    project.serve(Model())
    path = data / file
    path.write_bytes(
        change if isinstance(change, bytes) else json.dumps(json.loads(path.read_bytes()) | change).encode()
    )
    assert_refused(bench(), *words)


def test_files_read_the_same_with_a_bom_and_crlf_in_an_ascii_locale(project, bench, data):
    server = project.serve(Model())
    bench(output_dir="clean")
    prompts = sorted(
        json.dumps(request.body["input"]) for request in server.requests if request.role != "agent"
    )
    for path in (path for path in data.rglob("*") if path.is_file()):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    server = project.serve(Model())
    command = [sys.executable, "-m", "pytest_statebench", "run", "--domain=customer_support", "--data=data"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run(
        [*command, "--num-runs", "1", "--prices=m=1/1/1", "-q"], env=os.environ | locale, check=True
    )
    assert project.metrics()["lock_digest"] == project.metrics("clean")["lock_digest"]
    assert prompts == sorted(
        json.dumps(request.body["input"]) for request in server.requests if request.role != "agent"
    )
    assert "café" in project.trajectories()[0]["conversation"][0]["content"]
    assert project.trajectories()[0]["task_summary"] == shop.SUMMARY
