"""Watching an agent's memory tools: they are recorded, and they may only read."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_statebench.agents import dialect
from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.agents.builtin import StateBenchAgent
from pytest_statebench.domains.environment import Environment
from pytest_statebench.errors import AgentError
from pytest_statebench.records.result import Retrieval
from pytest_statebench.records.transcript import Json, plain

Handlers = dict[str, Callable[[Json], Any]]


class MemoryWatch:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self._built_in: Handlers = {}
        self.offered = False
        """The agent has a memory tool, which puts the episode on the Learning Track."""
        self.retrievals: list[Retrieval] = []

    def attach(self, agent: BaseAgent) -> None:
        """A `StateBenchAgent` runs its retrieval tool itself, so the watch goes into its handlers."""
        name = dialect.current.retrieval_tool_name
        if isinstance(agent, StateBenchAgent) and name in getattr(agent, "tool_handlers", {}):
            self.offered = True
            self._built_in = {name: partial(self._run, name, agent.tool_handlers[name])}
            agent.tool_handlers = {**agent.tool_handlers, **self._built_in}

    def tools(self, agent: BaseAgent) -> tuple[list[Json], Handlers]:
        """The schemas and handlers to add to the domain's for one turn."""
        schemas, handlers = list(agent.memory_tool_schemas() or ()), dict(agent.memory_tool_handlers() or {})
        self.offered |= bool(schemas or handlers)
        names = {*handlers, *(schema.get("name") for schema in schemas)}
        if taken := sorted(self._env.tool_handlers.keys() & names):
            raise AgentError(f"the memory tool {taken[0]} takes the name of a domain tool; rename it")
        return schemas, self._built_in | {
            name: partial(self._run, name, run) for name, run in handlers.items()
        }

    def _run(self, name: str, handler: Callable[[Json], Any], arguments: Json) -> Any:
        before, asked = self._env.snapshot(), plain(arguments)
        try:
            result = handler(arguments)
            self.retrievals.append(Retrieval(tool=name, arguments=asked, result=plain(result)))
        finally:
            # Also when the handler raised, since the agent may catch that and carry on.
            if self._env.snapshot() != before:
                self._env.failure = AgentError(
                    f"the memory tool {name} changed the database, but retrieval must be read-only"
                )
                raise self._env.failure
        return result
