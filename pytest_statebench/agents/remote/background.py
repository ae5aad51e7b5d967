"""The event loop on which we talk to services. No user's code runs on it, so none can block it."""

import threading
from asyncio import AbstractEventLoop, SelectorEventLoop, run_coroutine_threadsafe, sleep
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from pytest_statebench import clock
from pytest_statebench.clients.meter import Meter

T = TypeVar("T")

_lock = threading.Lock()


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _lock:
        return run_coroutine_threadsafe(work, _loop())


@cache
def _loop() -> AbstractEventLoop:
    loop = SelectorEventLoop()
    threading.Thread(target=loop.run_forever, name="statebench-services", daemon=True).start()
    return loop


class Stopwatch:
    """Stops an agent's clock while it waits for us or for the network. Use it on the loop only."""

    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self._waits = 0

    @contextmanager
    def stopped(self) -> Iterator[None]:
        meter = self.meter
        since = meter.waiting_since = meter.waiting_since or clock.now()
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1
            if not self._waits:
                meter.uncharged_seconds += clock.now() - since
                meter.waiting_since = None

    async def pause(self, seconds: float) -> None:
        # Credited beforehand, since a clock that stays stopped for long is taken for an outage.
        self.meter.uncharged_seconds += seconds
        await sleep(seconds)
