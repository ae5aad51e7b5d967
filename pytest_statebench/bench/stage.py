"""What the ordinary test that is now running has set up, for `play` to use. It knows nothing of pytest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

from pytest_statebench.agents.factory import default_agent
from pytest_statebench.agents.targets import agent_factory, find_target
from pytest_statebench.data.folder import DataFolder
from pytest_statebench.domains import find_world
from pytest_statebench.domains.environment import Environment
from pytest_statebench.domains.world import World
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.errors import BenchError
from pytest_statebench.judges import Judge
from pytest_statebench.lanes.single import SingleConversation, from_folder
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import Role
from pytest_statebench.results.rows import Slot
from pytest_statebench.settings import DEFAULT_TIMEOUT, Settings
from pytest_statebench.simulators import Simulator

T = TypeVar("T")

MARKER = '@pytest.mark.statebench("DOMAIN", "TASK_ID")'


@dataclass
class Scene:
    """All of a play but its agent. The benchmark makes whatever is None."""

    settings: Settings
    protocol: EvalProtocol
    task: Task
    env: Environment | None = None
    simulator: Simulator | None = None
    judge: Judge | None = None
    overridden: Sequence[str] = ()
    setting: Json | None = None


class Begun(NamedTuple):
    """The episode on whose thread an agent was built, where it should also run."""

    episode: Episode
    simulator: Simulator
    timeout: float
    identity: Json

    def fits(self, scene: Scene, timeout: float) -> bool:
        ours = self.episode.task, self.episode.env, self.simulator, self.timeout
        return ours == (scene.task, scene.env, scene.simulator, timeout)


class Marked(NamedTuple):
    """The marker's arguments."""

    domain: str | World[Any]
    task: str
    settings: Settings
    """With its data and protocol."""

    def applied_to(self, settings: Settings) -> Settings:
        data, protocol = settings.data or self.settings.data, settings.protocol or self.settings.protocol
        return replace(settings, data=data, protocol=protocol)


class Stage:
    """It makes the five fixtures' defaults. What the test really got, overrides included, comes from `fixture`."""

    current: ClassVar["Stage | None"] = None

    def __init__(self, marked: Marked | None, options: Settings, fixture: Callable[[str], Any]) -> None:
        """`options` are those that set up the agent."""
        self._marked, self._options, self._fixture = marked, options, fixture
        self._made: dict[str, object] = {}
        self._begun: Begun | None = None
        self._played = self._prepared = False

    @property
    def marked(self) -> Marked:
        if not self._marked:
            raise BenchError(f"the test names no task; give it the marker {MARKER}")
        return self._marked

    @cached_property
    def protocol(self) -> EvalProtocol:
        domain, task_id, settings = self.marked
        # A test of the tools alone needs no script and no rules, which are all that offline's roles ask for.
        roles: tuple[Role, ...] = ("simulator", "judge") if settings.protocol in ("live", "official") else ()
        protocol = from_folder(settings, domain, roles)
        protocol.validate([task_id])
        return protocol

    def task(self) -> Task:
        return self._keep("task", self.protocol.domain.task(self.marked.task))

    def env(self, task: Task) -> Environment:
        return self._keep("env", self.protocol.domain.environment(task))

    def simulator(self, task: Task) -> Simulator:
        return self._keep("simulator", self.protocol.simulator(task))

    def judge(self) -> Judge:
        return self._keep("judge", self.protocol.judge())

    def agent(self) -> object:
        """A class is built, as in a run, when there is a task to build it for."""
        options = self._options
        if not options.agent and default_agent(options) == "reference":
            raise BenchError(
                "statebench_agent has no agent to give: name yours with --statebench-agent or statebench_agent in "
                "the ini file, set the STATE_BENCH_AGENT_* variables, or define the fixture in conftest.py"
            )
        if not self._marked:
            return self._keep("agent", find_target(options.agent or default_agent(options)).agent)
        agents = agent_factory(options, self.protocol.domain)
        benchmark = SingleConversation(replace(options, split="all"), self.protocol, agents)
        task, env, simulator = map(self._got, ("task", "env", "simulator"))
        agents.validate(task)
        episode = benchmark.episode(Slot(task.task_id, 1), task, env, simulator)
        self._begun = Begun(episode, simulator, options.timeout, agents.identity)
        return self._keep("agent", benchmark.build_agent(episode, 1, None))

    def gave(self, agent: object) -> bool:
        """Whether `agent` is the one that the options set up, or a conftest's wrapping of that."""
        return "agent" in self._made and agent is self._got("agent")

    def with_options(self, settings: Settings) -> Settings:
        timeout = self._options.timeout if settings.timeout == DEFAULT_TIMEOUT else settings.timeout
        return replace(
            self._options, split="all", data=settings.data, checks=settings.checks, timeout=timeout
        )

    def begun_for(self, agent: object) -> Begun | None:
        return self._begun if agent is self._made.get("agent") else None

    def is_set_for(self, domain: str | World[Any], task_id: str, settings: Settings) -> bool:
        if not self._marked or task_id != self._marked.task:
            return False
        if find_world(domain) is not find_world(self._marked.domain):
            return False
        folder = self.protocol.domain.folder
        same_data = not settings.data or DataFolder.open(settings.data, folder.domain) == folder
        return same_data and settings.protocol in (None, self.protocol.name)

    def scene(self, settings: Settings, *, with_customer: bool) -> Scene:
        """The marker's task, with the test's fixtures. Their database serves the first play."""
        parts = {part: self._got(part) for part in ("task", "env", "judge", *["simulator"] * with_customer)}
        overridden = [f"statebench_{part}" for part in parts if parts[part] is not self._made.get(part)]
        if self._prepared:
            raise BenchError(
                "statebench_env has been played on, and a fresh database would lack what the test did to that "
                "one; play once in each test"
            )
        if self._played:
            del parts["env"]
        else:
            self._played, self._prepared = True, bool(parts["env"].calls) or "statebench_env" in overridden
        return Scene(self.marked.applied_to(settings), self.protocol, **parts, overridden=overridden)

    def close(self) -> None:
        if self._begun:
            self._begun.episode.close()

    def _got(self, part: str) -> Any:
        return self._fixture(f"statebench_{part}")

    def _keep(self, part: str, value: T) -> T:
        self._made[part] = value
        return value
