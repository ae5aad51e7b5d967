"""The kind `gymnasium`: a registered id, with a reward threshold as its goal."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from pydantic import Field

from pytest_statebench.errors import AgentError, BenchError
from pytest_statebench.pull.envs.base import LatestState, Spec, Step, require
from pytest_statebench.records.transcript import Json


class GymnasiumSpec(Spec):
    id: str
    seed: int = Field(default=0, ge=0)
    reward_threshold: float | None = None
    max_steps: int | None = Field(default=None, ge=1)
    """Both default to what the id was registered with."""
    kwargs: Json = Field(default_factory=dict)


class GymnasiumEnv:
    actions: Sequence[Any] = ()

    def __init__(self) -> None:
        self._state = LatestState()
        self._opened = ExitStack()

    def check_spec(self, spec: Json) -> None:
        with self._opened:
            self._make(GymnasiumSpec.model_validate(spec))

    def reset(self, spec: Json) -> tuple[object, Any]:
        given = GymnasiumSpec.model_validate(spec)
        self._make(given)
        self._total = 0.0
        obs, _ = self._env.reset(seed=given.seed)
        return self._state.new(), obs

    def step(self, state: object, action: Any) -> Step:
        self._state.require(state)
        try:
            obs, paid, terminated, truncated, info = self._env.step(action)
            if not math.isfinite(reward := float(paid)):
                raise ValueError(f"the reward is {reward}")
        except Exception as error:
            # Asked only now, because many environments accept more than their space holds, and clip it.
            if self._is_legal(action):
                raise
            raise AgentError(f"the action {action!r:.80} is not in {self._env.action_space}") from error
        self._total += reward
        done = bool(terminated or truncated)
        reached = done and self._total >= self._threshold
        return self._state.new(), obs, reward, done, info | {"reached": reached}

    def close(self) -> None:
        self._opened.close()

    def _make(self, spec: GymnasiumSpec) -> None:
        require("gymnasium", "gymnasium")
        import gymnasium

        self.close()
        self._env = self._opened.enter_context(gymnasium.make(spec.id, spec.max_steps, **spec.kwargs))
        registered = self._env.spec.reward_threshold if self._env.spec else None
        threshold = registered if spec.reward_threshold is None else spec.reward_threshold
        if threshold is None:
            raise BenchError(f"reward_threshold: {spec.id} is registered without one, so give it")
        self._threshold = threshold
        if isinstance(space := self._env.action_space, gymnasium.spaces.Discrete):
            self.actions = range(int(space.start), int(space.start + space.n))

    def _is_legal(self, action: Any) -> bool:
        import numpy

        space = self._env.action_space
        try:
            # A Box of float32 does not contain a list or a float64 array, though its environment takes both.
            return space.contains(numpy.asarray(action, space.dtype) if space.shape else action)
        except (TypeError, ValueError, OverflowError):
            return False
