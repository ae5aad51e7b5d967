"""Spreads requests over several deployments of one model."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self

from pytest_statebench.clients.channel import Channel
from pytest_statebench.clients.config import (
    ClientConfig,
    Target,
    checked_url,
    configure,
    key_variable_for,
    provider_for,
    read_targets,
)
from pytest_statebench.clients.llm import (
    API_KEY_VAR,
    DEPLOYMENTS_VAR,
    ENDPOINT_VAR,
    LLMClient,
    ModelClient,
    role_of,
)


class PooledLLMClient(ModelClient):
    """A request goes to the least busy member, and a response chain stays where it began."""

    def __init__(
        self,
        deployments: Sequence[str] | None = None,
        endpoint_var: str = ENDPOINT_VAR,
        deployments_var: str = DEPLOYMENTS_VAR,
        provider: str | None = None,
        api_key_var: str = API_KEY_VAR,
        endpoint_deployments: Sequence[tuple[str, str]] | None = None,
    ) -> None:
        role = role_of(endpoint_var, api_key_var)
        provider = provider or ("azure_openai" if endpoint_deployments else provider_for(role, endpoint_var))
        if endpoint_deployments and provider == "azure_openai":
            targets = [Target(checked_url(url, "endpoint"), name) for url, name in endpoint_deployments]
        else:
            names = [name for _, name in endpoint_deployments or ()] or deployments or ()
            targets = read_targets(role, provider, endpoint_var, deployments_var, names)
        self._open(configure(role, provider, targets, key_variable_for(role, api_key_var)))

    @classmethod
    def of(cls, config: ClientConfig) -> Self:
        pool = cls.__new__(cls)
        pool._open(config)
        return pool

    def _open(self, config: ClientConfig) -> None:
        self._channel = Channel(config)
        self.clients = [LLMClient.member_of(self._channel, index) for index in range(len(config.targets))]
        self.deployments = [target.name for target in config.targets]

    @property
    def model_name(self) -> str:
        return self._channel.config.model

    def pinned(self) -> "PinnedClient":
        return PinnedClient(self)


class PinnedClient:
    """Yields one member of a pool, which counts as busy until the block ends.

    It is the member that last served this episode, else the least busy. If it fails, a request that
    another member can take still goes to another.
    """

    def __init__(self, pool: PooledLLMClient) -> None:
        self._pool = pool
        self._held = ExitStack()

    def __enter__(self) -> LLMClient:
        channel = self._pool._channel
        members = channel.dispatcher.deployments
        chosen = self._held.enter_context(channel.dispatcher.reserve(members, channel.history.last_used()))
        return self._pool.clients[members.index(chosen)]

    def __exit__(self, *exc_info: object) -> None:
        self._held.close()
