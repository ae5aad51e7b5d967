"""The one server behind every `mcp_url` of a process.

The `mcp` library takes two seconds to load, so until a service connects there is only a listening socket.
"""

import asyncio
import re
import socket
import threading
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import closing, suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from ipaddress import ip_address
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from pytest_statebench.agents.remote.background import submit
from pytest_statebench.agents.remote.desk import GAVE_UP, Desk
from pytest_statebench.agents.remote.service import http_url
from pytest_statebench.errors import BenchError, InfrastructureError
from pytest_statebench.redaction import TICKET_PREFIX

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]

NO_MCP = "needs the mcp library; run `pip install 'pytest-statebench[mcp]'`"
_TICKET = re.compile(rf"/({TICKET_PREFIX}\w+)/mcp")
_UNKNOWN = b'{"error": "No episode is being played at this address. Use the mcp_url of the current step."}'


def has_mcp() -> bool:
    return bool(find_spec("mcp") and find_spec("uvicorn"))


class Address(NamedTuple):
    """The server, as a service reaches it."""

    host: str = "127.0.0.1"
    port: int = 0
    """0 for any that is free."""

    @classmethod
    def parse(cls, tools_url: str | None) -> Self:
        if tools_url is None:
            return cls()
        url = http_url(tools_url)
        if not url or url.scheme != "http" or url.userinfo or url.raw_path != b"/":
            raise BenchError(
                "the tools-url option must be http://HOST or http://HOST:PORT, where HOST is what the service "
                "calls this machine"
            )
        return cls(url.host, urlsplit(tools_url).port or 0)

    @property
    def interface(self) -> str:
        """Where to listen. A host that is not this machine's address may be a name that only the service knows."""
        with suppress(ValueError):
            address = ip_address(self.host)
            family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
            with suppress(OSError), socket.socket(family) as probe:
                probe.bind((self.host, 0))
                return self.host
            return "::" if address.version == 6 else "0.0.0.0"
        return "127.0.0.1" if self.host == "localhost" else "0.0.0.0"


class ToolServer:
    def __init__(self, address: Address) -> None:
        family, host = (
            (socket.AF_INET6, f"[{address.host}]") if ":" in address.host else (socket.AF_INET, address.host)
        )
        try:
            listener = socket.create_server((address.interface, address.port), family=family, backlog=2048)
        except OSError as error:
            raise InfrastructureError(
                f"the tool server cannot listen ({error.strerror}); give the tools-url option another port",
                fatal=True,
            ) from None
        self._url = f"http://{host}:{listener.getsockname()[1]}"
        self._desks: dict[str, Desk] = {}
        self._app: asyncio.Task[App] | None = None
        self._tasks = [submit(self._serve(listener))]

    def url_of(self, desk: Desk) -> str:
        self._desks[desk.ticket] = desk
        return f"{self._url}/{desk.ticket}/mcp"

    def forget(self, desk: Desk) -> None:
        self._desks.pop(desk.ticket, None)

    def _desk_at(self, path: str) -> Desk | None:
        found = _TICKET.search(path)
        desk = self._desks.get(found[1]) if found else None
        if desk:
            desk.reached()
        return desk

    async def _serve(self, listener: socket.socket) -> None:
        if not has_mcp():
            await (await asyncio.start_server(self._refuse, sock=listener)).serve_forever()
        loop, wanted = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(listener, wanted.set)
        await wanted.wait()
        loop.remove_reader(listener)
        uvicorn = await asyncio.to_thread(import_module, "uvicorn")
        config = uvicorn.Config(
            self._route, interface="asgi3", lifespan="off", ws="none", log_config=None, timeout_keep_alive=600
        )
        await uvicorn.Server(config).serve([listener])

    async def _refuse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Without the library, all that we can do is to notice who needs it."""
        with closing(writer), suppress(OSError):
            if desk := self._desk_at((await reader.read(4096)).decode("latin-1")):
                desk.outage = InfrastructureError(f"the service used mcp_url, which {NO_MCP}", fatal=True)
            writer.write(b"HTTP/1.1 501 Not Implemented\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    async def _route(self, scope: Any, receive: Any, send: Any) -> None:
        if not (desk := self._desk_at(scope["path"])):
            return await _answer(receive, send, 404, _UNKNOWN)
        self._app = app = self._app or asyncio.create_task(self._start_app())
        if not app.done():
            with desk.kept_waiting():
                await asyncio.wait([app])
            receive = _watching(receive, desk)
        if error := app.exception():
            desk.outage = InfrastructureError(
                f"the service used mcp_url, which {NO_MCP} ({error!r})", fatal=True
            )
            return await _answer(receive, send, 501, b"{}")
        return await app.result()(scope | {"desk": desk}, receive, send)

    async def _start_app(self) -> App:
        module = await asyncio.to_thread(import_module, f"{__package__}.mcp_app")
        manager, started = module.session_manager(), asyncio.Future[App]()

        async def run() -> None:
            async with manager.run():
                started.set_result(manager.handle_request)
                await asyncio.Future()

        self._tasks.append(submit(run()))
        return await started


def _watching(receive: Receive, desk: Desk) -> Receive:
    """A client that has left before we read its request had no patience for our start."""
    is_first = True

    async def watched() -> Message:
        nonlocal is_first
        message = await receive()
        if is_first and message["type"] == "http.disconnect":
            desk.outage = InfrastructureError(GAVE_UP)
        is_first = False
        return message

    return watched


async def _answer(receive: Receive, send: Send, status: int, body: bytes) -> None:
    while (await receive()).get("more_body"):  # Or the client would see a reset, and not the answer.
        pass
    await send(
        {"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json")]}
    )
    await send({"type": "http.response.body", "body": body})


_lock = threading.Lock()
_started = cache(ToolServer)


def tool_server(address: Address) -> ToolServer:
    with _lock:
        return _started(address)
