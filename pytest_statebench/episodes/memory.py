"""An agent's memory tools: their calls are recorded, and they may only read."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from inspect import isawaitable
from typing import Any

from pytest_statebench.agents.protocol import Handler
from pytest_statebench.domains.environment import Environment
from pytest_statebench.errors import AgentError
from pytest_statebench.records.events import Event, ToolCalled
from pytest_statebench.records.result import Retrieval
from pytest_statebench.records.transcript import Json, plain


class MemoryTools:
    def __init__(self, env: Environment, on_event: Callable[[Event], None]) -> None:
        self._env, self._on_event = env, on_event
        self.handlers: dict[str, Handler] = {}
        self.offered = False
        """The agent has one, which puts the episode on the Learning Track."""
        self.retrievals: list[Retrieval] = []

    def add(self, name: str, handler: Handler | None) -> Handler:
        """A tool with no handler is only a name, which must not be a domain tool's either."""
        self.offered = True
        if name in self._env.tool_handlers:
            raise AgentError(f"the memory tool {name} takes the name of a domain tool; rename it")
        if handler:
            self.handlers[name] = partial(self._run, name, handler)
        return lambda arguments: self.handlers[name](arguments)

    def _run(self, name: str, handler: Handler, arguments: Json) -> Any:
        asked = plain(arguments)
        with self._reading_only(name):
            result = handler(arguments)
            return (
                self._later(name, asked, result) if isawaitable(result) else self._noted(name, asked, result)
            )

    async def _later(self, name: str, asked: Json, result: Awaitable[Any]) -> Any:
        with self._reading_only(name):
            return self._noted(name, asked, await result)

    def _noted(self, name: str, asked: Json, result: Any) -> Any:
        self.retrievals.append(Retrieval(tool=name, arguments=asked, result=plain(result)))
        self._on_event(ToolCalled(name=name, arguments=asked, result=plain(result)))
        return result

    @contextmanager
    def _reading_only(self, name: str) -> Iterator[None]:
        before = self._env.snapshot()
        try:
            yield
        finally:
            # Also when the handler raised, since the agent may catch that and carry on.
            if self._env.snapshot() != before:
                self._env.failure = AgentError(
                    f"the memory tool {name} changed the database, but retrieval must be read-only"
                )
                raise self._env.failure
