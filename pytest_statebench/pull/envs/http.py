"""The kind `http`: the contract of an environment, as JSON over POST."""

import ssl
from collections.abc import Sequence
from functools import cache
from typing import Any

import httpx2
from pydantic import BaseModel, Field, field_validator

from pytest_statebench.clients.errors import ConnectionFailure
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.pull.envs.base import Step, as_json
from pytest_statebench.pull.envs.remote import MAX_REPLY_BYTES, RemoteSpec, Reply, read_reply
from pytest_statebench.records.transcript import Json

_NOT_SERVED = (404, 405, 501)
_BAD_ACTION = 422


class HttpSpec(RemoteSpec):
    spec: Json = Field(default_factory=dict)
    """The server's own, sent to /reset."""

    @field_validator("url")
    @classmethod
    def _not_a_socket(cls, url: str) -> str:
        if url.startswith("ws"):
            raise ValueError("must start with http:// or https://; for a WebSocket, use the kind openenv")
        return url


class _Reset(BaseModel):
    state: Any
    obs: Any
    actions: list[Any] = []


class _Step(BaseModel):
    state: Any
    obs: Any
    reward: float
    done: bool
    info: Json = {}


class _Action(BaseModel):
    action: Any


class HttpEnv:
    """The state travels with every call, so the server need keep none. No call is sent twice."""

    live = True
    actions: Sequence[Any] = ()
    check_spec = staticmethod(HttpSpec.model_validate)

    def reset(self, spec: Json) -> tuple[Any, Any]:
        self._spec = self.check_spec(spec)
        reply = self._post("reset", {"spec": self._spec.spec}, _Reset)
        self.actions = reply.actions
        return reply.state, reply.obs

    def step(self, state: Any, action: Any) -> Step:
        reply = self._post("step", {"state": state, "action": action}, _Step)
        return reply.state, reply.obs, reply.reward, reply.done, reply.info

    def optimal_action(self, obs: Any) -> Any:
        return self._post("optimal_action", {"obs": obs}, _Action).action

    def _post(self, route: str, body: Json, model: type[Reply]) -> Reply:
        url = f"{self._spec.url}/{route}"
        try:
            status, content = _send(url, as_json(body), self._spec.timeout)
        except httpx2.HTTPError as error:
            kind = ConnectionFailure if isinstance(error, httpx2.ConnectError) else InfrastructureError
            raise kind(f"{url} gave no answer: {error}") from None
        if len(content) > MAX_REPLY_BYTES:
            raise InfrastructureError(f"{url} sent more than the limit of {MAX_REPLY_BYTES // 2**20} MiB")
        if status < 300:
            return read_reply(model, content, url)
        detail = content[:500].decode(errors="replace")
        if route == "step" and status == _BAD_ACTION:
            raise AgentError(f"the environment refused the action: {detail}")
        if route == "optimal_action" and status in _NOT_SERVED:
            raise NotImplementedError
        raise InfrastructureError(f"{url} answered {status}: {detail}")


def _send(url: str, body: str, timeout: float) -> tuple[int, bytes]:
    """Post on a connection of its own, and stop reading once the reply is over the limit."""
    content, headers = bytearray(), {"Content-Type": "application/json"}
    verify = url.startswith("https") and _certificates()
    with httpx2.stream(
        "POST", url, content=body, headers=headers, timeout=timeout, verify=verify
    ) as response:
        for part in response.iter_bytes():
            content += part
            if len(content) > MAX_REPLY_BYTES:
                break
    return response.status_code, bytes(content)


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than a step does."""
    return httpx2.create_ssl_context()
