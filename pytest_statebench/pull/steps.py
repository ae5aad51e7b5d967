"""A bounded log of an episode's steps."""

import json
import math
from collections.abc import Callable
from typing import Any

from pytest_statebench.errors import InfrastructureError
from pytest_statebench.records.transcript import Json

MAX_STEPS = 100
MAX_CHARS = 2000


def _plain(value: Any) -> Any:
    small_array = hasattr(value, "tolist") and getattr(value, "size", 0) <= MAX_CHARS
    return value.tolist() if small_array else repr(value)


_encode = json.JSONEncoder(default=_plain, skipkeys=True).encode
_decode = json.JSONDecoder(parse_constant=str).decode


def _freeze(value: object) -> str:
    """The value as JSON text, taken now because its owner may change it later."""
    try:
        text = _encode(value)
    except Exception:  # The log must not decide an episode, whatever a value's own methods raise.
        return _encode(f"<{type(value).__name__}>")
    return text if len(text) <= MAX_CHARS else _encode(f"{text[:MAX_CHARS]}...")


class StepLog:
    def __init__(self) -> None:
        self.count, self.total = 0, 0.0
        self._steps: list[list[Any]] = []

    def choose(self, act: Callable[[Any], Any], obs: Any) -> Any:
        """Ask for an action, and log it with what it answered."""
        seen = _freeze(obs) if self.count < MAX_STEPS else None
        action = act(obs)
        if seen:
            self._steps.append([seen, _freeze(action), None])
        return action

    def pay(self, reward: float) -> None:
        if self.count < MAX_STEPS:
            self._steps[-1][-1] = reward
        if not math.isfinite(total := self.total + reward):
            raise InfrastructureError(f"the environment's rewards must be finite, but add up to {total}")
        self.count, self.total = self.count + 1, total

    def steps(self) -> list[Json]:
        return [
            {"obs": _decode(obs), "action": _decode(act), "reward": paid} for obs, act, paid in self._steps[:]
        ]
