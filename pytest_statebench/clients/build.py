"""Builds clients from a configuration, also under STATE-Bench's function names."""

from collections.abc import Sequence

from pytest_statebench.clients.channel import Channel
from pytest_statebench.clients.config import (
    ClientConfig,
    configure,
    key_variable_for,
    provider_for,
    read_config,
    read_targets,
)
from pytest_statebench.clients.llm import API_KEY_VAR, DEPLOYMENTS_VAR, ENDPOINT_VAR, LLMClient, role_of
from pytest_statebench.clients.pool import PooledLLMClient


def connect(config: ClientConfig) -> LLMClient | PooledLLMClient:
    """Build a client. Nothing is sent, and the SDK is not loaded, until the first request."""
    return PooledLLMClient.of(config) if len(config.targets) > 1 else LLMClient.member_of(Channel(config), 0)


def build_llm_client(
    *,
    deployments: Sequence[str] | None = None,
    endpoint_var: str = ENDPOINT_VAR,
    deployments_var: str = DEPLOYMENTS_VAR,
    provider: str | None = None,
    api_key_var: str = API_KEY_VAR,
) -> LLMClient | PooledLLMClient:
    role = role_of(endpoint_var, api_key_var)
    provider = provider or provider_for(role, endpoint_var)
    targets = read_targets(role, provider, endpoint_var, deployments_var, deployments or ())
    return connect(configure(role, provider, targets, key_variable_for(role, api_key_var)))


def build_user_sim_client() -> LLMClient | PooledLLMClient:
    return connect(read_config("EVAL"))


def build_locked_judge_client() -> LLMClient | PooledLLMClient:
    return connect(read_config("EVAL"))


def build_judge_client(env_prefix: str = "JUDGE") -> LLMClient | PooledLLMClient:
    """As in STATE-Bench, this is the agent's model, whatever the prefix."""
    return connect(read_config("AGENT"))
