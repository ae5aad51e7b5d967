import os
import subprocess
import sys

import pytest

from pytest_statebench.clients.build import (
    build_judge_client,
    build_llm_client,
    build_locked_judge_client,
    build_user_sim_client,
    connect,
)
from pytest_statebench.clients.config import is_configured, read_config
from pytest_statebench.clients.llm import LLMClient
from pytest_statebench.clients.pool import PooledLLMClient
from pytest_statebench.errors import BenchError

SECRET = "s3cret-0123456789"
URL = "http://127.0.0.1:1"
AZURE = {"ENDPOINT": URL, "DEPLOYMENTS": "d", "API_KEY": SECRET}
LOCAL = {"BASE_URL": URL, "MODEL": "m"}


def given(variables, role="AGENT"):
    for name, value in variables.items():
        os.environ[name if name.startswith(("OPENAI", "AZURE", "MY")) else f"STATE_BENCH_{role}_{name}"] = (
            value
        )


def test_blank_variables_configure_nothing():
    given({"MODEL": "  ", "OPENAI_API_KEY": SECRET})
    given({"TIMEOUT": "5"}, "EVAL")
    assert (is_configured("AGENT"), is_configured("EVAL")) == (False, True)


@pytest.mark.parametrize("role", ["AGENT", "EVAL"])
def test_stray_spaces_are_stripped_and_the_key_is_not_shown(role):
    given({"BASE_URL": f" {URL}/v1/\r", "MODEL": " m ", "API": "chat ", "API_KEY": f"{SECRET}\n"}, role)
    given({"TIMEOUT": " 1.5"}, role)
    config = read_config(role)
    assert (config.provider, config.targets, config.api) == ("openai", ((f"{URL}/v1", "m"),), "chat")
    assert (config.key, config.timeout) == (SECRET, 1.5)
    assert SECRET not in repr(config)


def test_slots_are_read_in_order_without_repeats():
    given(AZURE | {"DEPLOYMENTS": " a, ,b,a", "ENDPOINT_10": f"{URL}0", "DEPLOYMENTS_10": "a"})
    config = read_config("AGENT")
    assert config.targets == ((URL, "a"), (URL, "b"), (f"{URL}0", "a"))
    assert config.model == connect(config).model_name == "a,b"


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"API_KEY": SECRET}, "AGENT_MODEL is not set"),
        ({"BASE_URL": URL}, "AGENT_MODEL is not set"),
        ({"MODEL": "m"}, "AGENT_API_KEY is not set"),
        ({"PROVIDER": "azure_openai"}, "AGENT_DEPLOYMENTS are not set"),
        ({"ENDPOINT": URL}, "AGENT_DEPLOYMENTS is not"),
        (AZURE | {"DEPLOYMENTS": ","}, "AGENT_DEPLOYMENTS is not"),
        (AZURE | {"DEPLOYMENTS_2": "e"}, "AGENT_ENDPOINT_2 is not"),
        (AZURE | {"MODEL": "m"}, "set STATE_BENCH_AGENT_PROVIDER"),
        ({"PROVIDER": "openai", "ENDPOINT": URL, "MODEL": "m", "API_KEY": SECRET}, "URL in .*_BASE_URL"),
        ({"MODEL": "m", "API_KEY": SECRET, "OPENAI_BASE_URL": URL}, "AGENT_BASE_URL is not"),
        (LOCAL | {"PROVIDER": "azure"}, "'azure'; choose from: azure_openai, openai"),
        (LOCAL | {"API": SECRET}, "AGENT_API is not valid; choose from"),
        *[(LOCAL | {"TIMEOUT": bad}, "AGENT_TIMEOUT must be") for bad in ("soon", "0", "-1", "nan", "inf")],
        *[(LOCAL | {"API_KEY": f"{SECRET}{odd}x"}, "AGENT_API_KEY holds") for odd in ("\n", " ", "é")],
        (LOCAL | {"API_KEY_VAR": "MY_KEY"}, "names MY_KEY, which is not set"),
        (LOCAL | {"API_KEY_VAR": SECRET}, "names a variable, which is not set"),
        (LOCAL | {"BASE_URL": f"http://me:{SECRET}@127.0.0.1"}, "AGENT_BASE_URL must hold no"),
        (AZURE | {"ENDPOINT": f"{URL}?key={SECRET}"}, "AGENT_ENDPOINT must hold no"),
        *[
            (LOCAL | {"BASE_URL": bad}, "AGENT_BASE_URL is not a URL")
            for bad in (
                SECRET,
                "localhost:80",
                "http://",
                "http://[::1",
                "http://a:b",
                "http://a..b",
                f"{URL}/a b",
            )
        ],
    ],
)
def test_a_bad_configuration_names_the_variable(variables, complaint):
    given(variables)
    with pytest.raises(BenchError, match=complaint) as caught:
        read_config("AGENT")
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("variables", "key"),
    [
        ({"MODEL": "m"}, "shared"),
        (LOCAL, None),
        (LOCAL | {"OPENAI_BASE_URL": f"{URL}/"}, "shared"),
        (LOCAL | {"OPENAI_BASE_URL": f"{URL}0"}, None),
        (LOCAL | {"API_KEY_VAR": "OPENAI_API_KEY"}, "shared"),
        (LOCAL | {"AZURE_OPENAI_API_KEY": "azure"}, None),
        (AZURE | {"API_KEY": ""}, None),
        (AZURE | {"API_KEY": "", "AZURE_OPENAI_TOKEN": "token"}, "token"),
        (AZURE | {"API_KEY": "", "AZURE_OPENAI_TOKEN": "token", "AZURE_OPENAI_API_KEY": "azure"}, "azure"),
        (AZURE | {"AZURE_OPENAI_API_KEY": "azure"}, SECRET),
    ],
)
def test_a_shared_key_serves_only_its_own_service(variables, key):
    given(variables | {"OPENAI_API_KEY": "shared"})
    assert read_config("AGENT").key == key


def test_options_win_over_variables():
    given(AZURE | {"PROVIDER": "azure_openai", "BASE_URL": URL, "OPENAI_MODEL": "m", "MY_KEY": "mine"})
    config = read_config("AGENT", provider="openai", api_key_var="MY_KEY")
    assert (config.provider, config.model, config.key) == ("openai", "m", "mine")


def test_azure_without_a_key_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "azure.identity", None)
    given(AZURE | {"API_KEY": ""})
    with pytest.raises(BenchError, match=r"pytest-statebench\[azure\]"):
        read_config("AGENT")


def test_state_benchs_constructors():
    given({"ENDPOINT_1": URL, "DEPLOYMENTS_1": "a,b", "API_KEY": SECRET})
    bare = LLMClient()
    assert (bare.provider, bare.endpoint, bare.deployment, bare.deployments) == (
        "azure_openai",
        URL,
        "a",
        ["a"],
    )
    assert (bare.provider_name, LLMClient.from_env().model_name) == ("LLMClient", "a")
    assert LLMClient(deployment="c").endpoint == URL
    assert LLMClient(f"{URL}0").deployment == "a"
    assert PooledLLMClient().deployments == build_llm_client().deployments == ["a", "b"]
    assert PooledLLMClient(["x", "y"]).deployments == ["x", "y"]
    assert PooledLLMClient(endpoint_deployments=[(f"{URL}0", "z")]).clients[0].endpoint == f"{URL}0"
    assert type(build_llm_client(deployments=["x"])) is LLMClient
    given(LOCAL)
    assert (LLMClient(provider="openai").endpoint, LLMClient(provider="openai").deployment) == ("", "m")
    with pytest.raises(ValueError, match="choose from"):
        LLMClient(provider="other")


def test_builders_take_their_roles_variables():
    given(AZURE)
    given(AZURE | {"DEPLOYMENTS": "judge"}, "EVAL")
    builders = (build_user_sim_client, build_locked_judge_client, build_judge_client)
    assert [build().model_name for build in builders] == ["judge", "judge", "d"]


def test_the_sdk_is_not_imported_before_a_request():
    given(AZURE | {"DEPLOYMENTS": "a,b"})
    code = (
        "import sys; from pytest_statebench.clients.build import build_llm_client\n"
        "with build_llm_client().pinned(): print({'openai', 'httpx2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
