"""An A2A agent, through a2a-sdk, which chooses version 0.3 or 1.0 by the agent's card."""

import asyncio
import json
from typing import Any
from uuid import uuid4

import httpx2
from a2a.client import Client, ClientConfig, create_client
from a2a.helpers import get_data_parts, get_text_parts, new_message, new_text_part
from a2a.types import GetTaskRequest, Message, Role, SendMessageRequest, Task, TaskState
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict

from pytest_statebench.agents.builtin import MAX_REQUESTS_PER_TURN
from pytest_statebench.agents.protocol import Seat
from pytest_statebench.agents.remote import convention
from pytest_statebench.agents.remote.base import RemoteAgent, call_tool
from pytest_statebench.agents.remote.link import Link, quoted
from pytest_statebench.agents.remote.service import TOKEN_VARIABLE, Service, http_url
from pytest_statebench.clients.errors import ConnectionFailure
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.records.transcript import Json, call_record

_POLL_SECONDS = 0.25
_UNDER_WAY = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
_NOT_FOR_US = (
    errors.MethodNotFoundError,
    errors.VersionNotSupportedError,
    errors.ExtensionSupportRequiredError,
    errors.ContentTypeNotSupportedError,
)


class A2AAgent(RemoteAgent):
    """One context lasts the episode. The agent keeps the history, so each message has only what is new."""

    def __init__(self, service: Service, label: str | None) -> None:
        super().__init__(service, label)
        self._client: Client | None = None
        self._context_id = str(uuid4())
        self._task_id: str | None = None
        """Of a task that waits for our next message."""

    def take_turn(self, seat: Seat) -> str:
        message = seat.message
        if not self._client:
            self._client = self.wait_for(self._connect())
            message = convention.opening(seat.system_prompt, seat.tools, message)
        # The convention has one call to a message, so the limit is that of an agent with its own loop.
        for _ in range(MAX_REQUESTS_PER_TURN):
            text, calls = convention.read_reply(*self._read(self.wait_for(self._send(self._client, message))))
            if not calls:
                return text
            message = convention.results(
                [
                    call_record(one.name, one.arguments, call_tool(seat, one.name, one.arguments))
                    for one in calls
                ]
            )
        raise AgentError(
            f"the agent was still calling tools after {MAX_REQUESTS_PER_TURN} messages in one turn"
        )

    async def _connect(self) -> Client:
        """Whatever is wrong with the card says nothing about how the agent serves customers."""
        http = _ThroughLink(self.link)
        config = ClientConfig(
            streaming=False, httpx_client=http, supported_protocol_bindings=["JSONRPC", "HTTP+JSON"]
        )
        url = str(self.service.url.copy_with(query=None))
        try:
            with self.stopwatch.stopped():
                client = await create_client(url.removesuffix("/.well-known/agent-card.json"), config)
        except InfrastructureError:
            raise
        except Exception as error:
            said = quoted(str(error).replace(url.rstrip("/"), ""))
            raise InfrastructureError(f"the agent's card cannot be used{said}", fatal=True) from None
        http.service = self.service
        return client

    async def _send(self, client: Client, text: str) -> Message | Task:
        part = new_text_part(text.encode(errors="backslashreplace").decode())
        request = SendMessageRequest(
            message=new_message([part], self._context_id, self._task_id, Role.ROLE_USER)
        )
        try:
            (event,) = [event async for event in client.send_message(request)]
            if not event.HasField("task"):
                return event.message
            task = event.task
            while task.status.state in _UNDER_WAY:
                await asyncio.sleep(_POLL_SECONDS)
                task = await client.get_task(GetTaskRequest(id=task.id))
            return task
        except (AgentError, InfrastructureError):
            raise
        except _NOT_FOR_US as error:
            raise InfrastructureError(
                f"the agent does not take our messages{quoted(error)}", fatal=True
            ) from None
        except Exception as error:
            raise AgentError(f"the agent answered with an error, or not in A2A{quoted(error)}") from None

    def _read(self, reply: Message | Task) -> tuple[str, list[Any]]:
        """The text and the data of a reply."""
        self._context_id = reply.context_id or self._context_id
        if isinstance(reply, Message):
            self._take_note(MessageToDict(reply.metadata))
            self._task_id, parts = None, list(reply.parts)
        else:
            state, said = reply.status.state, reply.status.message
            self._take_note(MessageToDict(reply.metadata) | MessageToDict(said.metadata))
            made = [part for artifact in reply.artifacts for part in artifact.parts]
            if state == TaskState.TASK_STATE_INPUT_REQUIRED:
                self._task_id, parts = reply.id, list(said.parts) or made
            elif state == TaskState.TASK_STATE_COMPLETED:
                self._task_id, parts = None, made or list(said.parts)
            elif state == TaskState.TASK_STATE_AUTH_REQUIRED:
                raise InfrastructureError(
                    f"the agent asks for credentials; check {TOKEN_VARIABLE}", fatal=True
                )
            else:
                name = TaskState.Name(state).removeprefix("TASK_STATE_").lower()
                raise AgentError(
                    f"the agent's task ended as {name}{quoted(' '.join(get_text_parts(said.parts)))}"
                )
        self.link.unanswered = False
        return "\n".join(get_text_parts(parts)), get_data_parts(parts)

    def _take_note(self, metadata: Json) -> None:
        """A2A has no field for usage, and an executor cannot answer 503."""
        self.add_usage(metadata.get("usage"))
        if outage := metadata.get("outage"):
            raise ConnectionFailure(f"the agent reports an outage{quoted(outage)}")


class _ThroughLink(httpx2.AsyncClient):
    """Puts the SDK's requests under the same rules as an HTTP agent's."""

    def __init__(self, link: Link) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._link = link
        self.service: Service | None = None
        """Clears the replies. The card is not cleared, as the address in it has to work."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not http_url(str(request.url)):
            raise InfrastructureError("the agent's card has no http or https address", fatal=True)
        reply = await self._link.send(request)
        content = json.dumps(self.service.cleared(reply) if self.service else reply)
        return httpx2.Response(200, content=content, request=request)
