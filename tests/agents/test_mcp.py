"""A service that calls the tools itself, at `mcp_url`."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache, partial
from urllib.parse import urlsplit
from urllib.request import HTTPError, ProxyHandler, Request, build_opener

import mcp
import pytest

import pytest_statebench as sb
from pytest_statebench.agents.remote import tool_server

from support.server import error
from support.services import (
    LOOK_UP,
    TASK,
    USAGE,
    answer,
    assert_plays_twenty,
    gathering,
    outcome,
    runner,
    solving,
)
from support.solver import MODEL, next_step, solve, tasks

OPENER = build_opener(ProxyHandler({}))
REVISIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


@pytest.fixture
def run(project):
    return runner(project)


@pytest.fixture
def serve(project, monkeypatch):
    # Each MCP client would read the environment, which pytest changes meanwhile, and load certificates.
    monkeypatch.setattr("httpx2._utils.getproxies", dict)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        os.environ.pop(name, None)
    return partial(project.serve, roles=())


@pytest.fixture
def new_server(monkeypatch):
    """The process's server has not been started by an earlier test."""
    monkeypatch.setattr(tool_server, "_started", cache(tool_server.ToolServer))


def post(url, body, **headers):
    """The status and the JSON of the reply."""
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    try:
        reply = OPENER.open(
            Request(url, body if isinstance(body, bytes) else json.dumps(body).encode(), headers)
        )
    except HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, json.load(reply) if "json" in reply.headers.get("Content-Type", "") else None


def rpc(url, params, method="tools/call", **headers):
    return post(url, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, **headers)


def solving_over_mcp(request):
    url, prompt, talk = (request.body[key] for key in ("mcp_url", "system_prompt", "conversation"))
    made = [vars(call) for call in next_step(prompt, talk).tool_calls]
    for call in made:
        rpc(url, call)
    return answer(text=next_step(prompt, [*talk, {"role": "assistant", "tool_calls": made}]).text)


def test_a_service_with_the_mcp_client_plays_in_the_old_and_the_new_revision(project, serve):
    model, histories, spoken = serve(solve), {}, set()

    async def take_turn(step):
        history = histories.setdefault(
            step["episode"], [{"role": "system", "content": step["system_prompt"]}]
        )
        history.append({"role": "user", "content": step["message"]})
        mode, usage = list(REVISIONS)[list(histories).index(step["episode"]) % 2], []
        while True:
            _, reply = post(f"{model.url}/v1/chat/completions", {"model": MODEL, "messages": history})
            history.append(message := reply["choices"][0]["message"])
            usage.append(USAGE)
            if "tool_calls" not in message:
                return answer(text=message["content"], usage=usage)
            async with mcp.Client(step["mcp_url"], mode=mode) as client:
                spoken.add(client.protocol_version)
                for wanted in (call["function"] for call in message["tool_calls"]):
                    result = await client.call_tool(wanted["name"], json.loads(wanted["arguments"]))
                    history.append({"role": "tool", "content": result.content[0].text})

    service = serve(gathering(16, lambda request: asyncio.run(take_turn(request.body))))
    assert_plays_twenty(project, service.url, model)
    assert spoken == set(REVISIONS.values())
    assert project.statebench("verify", "outputs").ret == 0


def test_64_episodes_at_once_each_see_only_their_own_world(project, serve):
    barrier, seen = threading.Barrier(64), {}
    preparing = [call for turn in tasks()[1].extra["solution"] for call in turn["calls"]]
    returning = preparing.pop()

    async def take_turn(request):
        """Half of them make the return, and once all have, each looks at the order."""
        async with mcp.Client(request.body["mcp_url"]) as client:
            for call in [*preparing[-2:], returning] if request.number % 2 else ():
                await client.call_tool(**call)
            barrier.wait(120)
            seen[request.number] = (await client.call_tool(**LOOK_UP)).content[0].text
        return error(500)

    service = serve(lambda request: asyncio.run(take_turn(request)))
    document = sb.run_bench(
        "customer_support", service.url, control_mode="push", tasks=TASK, num_runs=64, num_workers=64
    )
    assert [row for row in document["per_task"] if row["verdict"] == "void"] == []
    assert seen[0] != seen[1]
    assert seen == {number: seen[number % 2] for number in range(64)}
    assert len({urlsplit(request.body["mcp_url"]).port for request in service.requests}) == 1


def test_bad_requests_get_errors_and_the_episode_goes_on(project, run, serve):
    got = {}

    def trying(request):
        url = request.body["mcp_url"]
        if not got:
            hello = {"capabilities": {}, "clientInfo": {"name": "old", "version": "1"}}
            got["old"] = rpc(url, hello | {"protocolVersion": "2024-11-05"}, "initialize")[1]["result"]
            got["tools"] = rpc(url, {}, "tools/list", Host="host.docker.internal")[1]["result"]["tools"]
            got["errors"] = [
                rpc(url, call)[1]["result"]
                for call in (
                    {"name": "fly"},
                    {"name": "get_order", "arguments": {"order_id": "x" * 1_100_000}},
                )
            ]
            got["invalid"] = rpc(url, {"name": "get_order", "arguments": [1]})[1]["error"]["code"]
            got["statuses"] = [
                post(url, b"{not JSON")[0],
                post(url, b"", **{"Content-Length": "5000000"})[0],
                post(url, b"", Origin="http://127.0.0.1:1")[0],
                rpc(url[:-10] + "000000/mcp", LOOK_UP)[0],
            ]
        return solving(request)

    service = serve(trying)
    run(agent=service.url)
    step = service.requests[0].body
    assert got["old"]["protocolVersion"] == "2024-11-05"
    assert [(tool["name"], tool["inputSchema"]) for tool in got["tools"]] == [
        (tool["name"], tool["parameters"]) for tool in step["tools"]
    ]
    assert [
        (result["isError"], json.loads(result["content"][0]["text"])["error"]) for result in got["errors"]
    ] == [
        (True, "Unknown tool: fly"),
        (True, "The arguments are longer than 1,000,000 characters."),
    ]
    assert (got["invalid"], got["statuses"]) == (-32602, [400, 413, 403, 404])
    assert outcome(project) == ("pass", "")
    assert rpc(step["mcp_url"], LOOK_UP)[0] == 404


def test_a_call_between_two_steps_is_refused(project, run, serve):
    service = serve(solving)

    def customer(request):
        customer.got = rpc(service.requests[0].body["mcp_url"], LOOK_UP)[1]["result"]
        return error(401)

    project.serve(customer, roles=["EVAL"])
    run(agent=service.url)
    assert "only while the request for a step is open" in customer.got["content"][0]["text"]
    assert project.trajectories()[0]["tool_calls"] == 1


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [(error(503, headers={"Retry-After": "0"}), "void"), (error(500), "fail"), (None, "fail")],
)
def test_an_outage_a_crash_and_a_hang_after_a_call(project, run, serve, clock, reply, verdict):
    over = threading.Event()

    def calling(request):
        rpc(request.body["mcp_url"], LOOK_UP)
        if not reply:
            clock.advance(61)
            over.wait(60)
        return reply or error(503)

    service = serve(calling)
    run(agent=service.url, timeout=60)
    over.set()
    assert (outcome(project)[0], len(service.requests), project.trajectories()[0]["tool_calls"]) == (
        verdict,
        1,
        1,
    )


def test_a_bug_in_a_tool_is_void_though_the_service_carries_on(project, run, serve, monkeypatch):
    monkeypatch.setattr("pytest_statebench.domains.customer_support.tools.lookups.find", lambda *args: 1 / 0)
    run(agent=serve(solving_over_mcp).url)
    assert outcome(project) == ("void", "the tool get_order has a bug: ZeroDivisionError('division by zero')")


def test_a_service_that_calls_no_tool_is_pointed_to_the_option(project, run, serve):
    run(agent=serve(lambda request: error(500, "fetch failed")).url).stdout.fnmatch_lines(
        ["note: *tools-url*"]
    )


def test_without_the_library_only_a_service_that_needs_it_is_stopped(
    project, run, serve, monkeypatch, new_server
):
    def apologising(request):
        with suppress(OSError):
            rpc(request.body["mcp_url"], LOOK_UP)
        return answer(text="Sorry, my tools are down.")

    monkeypatch.setitem(sys.modules, "mcp", None)
    assert run(agent=serve(solving).url, output_dir="plain").ret == 0
    service = serve(apologising)
    result = run(agent=service.url, num_runs=2)
    assert (result.ret, outcome(project)[0]) == (10, "void")
    result.stdout.fnmatch_lines(["stopped: *pip install 'pytest-statebench[[]mcp[]]'*"])
    assert run(agent=service.url, tools_url="http://localhost").ret == 4


@pytest.mark.parametrize("patient", [True, False])
def test_the_servers_start_is_not_held_against_the_agent(
    project, run, serve, clock, monkeypatch, new_server, patient
):
    loading, loaded, real = threading.Event(), threading.Event(), tool_server.import_module

    def slowly(name):
        if name.endswith("mcp_app"):
            clock.advance(10)
            loading.set()
            assert patient or loaded.wait(60)
        return real(name)

    def giving_up(request):
        url = urlsplit(request.body["mcp_url"])
        with socket.create_connection((url.hostname, url.port)) as connection:
            connection.sendall(f"POST {url.path} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            assert loading.wait(60)
        return error(500, "timed out")

    monkeypatch.setattr(tool_server, "import_module", slowly)
    run(agent=serve(solving_over_mcp if patient else giving_up).url, timeout=5)
    loaded.set()
    assert outcome(project) == (("pass", "") if patient else ("void", tool_server.GAVE_UP))


def test_a_run_that_never_uses_mcp_never_loads_it(project, serve):
    code = (
        "import sys, pytest_statebench as sb\n"
        f"print(sb.run_bench('customer_support', sys.argv[1], control_mode='push', tasks={TASK!r})['per_task'][0]"
        "['verdict'], {'mcp', 'uvicorn', 'a2a', 'openai'} & sys.modules.keys())"
    )
    url = serve(lambda request: error(500)).url
    assert subprocess.check_output([sys.executable, "-c", code, url], text=True) == "fail set()\n"


def test_tools_url_names_the_host_and_the_port(project, run, serve, new_server):
    service = serve(solving_over_mcp)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        url = f"http://localhost:{taken.getsockname()[1]}"
        assert run(agent=service.url, tools_url=url).ret == 10
        assert "another port" in outcome(project)[1]
    assert run(agent=service.url, tools_url=url).ret == 0
    assert service.requests[0].body["mcp_url"].startswith(f"{url}/")
    run("-n2", agent=service.url, tools_url=url).stderr.fnmatch_lines(["*cannot share the port*"])


@pytest.mark.parametrize(
    ("url", "interface"),
    [(None, "127.0.0.1"), ("http://[::1]:80/", "::1"), ("http://host.docker.internal", "0.0.0.0")],
)
def test_only_another_host_opens_the_server_beyond_loopback(url, interface):
    assert tool_server.Address.parse(url).interface == interface


@pytest.mark.parametrize("url", ["localhost:80", "https://localhost", "http://localhost/mcp"])
def test_a_tools_url_that_we_cannot_serve_is_refused(run, serve, url):
    run(agent=serve(solving).url, tools_url=url).stderr.fnmatch_lines(["*must be http://HOST*"])
