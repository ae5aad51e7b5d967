"""What both kinds of service share: the agent's thread waits for a step, and runs its tool calls meanwhile."""

from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from pytest_statebench.agents.functions import Usage
from pytest_statebench.agents.protocol import Seat
from pytest_statebench.agents.remote.background import Stopwatch, submit
from pytest_statebench.agents.remote.link import Link
from pytest_statebench.agents.remote.service import Service
from pytest_statebench.agents.usage import ReportingAgent
from pytest_statebench.clients.meter import current_meter
from pytest_statebench.errors import Abandoned, AgentError
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import Spend, TokenUsage

T = TypeVar("T")


class RemoteAgent(ReportingAgent):
    """It is built on its episode's thread."""

    remote = True

    def __init__(self, service: Service, label: str | None) -> None:
        super().__init__(label)
        self.service, self.stopwatch = service, Stopwatch(current_meter())
        self.link = Link(service, self.stopwatch)
        self.jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        """What the agent's thread is to do while it waits. None ends the wait."""
        self._step: Future[Any] = Future()

    def wait_for(self, step: Coroutine[Any, Any, T]) -> T:
        self._step = future = submit(step)
        future.add_done_callback(lambda _: self.jobs.put(None))
        if self.meter.over.is_set():
            future.cancel()
            raise Abandoned
        for job in iter(self.jobs.get, None):
            job()
        return future.result()

    def add_usage(self, usage: object) -> None:
        """A step may report one model call, or a list of them."""
        for one in usage if isinstance(usage, list) else [] if usage is None else [usage]:
            self.add_call(Usage.read(one))

    def usage(self, metered: Spend) -> tuple[TokenUsage, Spend]:
        return super().usage(metered.model_copy(update={"incomplete": self.link.unanswered}))

    def close(self) -> None:
        self._step.cancel()


def call_tool(seat: Seat, name: str, arguments: Json) -> Any:
    """For an agent that runs its own loop, whose model is told of a wrong name as the built-in agent's is."""
    try:
        return seat.call(name, arguments)
    except AgentError:
        if any(tool["name"] == name for tool in seat.tools):
            raise
        return {"error": f"Unknown tool: {name}"}
