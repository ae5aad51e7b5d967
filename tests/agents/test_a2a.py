"""An A2A agent, served by a2a-sdk."""

import asyncio
import json
import os
import runpy
import socket
import sys
import threading
from contextlib import ExitStack
from functools import partial

import pytest
import uvicorn
from a2a import helpers
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, TaskState
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

import pytest_statebench as sb

from support.server import error, in_turn, say
from support.services import (
    LOOK_UP,
    TASK,
    TOKEN,
    answer,
    assert_plays_twenty,
    closed_port,
    gathering,
    outcome,
    runner,
)
from support.shared import CHECKOUT
from support.solver import MODEL, next_step

CARD = "/.well-known/agent-card.json"


@pytest.fixture
def run(project):
    return runner(project)


@pytest.fixture
def host():
    """Serves `build(url)`, and gives the agent's address."""
    with ExitStack() as stack:

        def host(build):
            listener = socket.create_server(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            server = uvicorn.Server(uvicorn.Config(build(url), log_config=None, ws="none", lifespan="off"))
            threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
            stack.callback(vars(server).update, should_exit=True, force_exit=True)
            return f"a2a+{url}"

        yield host


def card(url, version="1.0"):
    if version == "0.3":
        return {"name": "old", "url": url, "protocolVersion": "0.3.0", "preferredTransport": "JSONRPC"}
    binding = "HTTP+JSON" if version == "rest" else "JSONRPC"
    return {"supportedInterfaces": [{"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}]}


def serving(execute, version="1.0"):
    class Executor(AgentExecutor):
        async def execute(self, context, queue):
            await execute(context, queue)

        async def cancel(self, context, queue):
            pass

    def build(url):
        handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), AgentCard())
        rpc = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=version == "0.3")
        routes = create_rest_routes(handler) if version == "rest" else rpc
        return Starlette(routes=[Route(CARD, JSONResponse(card(url, version))), *routes])

    return build


def card_only(response):
    return lambda url: Starlette(routes=[Route(CARD, response)])


def next_action(heard):
    """The known solution's, one call at a time, from the messages that the agent has had."""
    transcript = [
        {"role": "assistant", "tool_calls": [text]}
        if text.startswith("Tool '")
        else {"role": "user", "content": text}
        for text in heard
    ]
    step = next_step(heard[0], transcript)
    return (
        vars(step.tool_calls[0])
        if step.tool_calls
        else {"name": "respond", "arguments": {"content": step.text}}
    )


def solver(reply):
    contexts = {}

    async def execute(context, queue):
        contexts.setdefault(context.context_id, []).append(context.get_user_input())
        await reply(next_action(contexts[context.context_id]), context, queue)

    return execute


async def as_message(write, action, context, queue):
    await queue.enqueue_event(helpers.new_message([write(action)]))


async def as_task(state, action, context, queue):
    task = context.current_task or helpers.new_task_from_user_message(context.message)
    if not context.current_task:
        await queue.enqueue_event(task)
    updater, parts = TaskUpdater(queue, task.id, task.context_id), [helpers.new_text_part(json.dumps(action))]
    if state == TaskState.TASK_STATE_COMPLETED:
        await updater.add_artifact(parts)
        parts = [helpers.new_text_part("Done.")]
    await updater.update_status(state, updater.new_agent_message(parts))


def tagged(action):
    old = {"name": action["name"], "kwargs": action["arguments"]}
    return helpers.new_text_part(f"Let me see.\n<json>{json.dumps(old)}</json>")


def in_prose(action):
    fenced = f"<think>Hm.</think>```json\n{json.dumps(action)}\n```"
    return helpers.new_text_part(action["arguments"]["content"] if action["name"] == "respond" else fenced)


def test_the_example_plays_and_tells_an_outage_from_a_fail(project, host):
    def answering(request):
        heard = [item["content"] for item in request.body["messages"] if item["role"] == "user"]
        return say(json.dumps(next_action(heard)))

    model = project.serve(gathering(16, answering), roles=())
    os.environ |= {"CHAT_BASE_URL": f"{model.url}/v1", "CHAT_MODEL": MODEL, "CHAT_API_KEY": "dummy"}
    example = runpy.run_path(CHECKOUT / "agents/a2a_example.py")
    url = host(lambda url: example["application"](url, example["Assistant"]()))
    assert_plays_twenty(project, url, model)
    for status, verdict in ((401, "void"), (400, "fail")):
        model.handler = in_turn(error(status))
        document = sb.run_bench("customer_support", url, control_mode="push", tasks=TASK)
        assert (document["agent"], document["per_task"][0]["verdict"]) == ("A2A agent", verdict)


@pytest.mark.parametrize(
    ("version", "reply"),
    [
        ("0.3", partial(as_message, tagged)),
        ("0.3", partial(as_task, TaskState.TASK_STATE_COMPLETED)),
        ("rest", partial(as_message, in_prose)),
        ("1.0", partial(as_message, helpers.new_data_part)),
        ("1.0", partial(as_task, TaskState.TASK_STATE_INPUT_REQUIRED)),
    ],
)
def test_each_version_and_form_of_reply_plays_and_keeps_integers(project, run, host, version, reply):
    assert run(agent=host(serving(solver(reply), version))).ret == 0
    calls = [
        call for item in project.trajectories()[0]["conversation"] for call in item.get("tool_calls") or ()
    ]
    assert repr(calls[-1]["arguments"]["amount"]) == "171"


def test_a_fixture_may_give_the_url(project, run, host):
    url = host(serving(solver(partial(as_message, tagged))))
    project.write("conftest.py", f"import pytest\n@pytest.fixture\ndef statebench_agent(): return {url!r}")
    assert run().ret == 0
    assert run(resume=True).ret == 4


def message(*parts, **fields):
    return answer(result={"message": {"messageId": "1", "role": "ROLE_AGENT", "parts": list(parts)} | fields})


def task(state, **fields):
    return {"id": "t", "contextId": "theirs", "status": {"state": f"TASK_STATE_{state}"}} | fields


@pytest.fixture
def scripted(project, host):
    """An agent whose card is at one origin, and which gives these replies at another."""

    def scripted(*replies):
        scripted.server = project.serve(in_turn(*replies), roles=())
        return host(card_only(JSONResponse(card(scripted.server.url))))

    return scripted


@pytest.mark.parametrize(
    ("reply", "verdict", "said"),
    [
        (error(503), "void", "answered 503"),
        (error(500), "fail", "answered 500"),
        (answer(error={"code": -32603, "message": "KeyError"}), "fail", "KeyError"),
        (answer(error={"code": -32601, "message": "No method"}), "void", "does not take our messages"),
        (answer(result={"task": task("FAILED")}), "fail", "ended as failed"),
        (answer(result={"task": task("AUTH_REQUIRED")}), "void", "asks for credentials"),
        (answer(text="Hello"), "fail", "not in A2A"),
        (message({"text": "x" * 5_000_000}), "fail", "limit of 4 MiB"),
        (message({"data": {"say": "Hi"}}), "fail", "no name and arguments"),
        (message({"text": '{"name": "respond"}'}), "fail", "as content"),
        (message({"data": {"tool_calls": [{"tool_name": "fly"}]}}), "fail", "after 50 messages"),
    ],
)
def test_whose_fault_a_reply_is(scripted, reply, verdict, said):
    (row,) = sb.run_bench("customer_support", scripted(reply), control_mode="push", tasks=TASK)["per_task"]
    assert (row["verdict"], said in row["result"]["explanation"]) == (verdict, True)


def test_a_task_that_is_under_way_is_waited_for_and_its_context_kept(project, run, scripted):
    done = task("COMPLETED", artifacts=[{"artifactId": "a", "parts": [{"data": LOOK_UP}]}])
    run(agent=scripted(answer(result={"task": task("WORKING")}), answer(result=done), error(500)))
    first, poll, second = (request.body for request in scripted.server.requests)
    assert (
        '{"type": "function", "function": {"name": "get_order"'
        in first["params"]["message"]["parts"][0]["text"]
    )
    assert (poll["method"], second["params"]["message"]["contextId"]) == ("GetTask", "theirs")
    assert "taskId" not in second["params"]["message"]
    assert second["params"]["message"]["parts"][0]["text"].startswith("Tool 'get_order' result: {")


def test_a_hang_fails_at_the_limit(project, run, host, clock):
    async def hang(context, queue):
        clock.advance(61)
        await asyncio.Future()

    run(agent=host(serving(hang)), timeout=60)
    assert outcome(project) == ("fail", "the agent timed out: it used more than its 60 s")


@pytest.mark.parametrize(
    "response",
    [Response(status_code=404), Response(status_code=500), Response("<html>"), JSONResponse(card("nowhere"))],
)
def test_a_card_that_cannot_be_used_stops_the_run(project, host, response):
    document = sb.run_bench("customer_support", host(card_only(response)), control_mode="push", tasks=TASK)
    assert document["per_task"][0]["verdict"] == "void"
    assert "127.0.0.1" not in document["stopped"]


def test_an_agent_that_cannot_be_reached_is_void(project, run, monkeypatch):
    monkeypatch.setattr("pytest_statebench.clients.backoff.FIRST_PAUSE", 0)
    with closed_port() as url:
        assert run(agent=f"a2a+{url}").ret == 10
    assert "cannot be reached" in outcome(project)[1]


def test_credentials_go_to_the_agents_origin_and_follow_no_card_to_another(project, run, host, scripted):
    os.environ["STATE_BENCH_AGENT_TOKEN"], seen = TOKEN, set()

    def build(url):
        def route(request):
            seen.add((request.method, request.headers["Authorization"], request.url.query))
            return JSONResponse(card(url) if request.method == "GET" else {"error": {"message": TOKEN}})

        return Starlette(routes=[Route("/{rest:path}", route, methods=["GET", "POST"])])

    run(agent=f"{host(build)}?key=k1Zx")
    assert seen == {(method, f"Bearer {TOKEN}", "key=k1Zx") for method in ("GET", "POST")}
    assert outcome(project)[1].endswith("[redacted])")
    assert run(agent=f"{scripted(error(401))}?key=k1Zx").ret == 10
    (request,) = scripted.server.requests
    assert (request.path, request.headers["Authorization"]) == ("/", None)
    assert "its card names another host" in outcome(project)[1]


def test_a_missing_library_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "a2a", None)
    with closed_port() as url:
        run(agent=f"a2a+{url}").stderr.fnmatch_lines(["*pip install 'pytest-statebench[[]a2a[]]'*"])
