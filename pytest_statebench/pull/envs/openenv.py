"""The kind `openenv`. Its server keeps an episode only on a WebSocket, so each episode opens one."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from difflib import get_close_matches
from typing import Any, Literal

from pydantic import BaseModel, Field

from pytest_statebench.clients.errors import ConnectionFailure
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.pull.envs.base import LatestState, Step, as_json, require
from pytest_statebench.pull.envs.remote import MAX_REPLY_BYTES, RemoteSpec, read_reply
from pytest_statebench.records.transcript import Json

_PAUSE_WHEN_FULL = 0.1
_CLOSE_TIMEOUT = 2.0
_UNSERIALIZABLE = "Unable to serialize unknown type"
# The server passes on an exception's text and nothing else. These say that the environment broke down.
_BREAKDOWN = re.compile(
    rf"{_UNSERIALIZABLE}|Connection (refused|reset|error)|Max retries exceeded|connection attempts failed"
    r"|name resolution|Name or service not known|No space left on device|Error code: (401|429|5\d\d)"
)
_NONSENSE = {"pytest-statebench": "is this argument read?"}


class OpenEnvSpec(RemoteSpec):
    reward_threshold: float
    """OpenEnv has no notion of a goal."""
    reset: Json = Field(default_factory=dict)
    """The arguments of the server's `reset`, such as `seed`."""
    max_steps: int = Field(default=1000, ge=1)
    actions: list[Json] = Field(default_factory=list)


class _Observation(BaseModel):
    observation: Json
    reward: float | None = None
    done: bool = False


class _Problem(BaseModel):
    code: str
    message: str
    errors: list[Json] = []

    def is_about(self, action: Json) -> bool:
        """Whether this answer to a step refuses the action."""
        if self.code == "EXECUTION_ERROR":  # `step` raised.
            return not _BREAKDOWN.search(self.message)
        if self.code == "SESSION_ERROR":  # A validator raised, and the server could not send its exception.
            return _UNSERIALIZABLE in self.message
        # The server gives the same code when its environment builds a bad observation.
        rejected = [error["input"] for error in self.errors if "input" in error]
        return self.code == "VALIDATION_ERROR" and all(_within(action, value) for value in rejected)


def _within(whole: object, part: object) -> bool:
    inner = whole.values() if isinstance(whole, dict) else whole if isinstance(whole, list) else ()
    return whole == part or any(_within(item, part) for item in inner)


class _Message(BaseModel):
    type: Literal["observation", "error"]
    data: _Observation | _Problem


class OpenEnv:
    live = True
    actions: Sequence[Any] = ()

    def __init__(self) -> None:
        self._state = LatestState()
        self._session = ExitStack()

    @staticmethod
    def check_spec(spec: Json) -> OpenEnvSpec:
        require("websockets", "openenv")
        return OpenEnvSpec.model_validate(spec)

    def reset(self, spec: Json) -> tuple[object, Json]:
        self._spec = self.check_spec(spec)
        self._url = re.sub("^http", "ws", self._spec.url).removesuffix("/ws") + "/ws"
        self.actions, self._total, self._steps = self._spec.actions, 0.0, 0
        seen = self._observed(self._start(self._spec.reset)).observation
        if suspects := _lookalikes(self._spec.reset, seen):
            for name, meant in suspects.items():
                self._require_read(name, meant, seen)
            seen = self._observed(self._start(self._spec.reset)).observation
        return self._state.new(), seen

    def step(self, state: object, action: Any) -> Step:
        self._state.require(state)
        if not isinstance(action, dict):
            raise AgentError(f"an OpenEnv action must be a dict of its fields, not {type(action).__name__}")
        reply = self._ask(sent := as_json({"type": "step", "data": action}))
        if isinstance(reply, _Problem) and reply.is_about(json.loads(sent)["data"]):
            raise AgentError(f"the environment refused the action: {reply.errors or reply.message}")
        seen = self._observed(reply)
        reward = seen.reward or 0.0
        self._total += reward
        self._steps += 1
        done = seen.done or self._steps == self._spec.max_steps
        reached = done and self._total >= self._spec.reward_threshold
        return self._state.new(), seen.observation, reward, done, {"reached": reached}

    def close(self) -> None:
        self._session.close()

    def _require_read(self, name: str, meant: str, seen: Json) -> None:
        """The server drops an argument that `reset` does not take. Nonsense in its place then does no harm."""
        reply = self._start(self._spec.reset | {name: _NONSENSE})
        if isinstance(reply, _Observation) and reply.observation.get(meant) == seen.get(meant):
            raise InfrastructureError(
                f"{self._url} ignores the reset argument {name!r}, and would play another task; "
                f"did you mean {meant}?"
            )

    def _start(self, arguments: Json) -> _Observation | _Problem:
        deadline = time.monotonic() + self._spec.timeout
        # A server allows one session unless told otherwise, so parallel episodes queue for it.
        while _code(reply := self._open(arguments)) == "CAPACITY_REACHED" and time.monotonic() < deadline:
            time.sleep(_PAUSE_WHEN_FULL)
        return reply

    def _open(self, arguments: Json) -> _Observation | _Problem:
        from websockets.exceptions import WebSocketException
        from websockets.sync.client import connect

        self.close()
        try:
            # No pings: a server that is busy with a slow step does not answer them.
            self._socket = self._session.enter_context(
                connect(
                    self._url,
                    open_timeout=self._spec.timeout,
                    close_timeout=_CLOSE_TIMEOUT,
                    ping_interval=None,
                    max_size=MAX_REPLY_BYTES,
                )
            )
        except (OSError, WebSocketException) as error:
            raise ConnectionFailure(f"{self._url} gave no answer: {error}") from None
        return self._ask(as_json({"type": "reset", "data": arguments}))

    def _ask(self, message: str) -> _Observation | _Problem:
        from websockets.exceptions import ConnectionClosed

        try:
            # A server that is full says so and hangs up at once. What it said can still be read.
            with suppress(ConnectionClosed):
                self._socket.send(message)
            return read_reply(_Message, self._socket.recv(self._spec.timeout), self._url).data
        except TimeoutError:
            raise InfrastructureError(f"{self._url} gave no answer in {self._spec.timeout:g} s") from None
        except ConnectionClosed as error:
            raise InfrastructureError(f"{self._url} closed the connection: {error}") from None

    def _observed(self, reply: _Observation | _Problem) -> _Observation:
        if isinstance(reply, _Problem):
            raise InfrastructureError(f"{self._url} answered {reply.code}: {reply.errors or reply.message}")
        return reply


def _lookalikes(arguments: Json, seen: Json) -> dict[str, str]:
    """Arguments that are a slip of the pen away from `seed`, or from a field that shows another value.

    No server says which arguments its `reset` takes, so these names are all there is to go by.
    """
    found = {}
    for name, value in arguments.items():
        others = [field for field in seen if abs(len(field) - len(name)) <= 1 and seen[field] != value]
        others += ["seed"] if len(name) <= len("seed") else []  # Not `speed`.
        meant = get_close_matches(name.lower(), set(others) - set(arguments), 1, 0.75)
        if meant and name not in (*seen, "seed", "episode_id"):
            found[name] = meant[0]
    return found


def _code(reply: _Observation | _Problem) -> str | None:
    return reply.code if isinstance(reply, _Problem) else None
