"""The benchmark behind `play`: one conversation, on a task from a folder or on a database with no files."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_statebench.agents.base import AgentRuntimeContext, BaseAgent
from pytest_statebench.agents.factory import AgentFactory
from pytest_statebench.agents.protocol import Agent
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.folder import DataFolder
from pytest_statebench.data.lock import Lock, check_lock
from pytest_statebench.domains.environment import Environment
from pytest_statebench.domains.world import World
from pytest_statebench.episodes.episode import Ended
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.files import explain
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.protocols import open_protocol
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.protocols.offline import Offline
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.result import Ending
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json, Transcript
from pytest_statebench.records.usage import Role
from pytest_statebench.scoring.state import StateVerdict
from pytest_statebench.settings import Settings

_NO_LOCK = Lock(
    "none", "none", "none", prompt_hashes={}, judge_effort="none", ux_prompt_version="none", parts={}
)
_PLAYED = "_statebench_played"

_checked: dict[DataFolder, tuple[World[Any], object, Lock]] = {}


class SingleConversation(AgentConversations):
    identifies_code = False


@dataclass(frozen=True)
class Says:
    """A customer who says these lines whatever the agent does, and leaves when the last has been answered."""

    lines: Sequence[str]

    def respond(self, conversation: Transcript) -> str:
        if (said := len(conversation) // 2) == len(self.lines):
            raise Ended(Ending.CUSTOMER_DONE)
        return self.lines[said]


class Built(AgentFactory):
    """An agent that has been built already, and so has one conversation in it."""

    def __init__(self, agent: BaseAgent | Agent, identity: Json | None = None) -> None:
        self._agent, self._name = agent, type(agent).__name__
        self.identity = identity or {"agent": self._name}

    def take(self, task: Task, env: Environment) -> None:
        """Refuse an agent whose memory or tools belong to another conversation."""
        agent = self._agent
        if vars(agent).get(_PLAYED):
            raise BenchError(
                f"this {self._name} has been played, and remembers it; give a new one, or its class"
            )
        context = getattr(agent, "runtime_context", None)
        if (context and context.task_id != task.task_id) or any(one is not env for one in _held_by(agent)):
            raise BenchError(
                f"this {self._name} was built for another task or database, so what it did would not be seen; "
                "give its class, or mark the test with this task and build it on statebench_env"
            )
        vars(agent)[_PLAYED] = True

    def build(self, task: Task, env: Environment, context: AgentRuntimeContext) -> object:
        if isinstance(self._agent, BaseAgent) and self._agent.runtime_context is None:
            self._agent.runtime_context = context
        return self._agent


def _held_by(agent: object) -> list[Environment]:
    """The environments that an agent has as attributes, themselves or by their `tool_handlers`."""
    values = list(vars(agent).values())
    handlers = (item for value in values if isinstance(value, dict) for item in value.values())
    values += [getattr(getattr(handler, "func", None), "__self__", None) for handler in handlers]
    return [value for value in values if isinstance(value, Environment)]


class _InMemory(Domain):
    """A world with one task and its database."""

    def __init__(self, world: World[Any], task: Task, database: Json, demands_state: bool) -> None:
        super().__init__(world, DataFolder(Path(), world.name))
        self._task, self._database, self._demands_state = task, database, demands_state

    def task_ids(self, split: str = "test") -> list[str]:
        return [self._task.task_id]

    def task(self, task_id: str) -> Task:
        return self._task

    def database(self, task: Task) -> Json:
        return self._database

    def validate(
        self, task_ids: Iterable[str], more_faults: Callable[[Task], Iterable[str]] = lambda task: ()
    ) -> None:
        tables = self.world.database.tables()
        for name in self._database:
            if name not in tables:
                raise unknown("table", name, tables)
        try:
            self.world.database.load(self._database, self._task.now)
        except ValidationError as error:
            raise BenchError(f"database: {explain(error)}") from None

    def check_state(self, task: Task, diff: StateDiff) -> StateVerdict:
        if self._demands_state:
            return super().check_state(task, diff)
        return StateVerdict(met=True, reasoning="There is no task, so no state is required.")


def in_memory(world: World[Any], task: Task, database: Json, *, demands_state: bool) -> EvalProtocol:
    return Offline(_InMemory(world, task, database, demands_state), _NO_LOCK, (), None)


def from_folder(settings: Settings, domain: str | World[Any], roles: Collection[Role]) -> EvalProtocol:
    """Tasks are read afresh each time. Only the check of the whole folder is saved, until a file changes."""
    return open_protocol(settings.protocol or "offline", domain, settings.data, roles=roles, lock_of=_lock_of)


def _lock_of(domain: Domain) -> Lock:
    folder = domain.folder
    if folder.upstream:  # Its lock covers files of other domains too.
        return check_lock(domain)
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder.home) for name in names]  # noqa: PTH118
    stamp = paths, [(one.st_size, one.st_mtime_ns, one.st_ctime_ns) for one in map(os.lstat, paths)]
    known = _checked.get(folder)
    if not (known and known[0] is domain.world and known[1] == stamp):
        known = _checked[folder] = domain.world, stamp, check_lock(domain)
    return known[2]
