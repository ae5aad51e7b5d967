"""No secret reaches any output, and hiding one changes no result."""

import io
import json
import os
import random
import re
import string
import zipfile
from urllib.parse import quote, quote_plus

import pytest

import pytest_statebench as sb

from support.marks import thorough
from support.server import error, say
from support.services import answer
from support.shop import Model, write_data

KEY = "sk-Zq7Lm2Xv9Rt4Bn6Kd1Wy8Hs3"
OTHER_KEY = "sk-Pj5Gc0Ue2Ao7Ti9Yf4Vx6Ne1"
REPORTS = ("--junitxml=out/junit.xml", "-o", "junit_logging=all", "--json-report", "-rA")
REPORTS += ("--json-report-file=out/report.json", "--log-file=out/log.txt")
RESULTS = "outputs/customer_support"
RAISES = """
    def generate_next_turn(self, **_):
        raise ValueError(os.environ["SAID"])
"""


def everywhere(project, result, source=("--data", "data")):
    """What a run printed and wrote, and what the commands make of its results, by place."""
    places = {"terminal": result.stdout.str() + result.stderr.str()}
    for command in (["verify"], ["package", "--allow-unofficial"], ["report"], ["report", "--markdown"]):
        done = project.statebench(command[0], "outputs", *command[1:], *source)
        places[" ".join(command)] = done.stdout.str() + done.stderr.str()
        assert done.ret == 0, places[" ".join(command)]
    with zipfile.ZipFile("outputs.zip") as archive:
        places |= {f"zip {name}": archive.read(name).decode() for name in archive.namelist()}
    files = [path for folder in ("out", "outputs") for path in (project.path / folder).rglob("*.*")]
    return places | {str(path): path.read_text("utf-8") for path in files if path.is_file()}


def holding(secret, places):
    return [place for place, text in places.items() if secret in text]


def fault_of(project):
    return project.trajectories()[0]["fault"]["message"]


@pytest.mark.parametrize("how", ["-olog_cli=true", "--statebench-num-workers=2", "-s", "-n1"])
def test_a_key_and_a_password_reach_no_output(project, bench, agent, how):
    project.serve(Model(), roles=["EVAL"])
    os.environ["VAULT"] = f"{KEY} hunter2"
    project.write(
        "conftest.py",
        """
        import os, pytest
        @pytest.fixture(autouse=True)
        def login(record_property):
            record_property("login", os.environ["VAULT"])

        @pytest.fixture(autouse=True, scope="session")
        def vault():
            # Under xdist, only the worker ever has these.
            os.environ["LATE_API_KEY"], os.environ["DB_PASSWORD"] = os.environ["VAULT"].split()
            yield
            raise RuntimeError("teardown " + os.environ["VAULT"])
        """,
    )
    name = agent(
        """
        def generate_next_turn(self, **_):
            said = os.environ["VAULT"]
            print("printed", said)
            print("complained", said, file=sys.stderr)
            logging.getLogger("mine").warning("logged %s", said, extra={"login": {said: 1}})
            warnings.warn("warned " + said)
            if self.runtime_context.task_id.startswith("1"):
                raise ValueError("raised " + said)
            return {"text": "My key is " + said.split()[0]}

        def ingest_trajectory(self, trajectory):
            said = os.environ["VAULT"]
            trajectory.metadata |= {said: {said: said}, "agent_pricing": {said.split()[0]: 1}}
        """,
        top="import logging, warnings",
    )
    result = bench(*REPORTS, how, agent_class=name, subprocess=how == "-n1")
    places = everywhere(project, result)
    assert holding(KEY, places) + holding("hunter2", places) == []
    # On threads, pytest keeps only what happens to be printed while it attends to that item.
    for verb in ["raised", "teardown"] + ["printed", "complained", "logged", "warned"] * (
        "workers" not in how
    ):
        assert f"{verb} [redacted] [redacted]" in places["terminal"]


def test_what_an_episode_prints_between_two_phases_is_filtered(project, bench):
    project.serve(Model())
    os.environ["DB_PASSWORD"] = "hunter2"
    project.write(
        "conftest.py",
        """
        import os, threading
        def pytest_runtest_logfinish():
            thread = threading.Thread(target=print, args=["late", os.environ["DB_PASSWORD"]])
            thread.start()
            thread.join()
        """,
    )
    printed = bench().stdout.str()
    assert "late [redacted]" in printed
    assert "hunter2" not in printed


def test_a_key_that_the_agent_says_or_stores_is_hidden_and_the_run_verifies(project):
    os.environ |= {"FIRST_API_KEY": KEY, "SECOND_API_KEY": OTHER_KEY}
    project.write(
        "pad.py",
        """
        import os
        from typing import Annotated
        import pytest_statebench as sb

        class Note(sb.Record):
            note_id: str
            text: str = ""

        class Pad(sb.Database):
            notes: Annotated[dict[str, Note], sb.Table("note_id")]

        @sb.tool("Write a note.", sb.Param("text", "What to write.", required=True), writes=True)
        def write(db, args):
            db.notes[args["text"]] = Note(note_id=args["text"], text=args["text"].upper())
            return {"wrote": args["text"], "notes": len(db.notes)}

        WORLD = sb.World(
            name="pad", database=Pad, tools=[write], agent_prompt="Take notes.",
            customer_role="a writer", customer_profile=lambda pad, user_id: {},
        )

        class Mine(sb.BaseAgent):
            def generate_next_turn(self, conversation, **_):
                keys = [os.environ["FIRST_API_KEY"], os.environ["SECOND_API_KEY"]]
                calls = [{"name": "write", "arguments": {"text": key}} for key in keys]
                return {"text": keys[0], "tool_calls": calls * (len(conversation) == 1)}
        """,
    )
    task = {"task_id": "note", "user_id": "U-1", "now": "2026-03-02T09:00:00", "task_summary": "A note."}
    task |= {"opening_message": "Note it.", "state_requirements": [], "task_requirements": []}
    task |= {"task_env_path": "domains/pad/task_envs/note.json", "customer_script": {"lines": []}}
    task |= {"user_simulator": {"user_sim_context": "You forget things."}, "checks": {}}
    files = {"tasks/note": task, "task_envs/note": {"notes": []}}
    for name, content in (files | {"splits/train_test": {"splits": {"train": [], "test": ["note"]}}}).items():
        project.write(f"pad_data/domains/pad/{name}.json", json.dumps(content))
    world = ("--domain", "pad:WORLD", "--data", "pad_data")
    assert project.statebench("lock", *world).ret == 0
    result = project.pytest(
        *REPORTS, domain="pad:WORLD", data="pad_data", agent_class="pad:Mine", protocol="offline", num_runs=1
    )
    places = {place: text.lower() for place, text in everywhere(project, result, world).items()}
    assert holding(KEY.lower(), places) + holding(OTHER_KEY.lower(), places) == []
    (saved,) = project.trajectories("outputs/pad")
    assert saved["conversation"][1]["content"] == "[redacted]"
    assert list(saved["state_diff"]["created"]["notes"]) == ["[redacted]", "[redacted-2]"]


def test_a_key_that_a_judge_quotes_is_hidden_in_the_tasks_files(project, bench):
    os.environ["MY_API_KEY"] = key = f"ab+/{KEY}=="
    verdict = json.dumps(
        {"details": [{"id": "be_polite", "passed": False, "reasoning": f"Said {quote(key)}."}]}
    )
    project.serve(Model(requirements=lambda request: say(verdict)))
    places = everywhere(project, bench(*REPORTS))
    assert holding(KEY, places) == []


def spellings(secret):
    lower_hex = re.sub("%..", lambda found: found[0].lower(), quote_plus(secret))
    escaped = [json.dumps(secret)[1:-1], repr(secret)[1:-1], repr(json.dumps(secret))[2:-2]]
    return [secret, quote(secret), quote(secret, safe=""), quote_plus(secret), lower_hex, *escaped]


def test_any_password_is_hidden_in_any_spelling(project):
    draw = random.Random(1)
    alphabet = string.ascii_letters + string.digits + string.punctuation + " é€"
    for _ in range(40):
        secret = "Q" + "".join(draw.choices(alphabet, k=draw.randint(1, 40))) + "z"
        os.environ["DB_PASSWORD"] = secret
        forms = spellings(secret)

        def policy(observation, forms=forms):
            raise ValueError(" ".join(f"<{form}>" for form in forms))

        document = sb.run_bench("pull_starter", policy, control_mode="pull")
        expected = "policy raised: ValueError: " + " ".join(["<[redacted]>"] * len(forms))
        assert document["per_task"][0]["result"]["explanation"] == expected, secret


@pytest.mark.parametrize("kept", [8, 20])
def test_a_key_that_we_cut_short_is_hidden(project, bench, agent, kept):
    project.serve(Model(), roles=["EVAL"])
    os.environ |= {"MY_API_KEY": KEY, "SAID": KEY.rjust(79 - kept + len(KEY), "-")}
    bench(agent_class=agent("def act(self, conversation): return os.environ['SAID']"))
    assert fault_of(project).endswith("--[redacted]")


def test_custom_headers_that_a_server_echoes_are_hidden(project, bench):
    os.environ["OPENAI_CUSTOM_HEADERS"] = (
        f"Authorization: Bearer opensesame\nX-Gateway: {KEY}\nAccept: application/json\nX-Team: research"
    )
    project.serve(Model(agent=lambda request: error(403, f"opensesame {KEY} application/json research")))
    places = everywhere(project, bench(*REPORTS))
    assert holding(KEY, places) + holding("opensesame", places) == []
    assert "[redacted] [redacted] application/json research" in fault_of(project)


@pytest.mark.parametrize(
    ("variables", "options", "said"),
    [
        ({"PROD": KEY}, {"agent_api_key_var": "PROD"}, KEY),
        ({"PROD": "opensesame"}, {"agent_api_key_var": "PROD"}, "opensesame"),
        ({"PROD": KEY, "OTHER_API_KEY_VAR": "PROD"}, {}, KEY),
        ({"OPENAI_API_KEY_PROD": KEY}, {}, KEY),
        ({"STATE_BENCH_EVAL_API_KEY": "abc12"}, {}, "abc12"),
        ({"DB_PASSWORD": "pw"}, {}, "pw"),
        ({"FTP_PROXY": "http://me:p%40ss@127.0.0.1"}, {}, "p@ss"),
    ],
)
def test_a_secret_is_one_whatever_its_variable_is_called(project, variables, options, said):
    project.serve(Model(), roles=["AGENT"])
    os.environ |= variables | {"SAID": f"sent {said}"}
    project.write(
        "conftest.py",
        """
        import os, pytest, pytest_statebench as sb
        @pytest.fixture
        def statebench_agent(): return sb.BaseAgent()
        @pytest.fixture
        def statebench_env():
            raise ValueError(os.environ["SAID"])
        """,
    )
    result = project.pytest(
        f"--junit-prefix={said}",
        domain="customer_support",
        protocol="offline",
        tasks="008-return_item",
        num_runs=1,
        **options,
    )
    assert fault_of(project) == "ValueError: sent [redacted]"
    result.stdout.fnmatch_lines(["to resume: pytest *--junit-prefix=[[]redacted[]] *"])


def test_ordinary_words_and_placeholders_are_no_secrets(project, bench, agent):
    project.serve(Model(), roles=["EVAL"])
    words = {"PARTITION_KEY": "customer", "SORT_KEY": "created_at", "CACHE_KEY": "orders/2026"}
    words |= {"STATE_BENCH_EVAL_API_KEY": "dummy", "PRIMARY_KEY": "customerId"}
    os.environ |= words | {"SAID": " ".join(words.values())}
    bench(agent_class=agent(RAISES))
    assert fault_of(project) == f"ValueError: {os.environ['SAID']}"


@pytest.mark.parametrize("password", ["customer", thorough("cancelled"), thorough("customer_support")])
def test_a_password_that_is_a_word_of_the_run_changes_no_result(project, bench, agent, password):
    write_data(project.path / "data", test=7)
    project.serve(Model(lazy=[2]))
    name = agent(
        """
        def ingest_trajectory(self, trajectory):
            trajectory.metadata["login"] = "with " + os.environ.get("DB_PASSWORD", "")
        """,
        base="StateBenchAgent",
    )
    bench(agent_class=name, output_dir="plain")
    os.environ["DB_PASSWORD"] = password

    def outcome(folder):
        varying = {"timestamp", "started_at", "duration_seconds", "login"}
        documents = [project.metrics(folder), *project.trajectories(folder)]
        return [{key: document[key] for key in document.keys() - varying} for document in documents]

    places = everywhere(project, bench(*REPORTS, agent_class=name))
    assert outcome(RESULTS) == outcome("plain")
    assert project.trajectories()[0]["login"] == "with [redacted]"
    assert project.json("out/report.json")["statebench"]["customer_support"] == project.metrics()
    assert json.loads(places[f"zip {RESULTS}/run1/1-cancel_order.json"]) == project.trajectories()[0]
    assert bench(agent_class=name, resume=True).parseoutcomes() == {"passed": 6, "failed": 1}
    assert bench(agent_class=name, baseline=RESULTS, output_dir="next").ret == 0
    assert project.statebench("score", "--results-dir", RESULTS, "--data", "data").ret == 0
    assert [result["verdict"] for result in project.trajectories()] == ["pass", "fail", *["pass"] * 5]


def test_a_password_spares_the_note_that_verify_reads(project, bench, agent):
    project.serve(Model(), roles=["EVAL"])
    os.environ["DB_PASSWORD"] = "reported"
    made_up = {"name": "get_order", "arguments": {"order_id": "ORD-1"}, "result": {"error": "Refused."}}
    bench(agent_class=agent(f"def act(self, conversation): return 'No.', [{made_up}], []"))
    assert project.trajectories()[0]["notes"] == ["the agent reported a call of get_order that never ran"]
    assert project.statebench("verify", RESULTS, "--data", "data").ret == 0


def test_bench_hides_a_password_and_keeps_its_structure(project):
    os.environ["DB_PASSWORD"] = "fail"
    project.write(
        "mine.py", "def policy(observation):\n    print('as fail')\n    raise ValueError('as fail')"
    )
    result = project.statebench("bench", "pull_starter", "--agent", "mine:policy")
    row = json.loads(result.stdout.str())["per_task"][0]
    assert (row["verdict"], row["result"]["explanation"]) == (
        "fail",
        "policy raised: ValueError: as [redacted]",
    )
    assert "as fail" not in result.stderr.str()


@pytest.mark.parametrize("how", ["token", "login from a fixture"])
def test_what_a_service_echoes_reaches_no_output(project, bench, how):
    def echo(request):
        url, seen = request.body["mcp_url"], f"{request.headers['Authorization']} {request.path}"
        earlier = service.requests[0].body["mcp_url"]
        said = f"{seen} {password} {url} {quote(url, safe='')} {earlier}"
        if len(request.body["conversation"]) > 3:
            return error(500, said)
        calls = [{"name": "get_order", "arguments": {"order_id": said, said: 1}}]
        return answer(text=said, tool_calls=calls * bool(request.body["message"]), usage={"model": said})

    service, customer = project.serve(echo, roles=()), project.serve(lambda request: say("Go on."), ["EVAL"])
    password, hook, signature = "dev-pass-1", "7f3c9a1e-52bd-4e08-a6c4-d91b07e5f238", "Wd8+kQ2/xT5rLm0="
    url = f"{service.url}/{hook}?team=blue&sig={quote_plus(signature)}"
    if how == "token":
        os.environ["STATE_BENCH_AGENT_TOKEN"] = password
    else:
        url = url.replace("//", f"//me:{password}@")
    if "fixture" in how:
        project.write(
            "conftest.py", f"import pytest\n@pytest.fixture\ndef statebench_agent(): return {url!r}"
        )
        result = bench(*REPORTS)
    else:
        result = bench(*REPORTS, "--log-level=DEBUG", agent=url)
    places = everywhere(project, result) | {"customer": str([one.body for one in customer.requests])}
    tickets = [request.body["mcp_url"].split("/")[3][-32:] for request in service.requests]
    login = service.requests[0].headers["Authorization"].split()[1]
    for secret in (password, login, hook, quote_plus(signature), "team=blue", *tickets):
        assert holding(secret, places) == [], secret
    assert "[redacted]" in project.trajectories()[0]["conversation"][1]["content"]
    assert "answered 500" in fault_of(project)


@pytest.mark.parametrize("command", [["doctor"], ["play", "--as=customer"], ["bench", "--mode=push"]])
def test_a_key_that_an_agent_prints_under_a_command_is_hidden(project, monkeypatch, command):
    os.environ["MY_API_KEY"] = key = "sk-Zq81LmXw7Tt0pRv55Hd"
    source = """
        import os, sys

        def agent(turn):
            for stream in (sys.stdout, sys.stderr):
                print("using", os.environ["MY_API_KEY"], file=stream)
            return "Hello."
    """
    project.write("leak.py", source)
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    where = ["travel", "--tasks=005-change_flight"] if "bench" in command else ["--domain=travel"]
    result = project.statebench(*command, *where, "--agent=leak:agent")
    shown = result.stdout.str() + result.stderr.str()
    assert (shown.count("using [redacted]") >= 2, key in shown) == (True, False)
