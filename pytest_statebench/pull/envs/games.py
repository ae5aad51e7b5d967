"""Two small games that need nothing: `reach_target` and `guess_number`."""

from contextlib import suppress
from numbers import Integral
from typing import Any, Self

from pydantic import Field, model_validator

from pytest_statebench.pull.envs.base import Spec, Step
from pytest_statebench.records.transcript import Json

_MOVES = {"left": -1, "right": 1, "stay": 0}


class ReachSpec(Spec):
    start: int = 0
    target: int = 5
    max_steps: int = Field(default=20, ge=1)


class ReachTarget:
    """Walk along a line to the target."""

    actions = tuple(_MOVES)
    check_spec = staticmethod(ReachSpec.model_validate)

    def reset(self, spec: Json) -> tuple[Json, Json]:
        given = self.check_spec(spec)
        state = {"pos": given.start, "target": given.target, "remaining": given.max_steps}
        return state, dict(state)

    def step(self, state: Json, action: Any) -> Step:
        move = _MOVES.get(action, 0) if isinstance(action, str) else 0
        state = state | {"pos": state["pos"] + move, "remaining": state["remaining"] - 1}
        reached = state["pos"] == state["target"]
        return state, dict(state), float(reached), reached or state["remaining"] <= 0, {"reached": reached}

    def optimal_action(self, obs: Json) -> str:
        return "right" if obs["pos"] < obs["target"] else "left" if obs["pos"] > obs["target"] else "stay"


class GuessSpec(Spec):
    low: int = 1
    high: int = 100
    secret: int | None = None
    max_steps: int = Field(default=12, ge=1)

    @property
    def answer(self) -> int:
        return (self.low + self.high) // 3 if self.secret is None else self.secret

    @model_validator(mode="after")
    def _can_be_won(self) -> Self:
        if not self.low <= self.answer <= self.high:
            raise ValueError(
                f"secret is {self.answer}, but must lie between low ({self.low}) and high ({self.high})"
            )
        return self


class GuessNumber:
    """Find a number from hints of `higher` and `lower`. The state is the secret and what is shown."""

    actions = ()
    check_spec = staticmethod(GuessSpec.model_validate)

    def reset(self, spec: Json) -> tuple[tuple[int, Json], Json]:
        given = self.check_spec(spec)
        shown = {"low": given.low, "high": given.high, "last": None, "hint": "go"}
        shown |= {"remaining": given.max_steps}
        return (given.answer, shown), dict(shown)

    def step(self, state: tuple[int, Json], action: Any) -> Step:
        secret, shown = state
        guess = _integer(action)
        shown = shown | {"last": guess, "remaining": shown["remaining"] - 1} | _hint(guess, secret)
        reached = guess == secret
        done = reached or shown["remaining"] <= 0
        return (secret, shown), dict(shown), float(reached), done, {"reached": reached}

    def optimal_action(self, obs: Json) -> int:
        return int(obs["low"] + obs["high"]) // 2


def _integer(action: object) -> int | None:
    if isinstance(action, int | str | Integral) and not isinstance(action, bool):
        with suppress(ValueError):
            return int(action)
    return None


def _hint(guess: int | None, secret: int) -> Json:
    if guess is None:
        return {"hint": "invalid"}
    if guess < secret:
        return {"hint": "higher", "low": guess + 1}
    if guess > secret:
        return {"hint": "lower", "high": guess - 1}
    return {"hint": "correct"}
