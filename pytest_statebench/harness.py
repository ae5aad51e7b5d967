"""One domain's part of a run, assembled from the settings and checked before any model is called."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from pytest_statebench.agents.base import AgentRuntimeContext, BaseAgent
from pytest_statebench.agents.factory import AgentFactory, agent_factory
from pytest_statebench.data.domain import Domain
from pytest_statebench.domains.environment import Environment
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.episodes.judging import score
from pytest_statebench.episodes.recording import Recorder
from pytest_statebench.identity.agent import AgentSource
from pytest_statebench.identity.world import code_digest
from pytest_statebench.judges import Judge
from pytest_statebench.protocols import default_protocol, open_protocol
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.provenance import Provenance, Setup
from pytest_statebench.records.result import Result, Role
from pytest_statebench.records.task import Task
from pytest_statebench.settings import Settings
from pytest_statebench.simulators import Simulator


def provenance_of(protocol: EvalProtocol, settings: Settings, **setup: object) -> Provenance:
    """`setup` holds the `Setup` fields that neither the protocol nor the settings know: the agent's."""
    return Provenance(
        setup=Setup.model_validate(
            {
                "domain": protocol.domain.name,
                "protocol": protocol.name,
                "lock_digest": protocol.lock.digest,
                "world_digest": code_digest(protocol.domain.world.definitions),
                "agent_model_name": settings.agent_model_name,
                "agent_reasoning_level": settings.agent_model_reasoning_level,
                "top_k": settings.retrieve_learnings_top_k,
                "retry_attempts": settings.retry_attempts,
                "simulator_model": protocol.simulator_name,
                "judge_model": protocol.judge_name,
                "judge_reasoning_effort": protocol.judge_effort,
                **setup,
            }
        ),
        version=version("pytest-statebench"),
        benchmark_version=protocol.lock.benchmark_version,
        data=settings.data and settings.data.as_posix(),
        not_pristine=protocol.lock.not_pristine,
        split=settings.chosen_split,
        subset=bool(settings.tasks),
        last_run=settings.runs[-1],
    )


@dataclass
class Harness:
    settings: Settings
    protocol: EvalProtocol
    agents: AgentFactory
    source: AgentSource
    provenance: Provenance
    output_dir: Path | None = None

    @classmethod
    def assemble(
        cls, settings: Settings, domain: str, overridden: tuple[str, ...] = (), files: Sequence[Path] = ()
    ) -> "Harness":
        """`overridden` names the fixtures that the user supplies, which need no configuration of ours."""
        wanted: tuple[Role, ...] = ("simulator", "judge")
        protocol = open_protocol(
            settings.protocol or default_protocol(),
            domain,
            settings.data,
            roles=[role for role in wanted if f"statebench_{role}" not in overridden],
            effort=settings.score_reasoning_effort,
        )
        own_agent = "statebench_agent" in overridden
        agents = agent_factory(settings, protocol.domain)
        identity = agents.identity | ({"agent": "statebench_agent"} if own_agent else {})
        source = AgentSource(agents.definitions, files)
        provenance = provenance_of(
            protocol, settings, **identity, sources=source.known, overridden_fixtures=overridden
        )
        return cls(settings, protocol, agents, source, provenance)

    @property
    def domain(self) -> Domain:
        return self.protocol.domain

    def validate(self, task_ids: list[str]) -> None:
        self.protocol.validate(task_ids)
        if "statebench_agent" not in self.provenance.setup.overridden_fixtures:
            for task in map(self.domain.task, task_ids):
                self.agents.validate(task)

    def recorder(self, task: Task, run: int) -> Recorder:
        return Recorder(self.protocol, self.provenance, task, run)

    def blank(self, task_id: str, run: int) -> Result:
        return self.recorder(self.domain.task(task_id), run).blank()

    def episode(self, task: Task, run: int, env: Environment, simulator: Simulator) -> Episode:
        return Episode(self.recorder(task, run), env, simulator, self.settings.timeout)

    def build_agent(self, episode: Episode, task: Task, run: int, env: Environment) -> BaseAgent:
        context = AgentRuntimeContext(
            task_id=task.task_id,
            user_id=task.user_id,
            domain=self.domain.name,
            now=task.now,
            output_dir=str(self.output_dir) if self.output_dir else None,
            run_idx=run,
            task_summary="",
        )
        return episode.actor.run(partial(self.agents.build, task, env, context))

    def play(
        self,
        task: Task,
        run: int,
        env: Environment,
        simulator: Simulator,
        first: Episode | None = None,
        go_on: Callable[[], bool] = lambda: True,
    ) -> Result:
        """Play until a conversation runs its course, the attempts are used up, or `go_on` says no.

        `first` is a first attempt whose agent is already admitted.
        """
        result = (first or self._fresh_episode(task, run, env, simulator)).play()
        for _ in range(1, self.settings.retry_attempts):
            if not result.fault or result.fault.fatal or not go_on():
                break
            # Not a reset of the old environment, which an agent that timed out may still hold.
            again = self._fresh_episode(task, run, self.domain.environment(task), simulator).play()
            result = again.model_copy(update={"earlier_attempts": result.as_attempts()})
        learnings = self.agents.learnings
        found = {
            "late_sources": self.source.late(),
            "learnings_changed": bool(learnings and learnings.changed()),
        }
        return result.model_copy(update={"provenance": self.provenance.model_copy(update=found)})

    def score(self, result: Result, task: Task, judge: Judge) -> Result:
        if self.settings.no_score:
            return result
        experience = not self.settings.no_ux_score
        return score(result, self.protocol, task, judge, self.settings.timeout, experience=experience)

    def run(self, task: Task, run: int = 1) -> Result:
        """One whole episode, with the protocol's own environment, customer and judges."""
        played = self.play(task, run, self.domain.environment(task), self.protocol.simulator(task))
        return self.score(played, task, self.protocol.judge())

    def _fresh_episode(self, task: Task, run: int, env: Environment, simulator: Simulator) -> Episode:
        episode = self.episode(task, run, env, simulator)
        episode.admit(partial(self.build_agent, episode, task, run, env))
        return episode
