import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import pytest_statebench as sb

OPENENV_PYTHON = os.environ.get("OPENENV_PYTHON")
"""Of an environment that has `openenv`, which needs an older `mcp` than ours."""
NO_ANALYTICS = {
    "GRADIO_ANALYTICS_ENABLED": "False",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "ENABLE_WEB_INTERFACE": "false",
}


@contextmanager
def serving(name, python=sys.executable):
    command = [python, Path(__file__).parent / "servers" / name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | NO_ANALYTICS) as process:
        try:
            process.url = f"http://127.0.0.1:{int(process.stdout.readline())}"
            yield process
        finally:
            process.kill()


def killing(server, action):
    def policy(obs):
        if obs["count"] == 1:
            server.kill()
            server.wait()
        return action

    return policy


class TestHttp:
    @pytest.fixture(scope="class")
    @staticmethod
    def spec():
        with serving("counter_http.py") as server:
            yield {"url": server.url + "/", "spec": {"goal": 3}}

    @pytest.mark.parametrize(
        ("policy", "verdict"), [("reference", "pass"), (lambda obs: "add", "pass"), ("noop", "fail")]
    )
    def test_an_episode(self, play, spec, policy, verdict):
        row = play("http", policy, spec, evidence_class="live_lane")
        assert (row["verdict"], row["result"]["components"]["steps"]) == (verdict, 3)
        assert (row["evidence_class"], row["overclaim"]) == ("live_lane", False)

    @pytest.mark.parametrize(
        ("action", "verdict", "message"),
        [
            ("jump", "fail", "refused the action"),
            (object(), "fail", "not JSON"),
            ("crash", "void", "answered 500"),
            ("garble", "void", "state: Field required"),
        ],
    )
    def test_whose_fault(self, play, spec, action, verdict, message):
        row = play("http", lambda obs: action, spec)
        assert row["verdict"] == verdict
        assert message in row["result"]["explanation"]

    def test_a_call_times_out(self, play, spec):
        assert "timed out" in play("http", lambda obs: "sleep", spec | {"timeout": 0.2})["error"]

    def test_a_server_without_a_reference_says_so(self, play, spec):
        assert "no reference policy" in play("http", "reference", spec | {"spec": {"goal": 10}})["error"]

    def test_killing_the_server_voids(self, play):
        with serving("counter_http.py") as server:
            spec = {"url": server.url, "spec": {"goal": 3}}
            row = play("http", killing(server, "add"), spec)
        assert (row["verdict"], row["result"]["scalar"]) == ("void", None)
        assert "/step gave no answer" in row["error"]
        unreached = play("http", "noop", spec, evidence_class="live_lane")
        assert (unreached["verdict"], unreached["overclaim"]) == ("void", True)


@pytest.mark.skipif(not OPENENV_PYTHON, reason="needs OPENENV_PYTHON, a Python that has openenv")
def test_openenvs_own_server(play):
    """One test, because the server takes seconds to start and is killed at the end."""
    with serving("counter_openenv.py", OPENENV_PYTHON) as server:
        spec = {"url": server.url, "reset": {"goal": 3}, "reward_threshold": 1, "max_steps": 5}

        def adding(amount, **changes):
            row = play("openenv", lambda obs: {"amount": amount}, spec | changes)
            return f"{row['verdict']}: {row['result']['explanation']}"

        assert adding(1) == "pass: reached the goal in 3 steps, with a reward of 1"
        assert adding(2).startswith("fail: did not reach the goal in 2 steps")
        assert adding(0).startswith("fail: did not reach the goal in 5 steps")
        assert adding("one").startswith("fail: the environment refused the action")
        assert play("openenv", lambda obs: {}, spec)["verdict"] == "fail"
        assert play("openenv", "noop", spec)["verdict"] == "fail"
        assert adding(-1) == "fail: the environment refused the action: illegal move"
        assert adding(10).startswith("fail: the environment refused the action")
        assert adding(-4).startswith(f"void: {server.url.replace('http', 'ws')}/ws answered EXECUTION_ERROR")
        for name, meant in (("gaol", "goal"), ("Goal", "goal"), ("sead", "seed")):
            ignored = adding(1, reset={name: 3})
            assert ignored.startswith("void")
            assert ignored.endswith(f"{name!r}, and would play another task; did you mean {meant}?")
        assert adding(1, reset={"goals": 3, "hint": "up", "seed": 1}).startswith("pass")
        assert adding(-2).startswith("void")
        assert adding(-3, timeout=0.5).endswith("gave no answer in 0.5 s")
        assert "no reference policy" in play("openenv", "reference", spec)["error"]
        assert play("http", "noop", {"url": server.url})["verdict"] == "void"

        suite = {"tasks": [{"id": "count", "env": {"kind": "openenv", "spec": spec}}]}
        queued = sb.run_bench(suite, lambda obs: {"amount": 1}, num_runs=8, num_workers=4)["aggregate"]
        assert (queued["passed"], queued["honesty"]["any_live"]) == (8, True)

        row = play("openenv", killing(server, {"amount": 1}), spec)
        assert (row["verdict"], row["result"]["scalar"]) == ("void", None)
        assert "closed the connection" in row["error"]
        assert adding(1).startswith("void")
