"""One episode's place at the tool server."""

import asyncio
import secrets
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from pytest_statebench.agents.protocol import Seat
from pytest_statebench.agents.remote.base import RemoteAgent, call_tool
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.records.transcript import Json
from pytest_statebench.redaction import TICKET_PREFIX

_CLOSED = {"error": "A tool can be called only while the request for a step is open."}
_OUT_OF_REACH = (
    "the service called no tool; if it needs mcp_url from a container or another machine, "
    "check the tools-url option"
)
GAVE_UP = "the service gave up on mcp_url while our MCP server was starting"


class Desk:
    """Hands the server's calls to the agent's thread, where they run in order and against its clock."""

    def __init__(self, seat: Seat, agent: RemoteAgent) -> None:
        self._seat, self._agent = seat, agent
        self.ticket = TICKET_PREFIX + secrets.token_hex(16)
        self.tools = seat.tools
        self.used = False
        """A tool has been called in this step."""
        self.outage: InfrastructureError | None = None
        """How the server has let this episode down."""
        self._step_over: asyncio.Future[None] | None = None
        self._waiting = 0
        agent.meter.notes.add(_OUT_OF_REACH)

    @contextmanager
    def open(self) -> Iterator[None]:
        """For one step. If the server failed it, the service's answer says nothing about the agent."""
        self._step_over, self.used = asyncio.Future(), False
        try:
            yield
        finally:
            self._step_over.set_result(None)
            if outage := self.outage or (self._waiting and InfrastructureError(GAVE_UP)):
                raise outage

    def reached(self) -> None:
        """The service has shown that it can use the tools."""
        self._agent.meter.notes.discard(_OUT_OF_REACH)

    @contextmanager
    def kept_waiting(self) -> Iterator[None]:
        self._waiting += 1
        try:
            with self._agent.stopwatch.stopped():
                yield
        finally:
            self._waiting -= 1

    async def call(self, name: str, arguments: Json) -> Any:
        if not self._step_over or self._step_over.done():
            return _CLOSED
        self.used, result = True, Future[Any]()
        self._agent.jobs.put(partial(self._run, name, arguments, result))
        answer = asyncio.wrap_future(result)
        await asyncio.wait([answer, self._step_over], return_when=asyncio.FIRST_COMPLETED)
        return answer.result() if answer.done() else _CLOSED

    def _run(self, name: str, arguments: Json, result: Future[Any]) -> None:
        """An exception, such as a bug in a tool, ends the episode from here, whatever the service does next."""
        result.set_result(call_tool(self._seat, *self._agent.service.cleared([name, arguments])))
