"""A conversation that a trainer or a search drives from outside, and what it has earned."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Self

from pytest_statebench.agents.steps import read_step, step_items
from pytest_statebench.domains.environment import WorldEnvironment
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.errors import AgentError, InfrastructureError, unknown
from pytest_statebench.lanes.base import Given
from pytest_statebench.lanes.conversations import Conversations
from pytest_statebench.pull.conversations import as_step, observe
from pytest_statebench.pull.progress import Progress
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json, Transcript, plain
from pytest_statebench.results.rows import Slot

REWARDS = ("pass", "progress")


def checked_reward(name: str) -> str:
    if name not in REWARDS:
        raise unknown("reward", name, REWARDS)
    return name


class Rollout:
    def __init__(self, tasks: Conversations, task_id: str, reward: str) -> None:
        self.episode = tasks.episode(Slot(task_id, 1))
        self.result: Result | None = None
        """The scored trajectory, once the episode is over and settled."""
        self.earned = 0.0
        """The sum of the rewards, as last settled."""
        self._tasks = tasks
        self._progress = Progress(tasks.protocol, self.episode) if reward == "progress" else None
        self._steps: Transcript = []

    @property
    def can_branch(self) -> bool:
        """A customer that a model plays has a history and a bill, and neither can be copied."""
        return self._tasks.protocol.name == "offline"

    def branch(self) -> Self:
        """A twin that goes on from here, and leaves this one as it is."""
        assert isinstance(self.episode.env, WorldEnvironment)
        twin = copy(self)
        twin.episode = self.episode.branch(self.episode.env.branch())
        return twin

    @contextmanager
    def moving(self) -> Iterator[Episode]:
        """A fault of the agent's, or an outage, ends the episode."""
        self._tasks.protocol.take_effect()
        try:
            yield self.episode
        except (AgentError, InfrastructureError) as error:
            self.episode.blame(error)

    def act(self, action: object) -> None:
        """Take a policy's step: a message, or tool calls."""
        with self.moving() as episode:
            text, calls = read_step(as_step(action))
            self._steps = self._steps + step_items(text, plain(episode.step(text, calls))) if calls else []
            if not calls:
                episode.say(text)

    def settle(self) -> None:
        """Bring `earned` up to date, and judge an episode that is over. A void raises."""
        if self.episode.ended_by and not self.result:
            # A copy, as the record shares its earlier events with other branches.
            self.result = self._tasks.score(self.episode.result().model_copy(deep=True), Given())
        if self.result and self.result.verdict == "void" and (fault := self.result.fault):
            raise InfrastructureError(fault.message, fatal=fault.fatal)
        self.earned = (self._progress.of(self.episode) if self._progress else 0.0) + self.passed

    @property
    def passed(self) -> bool:
        return self.result is not None and self.result.verdict == "pass"

    def observe(self) -> Json:
        seen = self.result.conversation if self.result else self.episode.log.transcript() + self._steps
        return observe(self.episode, seen)
