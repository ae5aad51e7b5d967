"""The conversation worlds as a `gymnasium.Env`. Importing this registers the id `StateBench-v0`."""

from os import PathLike
from typing import Any

from pytest_statebench.errors import BenchError
from pytest_statebench.pull.envs.base import require
from pytest_statebench.pull.kinds import CONVERSATION, make_env
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json

try:
    import gymnasium
except ImportError:
    require("gymnasium", "gymnasium")
    raise

_OBSERVED = {"message", "tool_results", "conversation", "system_prompt", "tools"}
_SAMPLES = ("How can I help?", "Could you tell me more?", "One moment, please.")


class _OpenSpace(gymnasium.Space[Any]):
    """Gymnasium's `Text` needs a closed alphabet, and its `Dict` a fixed shape. A conversation has neither."""

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _any_message(self) -> str:
        return _SAMPLES[self.np_random.integers(len(_SAMPLES))]


class Actions(_OpenSpace):
    def contains(self, x: Any) -> bool:
        return isinstance(x, str | list) or (isinstance(x, dict) and ("text" in x or "tool_calls" in x))

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return self._any_message()


class Observations(_OpenSpace):
    def contains(self, x: Any) -> bool:
        return isinstance(x, dict) and x.keys() == _OBSERVED

    def sample(self, mask: Any = None, probability: Any = None) -> Json:
        item = {"role": "user", "content": (text := self._any_message())}
        return {"message": text, "tool_results": [], "conversation": [item], "system_prompt": "", "tools": []}


class StateBenchEnv(gymnasium.Env[Json, Any]):
    """`reset` draws a task of the split by its seed, unless `options={"task": id}` names one.

    An episode that reaches its turn limit is scored like any other, so none is ever `truncated`.
    """

    def __init__(
        self,
        domain: str,
        split: str = "train",
        protocol: str | None = None,
        data: str | PathLike[str] | None = None,
        timeout: float | None = None,
        reward: str = "pass",
    ) -> None:
        self.action_space, self.observation_space = Actions(), Observations()
        self._env = make_env(CONVERSATION, protocol=protocol, data=data, timeout=timeout, reward=reward)
        self._domain, self._state = domain, None
        self.task_ids: list[str] = self._env.domains(domain).domain.task_ids(split)
        if not self.task_ids:
            raise BenchError(f"the {split} split of {domain} has no tasks")

    @property
    def result(self) -> Result | None:
        """The whole scored trajectory, once the episode is over."""
        result: Result | None = self._env.result
        return result

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Json, Json]:
        super().reset(seed=seed)
        task_id = (options or {}).get("task") or self.task_ids[self.np_random.integers(len(self.task_ids))]
        self._state, obs = self._env.reset({"domain": self._domain, "task": task_id})
        return obs, {"task": task_id}

    def step(self, action: Any) -> tuple[Json, float, bool, bool, Json]:
        state, self._state = self._state, None
        if state is None:
            raise gymnasium.error.ResetNeeded("no episode is under way; call reset")
        self._state, obs, reward, done, info = self._env.step(state, action)
        return obs, reward, done, False, info

    def close(self) -> None:
        self._env.close()


gymnasium.register("StateBench-v0", entry_point=f"{__name__}:StateBenchEnv", reward_threshold=1.0)
