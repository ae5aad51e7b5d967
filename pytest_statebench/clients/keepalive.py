"""Kept-alive connections to one host.

`http.client` speaks the HTTP. The pools of httpx and urllib3 cost three and two times its CPU for a request,
and requests are the largest part of a run's CPU.
"""

import ssl
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPResponse
from multiprocessing.connection import wait


class NoConnection(Exception):
    """Nothing was sent. The cause says why."""


class KeepAlive:
    """Safe for any number of threads. It holds as many connections as were ever in use at once."""

    def __init__(self, new_connection: Callable[[], HTTPConnection], timeout: float) -> None:
        """A new connection's own time-out is for connecting, and `timeout` for each wait after that."""
        self._new_connection, self._timeout = new_connection, timeout
        self._idle: list[HTTPConnection] = []
        weakref.finalize(self, _close, self._idle).atexit = False

    def post(self, target: str, content: bytes, headers: Mapping[str, str]) -> tuple[HTTPResponse, bytes]:
        """The reply and its body. The request is sent once, as it may be paid for."""
        connection = self._reuse() or self._connect()
        try:
            # A server may refuse and hang up before it has read the whole request. Its reply says why.
            with suppress(ConnectionError, ssl.SSLEOFError):
                connection.request("POST", target, content, headers)
            with connection.getresponse() as reply:
                body = reply.read()
        except BaseException:
            connection.close()
            raise
        if not reply.will_close:
            self._idle.append(connection)
        return reply, body

    def _reuse(self) -> HTTPConnection | None:
        with suppress(IndexError):
            # An idle socket has something to read only when the server has hung up.
            while wait([(connection := self._idle.pop()).sock], timeout=0):
                connection.close()
            return connection
        return None

    def _connect(self) -> HTTPConnection:
        connection = self._new_connection()
        try:
            connection.connect()
        except OSError as error:
            connection.close()
            raise NoConnection from error
        connection.sock.settimeout(self._timeout)
        return connection


def _close(connections: list[HTTPConnection]) -> None:
    for connection in connections:
        connection.close()
