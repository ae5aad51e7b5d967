"""The kind `http`: the contract of an environment, as JSON over POST."""

from collections.abc import Sequence
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from pydantic import BaseModel, Field, field_validator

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
        request = Request(url, as_json(body).encode(), {"Content-Type": "application/json"})
        try:
            status, content = _send(request, self._spec.timeout)
        except (OSError, HTTPException) as error:
            raise InfrastructureError(f"{url} gave no answer: {getattr(error, 'reason', error)}") from None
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


def _send(request: Request, timeout: float) -> tuple[int, bytes]:
    try:
        response = urlopen(request, timeout=timeout)
    except HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.read(MAX_REPLY_BYTES + 1)
