"""Calls from an xdist worker to the controller, on an execnet channel of our own."""

import itertools
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from execnet import Channel

_ABORT = "abort"


class Caller:
    """The worker's end. Any thread may call, and waits for its answer."""

    def __init__(self, channel: Channel, on_abort: Callable[[], None]) -> None:
        self._channel, self._on_abort = channel, on_abort
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._closed = False
        channel.setcallback(self._receive, endmarker=None)

    def call(self, method: str, *arguments: object) -> Any:
        """Raises KeyboardInterrupt once the controller is gone."""
        answer = self._waiting[number := next(self._numbers)] = Future()
        with suppress(OSError):
            if not self._closed:
                # As ASCII JSON, since execnet refuses the lone surrogates that a model can emit.
                self._channel.send(json.dumps([number, method, arguments]))
                return answer.result()
        raise KeyboardInterrupt

    def _receive(self, message: str | None) -> None:
        if message in (None, _ABORT):
            self._on_abort()
        if message is None:
            self._closed = True
            for answer in list(self._waiting.values()):
                answer.set_exception(KeyboardInterrupt())
        elif message != _ABORT:
            number, value = json.loads(message)
            self._waiting.pop(number).set_result(value)


class Answerer:
    """The controller's end. A thread passes each call to the method of that name."""

    def __init__(self, channel: Channel, methods: object) -> None:
        self._channel, self._methods = channel, methods
        self._thread = threading.Thread(target=self._serve, name="statebench-link", daemon=True)
        self._thread.start()

    def abort(self) -> None:
        with suppress(OSError):
            self._channel.send(_ABORT)

    def close(self) -> None:
        """Returns once the calls that had arrived are handled."""
        self._channel.close()
        self._thread.join()

    def _serve(self) -> None:
        try:
            with suppress(EOFError, Channel.RemoteError):
                for message in self._channel:
                    number, method, arguments = json.loads(message)
                    answer = json.dumps([number, getattr(self._methods, method)(*arguments)])
                    with suppress(OSError):
                        self._channel.send(answer)
        finally:
            self._channel.close()
