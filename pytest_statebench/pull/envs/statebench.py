"""The kind `statebench`, for a loop of your own: an `Episode` that is driven from outside."""

from typing import Any

from pytest_statebench.agents.steps import read_step, step_items
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.lanes.base import Given
from pytest_statebench.pull.conversations import Domains, as_step, observe, optimal_action
from pytest_statebench.pull.envs.base import LatestState, Spec, Step
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json, Transcript, plain
from pytest_statebench.results.rows import Slot


class ConversationSpec(Spec):
    domain: str
    task: str


class ConversationEnv:
    """An action is a message, or tool calls. The last step pays 1.0 for a pass; a void raises."""

    actions = ()

    def __init__(self, domains: Domains) -> None:
        self.domains = domains
        self.result: Result | None = None
        """The whole trajectory, once the episode is over."""
        self._state = LatestState()
        self._episode: Episode | None = None

    def check_spec(self, spec: Json) -> None:
        given = ConversationSpec.model_validate(spec)
        self.domains(given.domain).protocol.validate([given.task])

    def reset(self, spec: Json) -> tuple[object, Json]:
        given = ConversationSpec.model_validate(spec)
        self.close()
        self._domain, self.result = self.domains(given.domain), None
        self._episode = self._domain.episode(Slot(given.task, 1))
        self._steps: Transcript = []
        return self._state.new(), observe(self._episode, self._episode.conversation)

    def step(self, state: object, action: Any) -> Step:
        self._state.require(state)
        episode = self._episode
        assert episode
        try:
            text, calls = read_step(as_step(action))
            self._steps = self._steps + step_items(text, plain(episode.step(text, calls))) if calls else []
            if not calls:
                episode.say(text)
        except (AgentError, InfrastructureError) as error:
            episode.blame(error)
        if not episode.ended_by:
            obs = observe(episode, episode.conversation + self._steps)
            return self._state.new(), obs, 0.0, False, {"reached": False}
        result = self.result = self._domain.score(episode.result(), Given())
        if result.verdict == "void" and result.fault:
            raise InfrastructureError(result.fault.message, fatal=result.fault.fatal)
        passed = result.verdict == "pass"
        info = {"reached": passed, "verdict": result.verdict}
        return None, observe(episode, result.conversation), float(passed), True, info

    def optimal_action(self, obs: Json) -> Json:
        assert self._episode
        return optimal_action(self._episode.task, obs)

    def close(self) -> None:
        if self._episode:
            self._episode.close()
