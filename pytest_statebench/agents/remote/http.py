"""A service that gets one POST for each step."""

import json
import secrets

import httpx2

from pytest_statebench.agents.base import AgentToolCallRequest
from pytest_statebench.agents.protocol import Seat
from pytest_statebench.agents.remote.base import RemoteAgent
from pytest_statebench.agents.remote.desk import Desk
from pytest_statebench.agents.remote.link import quoted
from pytest_statebench.agents.remote.service import Service
from pytest_statebench.agents.remote.tool_server import Address, tool_server
from pytest_statebench.agents.steps import read_step, step_items
from pytest_statebench.errors import AgentError
from pytest_statebench.records.transcript import Json, plain

_HEADERS = {"Content-Type": "application/json", "Accept": "application/json"}


class HttpAgent(RemoteAgent):
    def __init__(self, service: Service, label: str | None, address: Address) -> None:
        super().__init__(service, label)
        self._id, self._server = secrets.token_hex(16), tool_server(address)
        self._desk: Desk | None = None

    def take_turn(self, seat: Seat) -> str:
        desk = self._desk = self._desk or Desk(seat, self)
        step: Json = {
            "episode": self._id,
            "system_prompt": seat.system_prompt,
            "message": seat.message,
            "tool_results": [],
            "conversation": seat.conversation,
            "tools": desk.tools,
            "mcp_url": self._server.url_of(desk),
        }
        while True:
            text, calls = self._read(self.service.cleared(self.wait_for(self._post(step, desk))))
            if not calls:
                return text
            desk.reached()
            records = plain(seat.step(text, calls))
            conversation = [*step["conversation"], *step_items(text, records)]
            step |= {"message": None, "tool_results": records, "conversation": conversation}

    async def _post(self, step: Json, desk: Desk) -> object:
        request = httpx2.Request("POST", self.service.url, content=json.dumps(step), headers=_HEADERS)
        with desk.open():
            return await self.link.send(request, has_acted=lambda: desk.used)

    def _read(self, reply: object) -> tuple[str, list[AgentToolCallRequest]]:
        if isinstance(reply, dict):
            self.add_usage(reply.get("usage"))
            if reply.get("text") is not None or reply.get("tool_calls"):
                self.link.unanswered = False
                return read_step(reply)
        raise AgentError(f"the service's reply is not a JSON object with text or tool_calls{quoted(reply)}")

    def close(self) -> None:
        super().close()
        if self._desk:
            self._server.forget(self._desk)
