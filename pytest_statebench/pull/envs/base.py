"""The contract of an environment, and what the built-in kinds share."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict

from pytest_statebench.errors import AgentError, BenchError
from pytest_statebench.records.transcript import Json

Step = tuple[Any, Any, float, bool, Json]
"""`(state, obs, reward, done, info)`"""


class Env(Protocol):
    """Optional members: `optimal_action(obs)`, `check_spec(spec)`, `close()` and `live`."""

    @property
    def actions(self) -> Sequence[Any]:
        """The discrete actions, possibly none."""
        ...

    def reset(self, spec: Json) -> tuple[Any, Any]:
        """`(state, obs)`"""
        ...

    def step(self, state: Any, action: Any) -> Step:
        """Leaves `state` unchanged. `info["reached"]` marks the goal."""
        ...


class Spec(BaseModel):
    """Strict, because a misspelt key that fell to its default would be another task."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class LatestState:
    """Hands out the states of a kind that keeps its episode inside itself, and refuses any but the latest."""

    def __init__(self) -> None:
        self._valid: object = None

    def new(self) -> object:
        self._valid = object()
        return self._valid

    def require(self, state: object) -> None:
        if state is None or state is not self._valid:
            raise BenchError("this environment cannot rewind; step from its newest state, or reset it")
        self._valid = None


def require(module: str, extra: str) -> None:
    if not find_spec(module):
        raise BenchError(f"{module} is not installed; run: pip install 'pytest-statebench[{extra}]'")


def as_json(message: Json) -> str:
    """A message that holds a policy's action, which may be made of NumPy's values."""
    try:
        return json.dumps(message, allow_nan=False, default=lambda value: value.tolist())
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise AgentError("the action cannot be sent, because it is not JSON") from None
