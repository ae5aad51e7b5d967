"""A service that gets a POST for each step."""

import os
import random
import socket
import threading
from base64 import b64encode
from contextlib import suppress
from functools import partial

import pytest

import pytest_statebench as sb

from support.server import DROP, Verbatim, error, in_turn, raw
from support.services import (
    LOOK_UP,
    TASK,
    TOKEN,
    USAGE,
    answer,
    assert_plays_twenty,
    closed_port,
    example_service,
    gathering,
    outcome,
    runner,
    solving,
)
from support.shared import CHECKOUT
from support.solver import CALL_COST, solve, some_tasks


@pytest.fixture
def run(project):
    return runner(project)


@pytest.fixture
def pauses(clock, monkeypatch):
    """Each pause between two tries is noted, and moves the clock on."""
    seen = []

    async def sleep(seconds):
        seen.append(seconds)
        clock.advance(seconds)

    monkeypatch.setattr("pytest_statebench.agents.remote.background.sleep", sleep)
    monkeypatch.setattr("pytest_statebench.clients.backoff.pause_after", lambda tries: 4)
    return seen


@pytest.fixture
def serve(project):
    return partial(project.serve, roles=())


def test_the_javascript_example_plays_and_tells_an_outage_from_a_fail(project, run, serve):
    model = serve(gathering(16, solve))
    with example_service("http_example.mjs", model) as url:
        assert_plays_twenty(project, url, model)
        for status, verdict in ((429, "void"), (400, "fail")):
            model.handler = in_turn(error(status))
            document = sb.run_bench("customer_support", url, control_mode="push", tasks=TASK)
            assert document["per_task"][0]["verdict"] == verdict


def test_the_steps_of_an_episode(project, run, serve):
    service = serve(solving)
    assert run(agent=service.url, num_runs=2).ret == 0
    first, second, third, *_ = steps = [request.body for request in service.requests]
    assert list(first) == [
        *("episode", "system_prompt", "message", "tool_results", "conversation", "tools", "mcp_url")
    ]
    assert (first["conversation"], first["tool_results"]) == (
        [{"role": "user", "content": first["message"]}],
        [],
    )
    saved = project.trajectories()[0]
    assert (second["message"], second["tool_results"]) == (None, saved["conversation"][1]["tool_calls"])
    assert (third["conversation"], third["tool_results"]) == (saved["conversation"][:3], [])
    assert len({step["episode"] for step in steps}) == len({step["mcp_url"] for step in steps}) == 2
    assert "Authorization" not in service.requests[0].headers
    assert (saved["agent_name"], saved["notes"]) == ("HTTP agent", [])
    assert project.statebench("verify", "outputs").ret == 0


@pytest.mark.parametrize(
    ("reply", "verdict", "stops", "said"),
    [
        *((error(status), "void", False, f"answered {status}") for status in (429, 502, 503, 504)),
        *((error(status), "void", True, f"answered {status}") for status in (401, 403, 404, 405)),
        *((error(status, "Oops"), "fail", False, "Oops") for status in (400, 422, 500)),
        (DROP, "void", False, "broke off"),
        (
            Verbatim(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"text": "Hi"}'),
            "void",
            False,
            "broke off",
        ),
        (raw(b"<html>\x1b[2J"), "fail", False, "not a JSON object with text or tool_calls (<html>[2J)"),
        (answer(message="Hello"), "fail", False, "with text or tool_calls"),
        (answer(text=7), "fail", False, "must be a str"),
        (answer(tool_calls=[LOOK_UP | {"arguments": "{}"}]), "fail", False, "must be a dict"),
        (answer(tool_calls=[{"name": "fly"}]), "fail", False, "not a tool"),
        (answer(text="Hi", usage={"prompt_tokens": 1}), "fail", False, "usage cannot be read"),
        (answer(text="x" * 5_000_000), "fail", False, "limit of 4 MiB"),
        (raw(b"[" * 100_000), "fail", False, "not a JSON object"),
    ],
)
def test_whose_fault_a_reply_is(project, serve, reply, verdict, stops, said):
    service = serve(in_turn(reply))
    document = sb.run_bench("customer_support", service.url, control_mode="push", tasks=TASK)
    (row,) = document["per_task"]
    assert (row["verdict"], "stopped" in document, len(service.requests)) == (verdict, stops, 1)
    assert said in row["result"]["explanation"]


def test_no_reply_is_taken_for_an_outage_or_breaks_the_harness(project, serve):
    draw = random.Random(1)
    leaves = [None, True, -1, 1e400, "", "get_order", "\ud800", {}, [], LOOK_UP, USAGE]

    def anything(depth):
        if not depth or draw.random() < 0.4:
            return draw.choice(leaves)
        keys = draw.sample(["text", "tool_calls", "usage", "name", "arguments"], 2)
        return draw.choice([[anything(depth - 1)], {key: anything(depth - 1) for key in keys}])

    service = serve(lambda request: answer(text=anything(0), tool_calls=anything(3)))
    options = {"control_mode": "push", "tasks": TASK, "num_runs": 30, "output_dir": "out"}
    document = sb.run_bench("customer_support", service.url, **options)
    assert {row["verdict"] for row in document["per_task"]} == {"fail"}
    assert not any((saved["fault"] or {}).get("traceback") for saved in project.trajectories("out"))


def test_a_service_that_keeps_failing_stops_the_run(run, serve):
    service = serve(in_turn(error(503)))
    result = run(agent=service.url, tasks=some_tasks(12))
    assert (result.ret, len(service.requests)) == (10, 5)
    result.stdout.fnmatch_lines(["stopped: the service answered 503*"])


def test_a_service_that_cannot_be_reached_is_tried_again_and_stops_the_run(project, run, pauses):
    with closed_port() as url:
        result = run(agent=url, tasks=some_tasks(3), timeout=1)
    assert (result.ret, outcome(project)[0], pauses) == (10, "void", [4, 4])
    result.stdout.fnmatch_lines(["stopped: the service cannot be reached*"])


def test_a_step_is_sent_again_when_the_service_asks_and_the_wait_is_not_charged(project, run, serve, pauses):
    busy = error(429, headers={"Retry-After": "100"})
    service = serve(lambda request: solving(request) if request.number else busy)
    assert run(agent=service.url, timeout=60).ret == 0
    assert (service.requests[0].body, pauses) == (service.requests[1].body, [100])
    assert project.trajectories()[0]["cost_usd"] == pytest.approx((len(service.requests) - 1) * CALL_COST)


@pytest.mark.parametrize("start", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n"])
def test_a_reply_that_never_comes_or_never_ends_fails_at_the_limit(project, run, clock, start):
    hung_up = threading.Event()

    def stall(listener):
        connection, _ = listener.accept()
        with connection, suppress(OSError):
            connection.recv(1)
            connection.sendall(start)
            clock.advance(61)
            while start and not hung_up.wait(0.01):
                connection.sendall(b" ")
            while connection.recv(65536):
                pass
        hung_up.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=stall, args=[listener], daemon=True).start()
        run(agent=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60)
    assert outcome(project) == ("fail", "the agent timed out: it used more than its 60 s")
    assert hung_up.wait(60)


def test_the_cost_of_a_step_that_was_never_answered_is_unknown(project, run, serve):
    run(agent=serve(in_turn(answer(tool_calls=[LOOK_UP], usage=[USAGE, USAGE]), DROP)).url)
    spend = project.trajectories()[0]["usage"]["agent"]
    assert (spend["cost_usd"], spend["known_cost_usd"]) == (None, pytest.approx(2 * CALL_COST))


def test_the_token_goes_to_the_service_and_follows_no_redirect(project, run, serve):
    os.environ["STATE_BENCH_AGENT_TOKEN"] = f" {TOKEN}\n"
    elsewhere = serve(solving)
    service = serve(in_turn(raw(b"", 307, {"Location": elsewhere.url})))
    assert run(agent=service.url).ret == 10
    assert (service.requests[0].headers["Authorization"], elsewhere.requests) == (f"Bearer {TOKEN}", [])
    assert "give the final URL" in outcome(project)[1]


def test_the_token_alone_configures_no_model(project, run):
    os.environ["STATE_BENCH_AGENT_TOKEN"] = TOKEN
    assert run().ret == 0
    assert project.trajectories()[0]["agent_name"] == "reference"


def test_a_login_and_a_query_are_sent_and_are_no_part_of_the_agents_identity(project, run, serve):
    service = serve(solving)
    url = service.url.replace("//", "//me:Zq%407x@") + "/step?key=k1Zx"
    assert run(agent=url, agent_version="1").ret == 0
    request, count = service.requests[0], len(service.requests)
    assert (request.path, request.headers["Authorization"]) == (
        "/step?key=k1Zx",
        f"Basic {b64encode(b'me:Zq@7x').decode()}",
    )
    assert run(agent=f"{service.url}/step?key=k2Zx", agent_version="1", resume=True).ret == 0
    assert run(agent=f"{service.url}/other", agent_version="1", resume=True).ret == 4
    assert run(agent=url, agent_version="2", resume=True).ret == 4
    assert len(service.requests) == count


def test_a_fixture_may_give_the_url_and_a_resume_then_needs_a_version(project, run, serve):
    url = serve(solving).url
    project.write("conftest.py", f"import pytest\n@pytest.fixture\ndef statebench_agent(): return {url!r}")
    assert run().ret == 0
    run(resume=True).stderr.fnmatch_lines(["*a service that was given no version*"])


def test_the_manuals_commands_and_replies_work(project, serve):
    page = (CHECKOUT / "docs/services.md").read_text("utf-8")
    call, text = (raw(line.encode()) for line in page.splitlines() if line.startswith('{"'))
    service = serve(lambda request: call if request.body["message"] else text)
    doctor, run = (
        line.replace("http://127.0.0.1:8080", service.url).replace("travel", "customer_support").split()[2:]
        for line in page.splitlines()
        if line.startswith("$ ")
    )
    assert project.statebench(*run, "--tasks", TASK, "--num-runs", "1").ret == 1
    assert outcome(project) == ("fail", "")
    project.statebench(*doctor).stdout.fnmatch_lines(
        ["ok    agent's first turn: 1 tool call(s), 1 model*, $0.0015"]
    )


@pytest.mark.parametrize(
    ("url", "token", "said"),
    [
        ("ftp://127.0.0.1", "", "cannot be read"),
        ("http://", "", "cannot be read"),
        ("http://127.0.0.1:99999", "", "cannot be read"),
        ("a2a+http://127.0.0.1:port", "", "cannot be read"),
        ("http://me:Zq7x@127.0.0.1", TOKEN, "drop one"),
        ("http://127.0.0.1", f"Bearer {TOKEN}", "the token alone"),
    ],
)
def test_a_bad_url_or_token_is_refused_beforehand(run, url, token, said):
    os.environ["STATE_BENCH_AGENT_TOKEN"] = token
    result = run(agent=url)
    assert (result.ret, said in result.stderr.str()) == (4, True)
