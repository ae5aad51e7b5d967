"""One cause gives one verdict, whatever kind of agent meets it."""

import os
import re
from pathlib import Path

import pytest

from support import shop
from support.server import call, error, raw

DOCS = Path(__file__).parents[2] / "docs/evaluating-your-agent.md"
CAREFUL = re.search(r'title="agents/careful.py"\n(.*?)```', DOCS.read_text("utf-8"), re.DOTALL)[1]
OTHERS = """
    import os

    from openai import OpenAI
    from state_bench.agents.state_bench import StateBenchAgent
    from pytest_statebench import BaseAgent

    class Subclass(StateBenchAgent):
        pass

    class OwnSdk(BaseAgent):
        def sdk(self):
            return OpenAI(base_url=os.environ["STATE_BENCH_AGENT_BASE_URL"], api_key="dummy")

        def generate_next_turn(self, *, system_prompt, conversation, tools):
            with self.sdk().with_options(max_retries=0) as sdk:
                while True:
                    sdk.responses.create(model="m", input="Hello")

    class BorrowedSdk(OwnSdk):
        def __init__(self, client, *args, **kwargs):
            super().__init__()
            self.sdk = lambda: client._client
"""
POLICY = """
    from state_bench.client import build_llm_client

    def policy(obs):
        client = build_llm_client(provider="openai")
        while True:
            client.complete_chat("Hello")
"""
BUILT_IN = ["StateBenchAgent", "Subclass", "Careful", "policy"]
EVERYONE = [*BUILT_IN, "OwnSdk", "BorrowedSdk"]

ANSWER = call("get_policies", {"topic": "refund"}, text="Looking.")
BAD_INPUT = error(400, "Invalid value: 'robot'.", param="input[0].role")
OVERFLOW = error(400, code="context_length_exceeded")


def page(status, title):
    return raw(
        f"<html><title>{status} {title}</title></html>".encode(), status, {"Content-Type": "text/html"}
    )


REFUSALS = {
    "proxy": (page(407, "Proxy Authentication Required"), "void"),
    "nginx": (page(400, "The plain HTTP request was sent to HTTPS port"), "void"),
    "gateway": (page(413, "Request Entity Too Large"), "void"),
    "account": (error(400, "You have reached your specified API usage limits."), "void"),
    "server": (error(400, "The model has crashed.", type="invalid_request_error"), "void"),
    "input": (BAD_INPUT, "fail"),
    "overflow": (OVERFLOW, "fail"),
}


@pytest.fixture
def play(project, bench, quick_retries):
    """Gives the saved episodes of these agents, against a server that sends these replies in turn."""
    project.write("agents/careful.py", CAREFUL)
    project.write("agents/others.py", OTHERS)
    project.write("mine.py", POLICY)
    task = {"id": "walk", "env": {"kind": "reach_target", "spec": {"target": 1}}}
    project.write("walks.json", str({"name": "walks", "tasks": [task]}).replace("'", '"'))

    def episodes(name, *replies, runs=1, scheme="http"):
        server = project.serve(lambda request: replies[min(request.number, len(replies) - 1)])
        os.environ["STATE_BENCH_AGENT_BASE_URL"] = server.url.replace("http", scheme)
        options = {"output_dir": name, "num_runs": runs}
        if name == "policy":
            project.pytest(suite="walks.json", policy="mine:policy", **options)
        else:
            bench(agent_class=name, tasks=shop.task_id(1), **options)
        return [project.json(path) for path in sorted((project.path / name).glob("**/run*/*.json"))]

    return episodes


def verdicts(play, names, *replies, **options):
    return {name: [saved["verdict"] for saved in play(name, *replies, **options)] for name in names}


@pytest.mark.parametrize("kind", REFUSALS)
def test_a_refusal_from_a_server_that_has_answered(play, kind):
    reply, verdict = REFUSALS[kind]
    assert verdicts(play, EVERYONE, ANSWER, reply) == {name: [verdict] for name in EVERYONE}


@pytest.mark.parametrize(
    ("reply", "expected"), [(BAD_INPUT, ["void"]), (OVERFLOW, ["fail", "fail"])], ids=["input", "overflow"]
)
def test_a_400_before_any_answer_stops_the_run_unless_it_is_an_overflow(play, reply, expected):
    assert verdicts(play, BUILT_IN, reply, runs=2) == dict.fromkeys(BUILT_IN, expected)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("SSL_CERT_FILE", "missing.pem"),
        ("SSL_CERT_FILE", "mine.py"),
        ("https_proxy", "odd://me:hush@127.0.0.1"),
    ],
    ids=["missing certificates", "broken certificates", "proxy"],
)
def test_a_connection_that_cannot_be_set_up(play, variable, value):
    os.environ.update({variable: value, "no_proxy": ""})
    saved = {name: play(name, ANSWER, scheme="https")[0] for name in EVERYONE}
    assert {name: saved[name]["verdict"] for name in EVERYONE} == dict.fromkeys(EVERYONE, "void")
    for fault in (saved[name]["fault"] for name in BUILT_IN):
        assert (fault["fatal"], variable in fault["message"], "hush" in str(fault)) == (True, True, False)


def test_a_bug_beneath_the_built_in_client(play, monkeypatch):
    monkeypatch.setattr("socket.create_connection", lambda *args, **kwargs: 1 / 0)
    try:
        assert verdicts(play, BUILT_IN, ANSWER) == {name: ["void"] for name in BUILT_IN}
    finally:
        monkeypatch.undo()  # The servers need it in order to stop.


def test_input_that_is_not_json_fails(project, play):
    project.write("agents/careful.py", CAREFUL.replace("[latest]", '[latest | {"content": object()}]'))
    [saved] = play("Careful", ANSWER)
    assert (saved["verdict"], "cannot hold object" in saved["fault"]["message"]) == ("fail", True)
