"""The kind `statebench`, for a loop of your own: an `Episode` that is driven from outside."""

from contextlib import closing
from typing import Any

from pytest_statebench.errors import BenchError
from pytest_statebench.pull.conversations import Domains, optimal_action
from pytest_statebench.pull.envs.base import LatestState, Spec, Step
from pytest_statebench.pull.rollout import Rollout, checked_reward
from pytest_statebench.records.result import Result
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json


class ConversationSpec(Spec):
    domain: str
    task: str


class ConversationEnv:
    """An action is a message, or tool calls. The last step pays 1.0 for a pass; a void raises.

    Under `offline` a state is a rollout that never moves again: each step is taken on a branch of it.
    Under any other protocol it is a ticket for one step.
    """

    actions = ()

    def __init__(self, domains: Domains, reward: str = "pass") -> None:
        self.domains, self._reward = domains, checked_reward(reward)
        self.result: Result | None = None
        """The whole trajectory of the episode that ended last."""
        self._ticket = LatestState()
        self._rollout: Rollout | None = None
        self._tasks: dict[tuple[str, str], Task] = {}

    def check_spec(self, spec: Json) -> None:
        given = ConversationSpec.model_validate(spec)
        self.domains(given.domain).protocol.validate([given.task])

    def reset(self, spec: Json) -> tuple[object, Json]:
        given = ConversationSpec.model_validate(spec)
        self.close()
        self.result = None
        rollout = self._rollout = Rollout(self.domains(given.domain), given.task, self._reward)
        obs = rollout.observe()
        self._tasks[_opening(obs)] = rollout.episode.task
        return self._state_of(rollout), obs

    def step(self, state: object, action: Any) -> Step:
        if state is None:
            raise BenchError("that episode is over; reset the environment")
        if isinstance(state, Rollout):
            rollout = state.branch()
            with closing(rollout.episode):  # Or every state that is kept would hold a thread.
                rollout.act(action)
        else:
            self._ticket.require(state)
            assert self._rollout
            rollout = self._rollout
            rollout.act(action)
        before = rollout.earned
        try:
            rollout.settle()
        finally:
            self.result = rollout.result or self.result
        reward, info = rollout.earned - before, {"reached": rollout.passed}
        if rollout.result:
            return None, rollout.observe(), reward, True, info | {"verdict": rollout.result.verdict}
        return self._state_of(rollout), rollout.observe(), reward, False, info

    def optimal_action(self, obs: Json) -> Json:
        return optimal_action(self._tasks[_opening(obs)], obs)

    def close(self) -> None:
        if self._rollout:
            self._rollout.episode.close()

    def _state_of(self, rollout: Rollout) -> object:
        return rollout if rollout.can_branch else self._ticket.new()


def _opening(obs: Json) -> tuple[str, str]:
    """Tells whose observation it is, when several episodes are under way."""
    return obs["system_prompt"], obs["conversation"][0]["content"]
