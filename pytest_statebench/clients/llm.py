"""The built-in client, with STATE-Bench's interface."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

from pytest_statebench.clients import mode
from pytest_statebench.clients.adapting import Default
from pytest_statebench.clients.base import BaseLLMClient
from pytest_statebench.clients.channel import Channel
from pytest_statebench.clients.config import (
    ModelRole,
    Target,
    checked_url,
    configure,
    first_deployment,
    key_variable_for,
    provider_for,
    read_targets,
)
from pytest_statebench.clients.deployment import Deployment
from pytest_statebench.clients.failures import Failure, Trouble
from pytest_statebench.clients.items import as_items
from pytest_statebench.clients.meter import current_meter
from pytest_statebench.clients.replies import CUT_OFF, ModelReply, any_reply, json_object, require_text
from pytest_statebench.records.transcript import Json

if TYPE_CHECKING:
    from openai import OpenAI
    from openai.types.responses import Response

ENDPOINT_VAR = "STATE_BENCH_AGENT_ENDPOINT"
DEPLOYMENTS_VAR = "STATE_BENCH_AGENT_DEPLOYMENTS"
API_KEY_VAR = "STATE_BENCH_AGENT_API_KEY"

_STEP_CAP, _TEXT_CAP, _GREEDY = Default(4096), Default(8192), Default(0)


class ModelClient(BaseLLMClient):
    """The requests that a single client and a pool both make."""

    _channel: Channel
    _own: Deployment | None = None

    def complete_chat(
        self, messages: Iterable[Any], max_tokens: int = _TEXT_CAP, temperature: float | None = None
    ) -> str:
        """The reply's text, which is never empty."""
        given = messages if isinstance(messages, str) else as_items(messages)
        body = {"input": given, "max_output_tokens": max_tokens} | _sampling(None, temperature)
        return self._channel.ask(body, _text, self._own)

    def complete_with_tools(
        self,
        *,
        instructions: str | None,
        input: str | Iterable[Any],
        tools: Iterable[Any] | None,
        previous_response_id: str | None = None,
        max_tokens: int = _STEP_CAP,
        temperature: float | None = _GREEDY,
        reasoning_effort: str | None = None,
    ) -> "Response":
        """One step of an agent. A reasoning effort is sent in place of the temperature."""
        body = {
            "instructions": instructions,
            "input": input,
            "tools": list(tools) if tools else tools,
            "previous_response_id": previous_response_id,
            "max_output_tokens": max_tokens,
        }
        return self._channel.respond(body | _sampling(reasoning_effort, temperature), any_reply, self._own)

    def complete_json_response(
        self,
        prompt: str,
        system_prompt: str | None = None,
        max_tokens: int = _TEXT_CAP,
        reasoning_effort: str | None = None,
    ) -> "Response":
        """Ask for JSON, and leave the parsing to the caller."""
        body = _json_request(prompt, system_prompt, max_tokens, reasoning_effort)
        return self._channel.respond(body, require_text, self._own)

    def complete_json(
        self,
        prompt: str,
        system_prompt: str | None = None,
        max_tokens: int = _TEXT_CAP,
        reasoning_effort: str | None = None,
    ) -> Json:
        body = _json_request(prompt, system_prompt, max_tokens, reasoning_effort)
        return self._channel.ask(body, json_object, self._own)


class LLMClient(ModelClient):
    """One deployment on Azure, or one model on OpenAI or a compatible server."""

    _own: Deployment

    def __init__(
        self,
        endpoint: str | None = None,
        deployment: str | None = None,
        provider: str | None = None,
        api_key_var: str = API_KEY_VAR,
    ) -> None:
        role = role_of(api_key_var)
        variables = (f"STATE_BENCH_{role}_ENDPOINT", f"STATE_BENCH_{role}_DEPLOYMENTS")
        provider = provider or ("azure_openai" if endpoint else provider_for(role, variables[0]))
        if endpoint and provider == "azure_openai":
            target = Target(checked_url(endpoint, "endpoint"), deployment or first_deployment(variables[1]))
        else:
            target = read_targets(role, provider, *variables, [deployment] if deployment else [])[0]
        self._join(Channel(configure(role, provider, [target], key_variable_for(role, api_key_var))), 0)

    @classmethod
    def member_of(cls, channel: Channel, index: int) -> Self:
        client = cls.__new__(cls)
        client._join(channel, index)
        return client

    def _join(self, channel: Channel, index: int) -> None:
        self._channel, self._own = channel, channel.dispatcher.deployments[index]
        self.provider = channel.config.provider
        self.endpoint = channel.config.targets[index].url if self.provider == "azure_openai" else ""
        self.deployments = [self._own.name]

    @property
    def deployment(self) -> str:
        return self._own.name

    @deployment.setter
    def deployment(self, name: str) -> None:
        self._own.name = name

    @property
    def model_name(self) -> str:
        return self.deployment

    @property
    def _client(self) -> "OpenAI":
        server, meter = self._own.server, current_meter()
        if not server.connection:
            with meter.request():  # As in any request, the SDK's loading is not the agent's time.
                server.connect()
                meter.pause(0)
        return server.connect().client

    @_client.setter
    def _client(self, client: "OpenAI") -> None:
        self._own.server.connect().client = client

    @contextmanager
    def pinned(self) -> Iterator[Self]:
        """Yields this client, so that code written for a pool runs on one deployment too."""
        yield self


def role_of(*variables: str) -> ModelRole:
    """STATE-Bench's constructors know a role only by the variables that they are given."""
    return "EVAL" if any(name.startswith("STATE_BENCH_EVAL_") for name in variables) else "AGENT"


def _text(reply: ModelReply) -> str:
    require_text(reply)
    if reply.cut_off and current_meter().role == "simulator" and not mode.exact:
        raise Failure(Trouble.UNUSABLE, CUT_OFF)
    return reply.text


def _sampling(effort: str | None, temperature: float | None) -> Json:
    if effort:
        return {"reasoning": {"effort": effort}}
    return {} if temperature is None else {"temperature": temperature}


def _json_request(prompt: str, system_prompt: str | None, max_tokens: int, effort: str | None) -> Json:
    system = [{"role": "system", "content": system_prompt}] if system_prompt else []
    return {
        "input": [*system, {"role": "user", "content": prompt}],
        "max_output_tokens": max_tokens,
        "text": {"format": {"type": "json_object"}},
    } | _sampling(effort, None)
