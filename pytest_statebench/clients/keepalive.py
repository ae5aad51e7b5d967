"""HTTP/1.1 over kept-alive connections to one host.

Requests are the largest part of a run's CPU. httpx, urllib3 and `http.client` parse replies in Python and
give up the GIL more often, so this sends a request in one write and leaves the reply to llhttp.
"""

import select
import socket
import ssl
import sys
import weakref
from collections.abc import Mapping
from contextlib import suppress

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

_READ_BYTES = 2**14


class NoConnection(Exception):
    """Nothing was sent. The cause says why."""


class HttpReply:
    """One reply. The `on_` methods are the parser's callbacks."""

    def __init__(self, connection: socket.socket) -> None:
        """Reads it whole, or raises OSError."""
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self.body = bytearray()
        self.reusable = self._whole = False
        self._parser = HttpResponseParser(self)
        # Old servers end a line with LF alone, and Python's other clients take that.
        self._parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True)
        try:
            while not self._whole and (data := connection.recv(_READ_BYTES)):
                self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade) as error:
            self.reusable = False
            if not self._whole:
                raise ConnectionError(f"the reply is not HTTP: {error}") from None
        finally:
            del self._parser  # It refers back to this object, and a cycle would keep the body alive.
        if not self._whole and (self.status < 200 or self.has(b"content-length", b"transfer-encoding")):
            raise ConnectionError("the server hung up before the end of its reply")

    def has(self, *names: bytes) -> bool:
        return any(name in names for name, _ in self.headers)

    def on_message_begin(self) -> None:
        if self._whole:
            raise HttpParserError("a reply that nobody asked for")
        self.headers = []

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name.lower(), value.strip()))

    def on_headers_complete(self) -> None:
        self.status = self._parser.get_status_code()

    def on_body(self, part: bytes) -> None:
        self.body += part

    def on_message_complete(self) -> None:
        self._whole = self.status >= 200  # A 1xx only announces the real one.
        self.reusable = self._whole and self._parser.should_keep_alive()


class KeepAlive:
    """Safe for any number of threads. It holds as many connections as were ever in use at once."""

    def __init__(
        self, address: tuple[str, int], tls: ssl.SSLContext | None, connect_timeout: float, timeout: float
    ) -> None:
        """`timeout` is for each wait on an open connection."""
        self._address, self._tls = address, tls
        self._connect_timeout, self._timeout = connect_timeout, timeout
        self._idle: list[socket.socket] = []
        weakref.finalize(self, _close, self._idle).atexit = False

    def post(self, target: str, content: bytes, headers: Mapping[str, str]) -> HttpReply:
        """The request is sent once, as it may be paid for. Headers go as given, so the caller checks them."""
        fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"POST {target} HTTP/1.1\r\n{fields}Content-Length: {len(content)}\r\n\r\n"
        connection = self._reuse() or self._connect()
        try:
            # A server may refuse and hang up before it has read the whole request. Its reply says why.
            with suppress(ConnectionError, ssl.SSLEOFError):
                connection.sendall(head.encode() + content)
            reply = HttpReply(connection)
        except BaseException:
            connection.close()
            raise
        if reply.reusable:
            self._idle.append(connection)
        else:
            connection.close()
        return reply

    def _reuse(self) -> socket.socket | None:
        with suppress(IndexError):
            while _was_dropped(connection := self._idle.pop()):
                connection.close()
            return connection
        return None

    def _connect(self) -> socket.socket:
        try:
            connection = socket.create_connection(self._address, self._connect_timeout)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_hostname=self._address[0])
        except OSError as error:
            raise NoConnection from error
        connection.settimeout(self._timeout)
        return connection


def _was_dropped(idle: socket.socket) -> bool:
    """An idle socket has something to read only when the server has hung up."""
    if sys.platform == "win32":
        return bool(select.select([idle], [], [], 0)[0])
    poller = select.poll()  # `select` cannot take a descriptor above 1023.
    poller.register(idle, select.POLLIN)
    return bool(poller.poll(0))


def _close(connections: list[socket.socket]) -> None:
    for connection in connections:
        connection.close()
