"""Services for the tests of HTTP and A2A agents, all on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial

import pytest

from support.server import raw
from support.shared import CHECKOUT
from support.solver import CALL_COST, MODEL, next_step, some_tasks

TASK = "008-return_item"
TOKEN = "tok-Hq4Zr8Lw2Nc6Vb0Xs"
LOOK_UP = {"name": "get_order", "arguments": {"order_id": "ORD-5179"}}
USAGE = {"model": MODEL, "input_tokens": 100, "cached_input_tokens": 20, "output_tokens": 10}


def answer(**reply):
    return raw(json.dumps(reply).encode())


def solving(request):
    """An HTTP agent that plays the known solution, by `tool_calls`."""
    step = next_step(request.body["system_prompt"], request.body["conversation"])
    return answer(text=step.text, tool_calls=[vars(call) for call in step.tool_calls], usage=USAGE)


def runner(project):
    """Runs pytest on one bundled task."""
    return partial(project.pytest, domain="customer_support", tasks=TASK, num_runs=1)


def outcome(project):
    """The only episode's verdict and fault."""
    (saved,) = project.trajectories()
    return saved["verdict"], (saved["fault"] or {}).get("message", "")


def assert_plays_twenty(project, url, model):
    """Each task passes with 16 in flight, and costs what `model` was asked."""
    result = runner(project)(agent=url, tasks=some_tasks(20), num_workers=16)
    assert (result.ret, result.parseoutcomes().get("passed")) == (0, 20), result.stdout.str()
    costs = [saved["usage"]["agent"]["cost_usd"] for saved in project.trajectories()]
    assert sum(costs) == pytest.approx(len(model.requests) * CALL_COST)


def gathering(count, handler):
    """Holds the first requests until `count` are open at once."""
    barrier = threading.Barrier(count)

    def gather(request):
        if request.number < count:
            barrier.wait(120)
        return handler(request)

    return gather


@contextmanager
def example_service(file, model):
    """The URL of one of the examples that are programs, running on that model server."""
    variables = {
        "CHAT_BASE_URL": f"{model.url}/v1",
        "CHAT_MODEL": MODEL,
        "CHAT_API_KEY": "dummy",
        "PORT": "0",
    }
    command = [sys.executable if file.endswith(".py") else "node", CHECKOUT / "agents" / file]
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@contextmanager
def closed_port():
    """A URL that is ours, and at which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"
