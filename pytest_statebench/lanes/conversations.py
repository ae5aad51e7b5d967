"""A domain's tasks as conversations, and the benchmark in which an agent plays them."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Self

from pytest_statebench.agents.base import AgentRuntimeContext
from pytest_statebench.agents.classes import ClassAgent
from pytest_statebench.agents.factory import AgentFactory
from pytest_statebench.agents.protocol import Agent
from pytest_statebench.agents.targets import agent_factory, as_agent
from pytest_statebench.checks.finding import digests, find_checks
from pytest_statebench.checks.running import with_checks
from pytest_statebench.clients.tuning import read_tuning
from pytest_statebench.data.folder import CUSTOMER_PROMPT
from pytest_statebench.data.learnings import in_train
from pytest_statebench.domains.environment import Environment
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.episodes.judging import score
from pytest_statebench.errors import BenchError, InfrastructureError, some
from pytest_statebench.identity.agent import AgentSource
from pytest_statebench.identity.world import code_digest
from pytest_statebench.lanes.base import Benchmark, Given
from pytest_statebench.protocols import default_protocol, open_protocol
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.provenance import Provenance, Setup
from pytest_statebench.records.result import Evidence, Result
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import EfficiencyMetrics, user_item
from pytest_statebench.records.usage import Role, TokenUsage
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.settings import Settings
from pytest_statebench.simulators import Simulator

_version = cache(version)


class Conversations(Benchmark):
    """Sets up and judges a domain's episodes. A subclass says who plays them."""

    identifies_code = True
    """The user's code is read and digested, which only results that may be pooled or compared need."""

    def __init__(self, settings: Settings, protocol: EvalProtocol, **agent: object) -> None:
        """`agent` holds the agent's fields of a `Setup`."""
        self.settings, self.protocol, self.domain = settings, protocol, protocol.domain
        self.split_ids = self.domain.task_ids(settings.chosen_split)
        self.fell_to_offline = protocol.name == "offline" and not settings.protocol
        world = self.domain.world
        self.checks = find_checks([*world.checks, *settings.checks])
        setup = {
            "domain": self.domain.name,
            "protocol": protocol.name,
            "lock_digest": protocol.lock.digest,
            "world_digest": code_digest(world.definitions) if self.identifies_code else None,
            "checks": digests(self.checks) if self.identifies_code else dict.fromkeys(self.checks, ""),
            "agent_version": settings.agent_version,
            "agent_model_name": settings.agent_model_name,
            "agent_reasoning_level": settings.agent_model_reasoning_level,
            "top_k": settings.retrieve_learnings_top_k,
            "online": settings.online,
            "retry_attempts": settings.retry_attempts,
            "simulator_model": protocol.simulator_name,
            "judge_model": protocol.judge_name,
            "judge_version": protocol.judge_version,
            "judge_reasoning_effort": protocol.judge_effort,
            "agent_settings": read_tuning("AGENT").recorded,
            "simulator_settings": protocol.request_settings,
            "judge_settings": protocol.request_settings,
        }
        self.provenance = Provenance(
            setup=Setup.model_validate(setup | agent),
            version=_version("pytest-statebench"),
            benchmark_version=protocol.lock.benchmark_version,
            data=settings.data and settings.data.as_posix(),
            own_data=self.domain.own_data,
            lock_parts=protocol.lock.parts,
            not_pristine=protocol.lock.not_pristine,
            split=settings.chosen_split,
        )

    def task_digest(self, task_id: str) -> str:
        return self.domain.task_digest(task_id)

    def blank(self, slot: Slot, task: Task | None = None) -> Result:
        setup, lock, task = self.provenance.setup, self.protocol.lock, task or self.domain.task(slot.task_id)
        used_a_model = setup.protocol != "offline" or bool(setup.agent_model or setup.agent_client)
        return Result.blank(
            self.provenance,
            slot.task_id,
            slot.run,
            user_id=task.user_id,
            task_summary=task.task_summary,
            task_type=task.task_type,
            conversation=[user_item(task.opening_message)],
            evaluation_protocol_id=lock.protocol_id,
            simulator_model=setup.simulator_model,
            simulator_prompt_hash=lock.prompt_hashes.get(CUSTOMER_PROMPT),
            track="learning" if setup.learnings_digest else "main",
            evidence=Evidence(evidence_class="live_lane" if used_a_model else "captured_fixture"),
            **EfficiencyMetrics().to_dict(),
            **TokenUsage().result_keys(),
        )

    def episode(
        self,
        slot: Slot,
        task: Task | None = None,
        env: Environment | None = None,
        simulator: Simulator | None = None,
    ) -> Episode:
        self.protocol.take_effect()
        task = task or self.domain.task(slot.task_id)
        env, simulator = env or self.domain.environment(task), simulator or self.protocol.simulator(task)
        return Episode(self.blank(slot, task), self.domain, task, env, simulator, self.settings.timeout)

    def play(self, slot: Slot, given: Given) -> Result:
        raise NotImplementedError

    def score(self, result: Result, given: Given) -> Result:
        if self.settings.no_score:
            return result
        task, judge = given.task or self.domain.task(result.task_id), given.judge or self.protocol.judge()
        experience = not self.settings.no_ux_score
        result = score(result, self.protocol, task, judge, self.settings.timeout, experience=experience)
        return with_checks(result, task, self.checks, self.settings.timeout)


class AgentConversations(Conversations):
    def __init__(
        self,
        settings: Settings,
        protocol: EvalProtocol,
        agents: AgentFactory,
        overridden: Collection[str] = (),
        files: Sequence[Path] = (),
    ) -> None:
        """`overridden` names the fixtures that the user supplies, and `files` are the conftests and plugins."""
        self.agents, self._own_agent = agents, "statebench_agent" in overridden
        self._source = (
            AgentSource(agents.definitions, [*agents.files, *files]) if self.identifies_code else None
        )
        self.agent_metered = agents.metered
        self._factories: dict[str | type, AgentFactory] = {}
        identity = agents.identity | ({"agent": "statebench_agent"} if self._own_agent else {})
        sources = self._source and self._source.known
        super().__init__(
            settings, protocol, **identity, sources=sources, overridden_fixtures=sorted(overridden)
        )
        if agents.learnings:
            self.provenance = self.provenance.model_copy(update={"learned": agents.learnings.learned})
        if not self.split_ids:
            raise BenchError(f"the {settings.chosen_split} split of {self.name} has no tasks")

    @classmethod
    def assemble(
        cls,
        settings: Settings,
        domain: str,
        overridden: Collection[str] = (),
        files: Sequence[Path] = (),
        agent: object = None,
    ) -> Self:
        """A role whose fixture is overridden needs no configuration of ours."""
        wanted: tuple[Role, ...] = ("simulator", "judge")
        protocol = open_protocol(
            settings.protocol or default_protocol(),
            domain,
            settings.data,
            roles=[role for role in wanted if f"statebench_{role}" not in overridden],
            effort=settings.score_reasoning_effort,
        )
        return cls(settings, protocol, agent_factory(settings, protocol.domain, agent), overridden, files)

    def validate(self) -> None:
        """Raise now whatever playing or scoring the chosen tasks would raise later."""
        self.protocol.validate(self.task_ids)
        for task_id in () if self._own_agent else self.task_ids:
            self.agents.validate(self.domain.task(task_id))

    def prepare(self, slots: Sequence[Slot], rows: Mapping[Slot, Row], folder: Path | None) -> None:
        task_ids = dict.fromkeys(slot.task_id for slot in (*slots, *rows) if slot.task_id in self.split_ids)
        if self.settings.gated and (leaked := list(filter(self.leaked, task_ids))):
            raise BenchError(
                f"a gate cannot go with a leak: the agent learned from {some(leaked)}. Score the test split, "
                "or dev after `statebench learn --hold-out`"
            )

    def leaked(self, task_id: str) -> bool | None:
        """Whether the agent's artifact was learned from the task. None when it has none."""
        factories = self._factories.values() if self._own_agent and self._factories else [self.agents]
        artifacts = [one.learnings for one in list(factories) if one.learnings and self.identifies_code]
        return any(one.saw(self.domain, task_id) for one in artifacts) if artifacts else None

    def blank(self, slot: Slot, task: Task | None = None) -> Result:
        return super().blank(slot, task).model_copy(update={"task_leaked": self.leaked(slot.task_id)})

    def build_agent(
        self, episode: Episode, run: int, folder: Path | None, agents: AgentFactory | None = None
    ) -> object:
        """On the thread that it will run on."""
        task = episode.task
        context = AgentRuntimeContext(
            task_id=task.task_id,
            user_id=task.user_id,
            domain=self.domain.name,
            now=task.now,
            output_dir=str(folder) if folder else None,
            run_idx=run,
            task_summary="",
        )
        return episode.agent_thread.run(partial((agents or self.agents).build, task, episode.env, context))

    def wrap(self, agent: object, episode: Episode, run: int, folder: Path | None) -> Agent:
        """What `build_agent` made, or whatever a fixture gives in its place."""
        if isinstance(agent, str | type):
            agent = self.build_agent(episode, run, folder, self._factory(agent))
        return as_agent(agent, self.provenance.setup.agent_model, self.settings.agent_model_name)

    def _factory(self, target: str | type) -> AgentFactory:
        if target not in self._factories:
            try:
                self._factories[target] = agent_factory(self.settings, self.domain, target)
            except BenchError as error:
                raise InfrastructureError(f"statebench_agent: {error}", fatal=True) from None
        return self._factories[target]

    def play(self, slot: Slot, given: Given) -> Result:
        episode = given.episode or self.episode(slot, given.task, simulator=given.simulator)
        if not given.episode:
            where = episode, slot.run, given.folder
            episode.admit(lambda: self.wrap(self.build_agent(*where), *where))
        result, learnings = episode.play(), self.agents.learnings
        if self._own_agent and isinstance(episode.agent, ClassAgent):
            result.agent_name = type(episode.agent.inner).__name__
        result.task_leaked = self.leaked(slot.task_id)
        if result.task_leaked is not None:
            result.track = "learning"
        elif result.track == "learning" and not self.agents.learnings:
            # Of a memory that the agent manages itself, we know only what came out of it.
            recalled = not self.settings.online and any(one.found for one in result.retrievals)
            result.task_leaked = None if recalled and in_train(self.domain, slot.task_id) else False
        ingests = isinstance(episode.agent, ClassAgent) and episode.agent.ingests
        found = {
            "ingests_trajectories": ingests and not self.settings.online,
            "late_sources": self._source.late() if self._source else {},
            "learnings_changed": bool(learnings and learnings.changed()),
            "remote_agent": bool(episode.agent and episode.agent.remote),
        }
        if result.usage["agent"].calls:
            result.evidence = result.evidence.model_copy(update={"evidence_class": "live_lane"})
        result.provenance = self.provenance.model_copy(update=found)
        return result
