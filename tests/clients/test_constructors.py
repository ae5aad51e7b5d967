"""STATE-Bench's constructors, and the values that code passes to a request."""

import os

import pytest

from pytest_statebench.clients.build import build_llm_client
from pytest_statebench.clients.llm import LLMClient
from pytest_statebench.clients.pool import PooledLLMClient
from pytest_statebench.errors import InfrastructureError

from support.server import error, say
from support.steps import HELLO, step


@pytest.mark.parametrize("build", [LLMClient.from_env, PooledLLMClient.from_env, build_llm_client])
def test_they_follow_the_variables_of_a_run(serve, build):
    server = serve(say("ok"))
    values = {
        "BASE_URL": server.url,
        "MODEL": "tiny",
        "API": "chat",
        "API_KEY_VAR": "MY_KEY",
        "MAX_TOKENS": "7",
    }
    os.environ.update({f"STATE_BENCH_AGENT_{name}": value for name, value in values.items()}, MY_KEY="dummy")
    assert build().complete_chat(HELLO) == "ok"
    [request] = server.requests
    assert (request.body["model"], request.body["max_completion_tokens"]) == ("tiny", 7)
    assert request.headers["Authorization"] == "Bearer dummy"


def test_a_temperature_that_the_caller_gave_is_not_dropped(model):
    client, _ = model(
        lambda request: error(400, param="temperature") if "temperature" in request.body else say("ok")
    )
    assert step(client).output_text == "ok"
    with pytest.raises(InfrastructureError, match="does not take the temperature"):
        step(client, temperature=0)


def test_one_long_prompt_that_is_counted_as_a_full_window_was_cut(model):
    client, _ = model(say("{}", tokens=(2048, 0, 1, 0)))
    assert client.complete_json("word " * 2000) == {}
    with pytest.raises(InfrastructureError, match="OLLAMA_CONTEXT_LENGTH"):
        client.complete_json("word " * 4000)
