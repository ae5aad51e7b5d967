"""The one event loop on which every async agent of a process runs.

A client that is made once, at a module's top, binds its connections to the first loop that uses them. So episodes
share a loop, and one that blocks it stalls the rest. Those are not charged for the wait.
"""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, NamedTuple, TypeVar, overload

from pytest_statebench.clients.errors import causes
from pytest_statebench.clients.meter import Meter, current_meter
from pytest_statebench.errors import Abandoned, InfrastructureError, abandon

T = TypeVar("T")

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 2.0
"""How long the code of an episode that has ended may hold the loop, before the loop is given up."""
_STARVED = "another episode's agent blocked the event loop that async agents share"

_owner: ContextVar[Meter | None] = ContextVar("owner", default=None)


@overload
def resolved(value: Awaitable[T]) -> T: ...
@overload
def resolved(value: T | Awaitable[T]) -> T: ...
def resolved(value: Any) -> Any:
    """`value`, or if it is awaitable, what it comes to on the shared loop."""
    return _await(value) if inspect.isawaitable(value) else value


class _Hold(NamedTuple):
    owner: Meter
    since: float

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.since


class _DaemonThreads(ThreadPoolExecutor):
    """For `asyncio.to_thread`. The usual pool would make episodes queue, and a hung thread block the exit."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=work, name="statebench-to-thread", daemon=True).start()
        return future


class _Loop(asyncio.SelectorEventLoop):
    """It knows whose code it is running, and since when."""

    def __init__(self) -> None:
        super().__init__()
        self.hold: _Hold | None = None
        self.given_up = False
        self.set_default_executor(_DaemonThreads())
        self._runner = threading.Thread(target=self._serve, name="statebench-loop", daemon=True)
        self._runner.start()

    def call_soon(  # type: ignore[override]
        self, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> asyncio.Handle:
        return super().call_soon(self._held, callback, *args, context=context)

    def _held(self, callback: Callable[..., object], *args: Any) -> None:
        self.hold = _Hold(owner, time.monotonic()) if (owner := _owner.get()) else None
        try:
            callback(*args)
        finally:
            self.hold = None

    def _serve(self) -> None:
        while True:
            with suppress(BaseException):  # One task's SystemExit would end the loop for all.
                self.run_forever()

    def check(self) -> None:
        """Give the loop up if it is held by an episode that is over, and so by code that nobody will stop."""
        if (hold := self.hold) and hold.owner.over.is_set() and hold.seconds > _GRACE_SECONDS:
            self.given_up = True
            abandon(self._runner)


_loops: list[_Loop] = []
_lock = threading.Lock()


def _working_loop(meter: Meter) -> _Loop:
    while True:
        with _lock:
            if not _loops or _loops[-1].given_up:
                _loops.append(_Loop())
            loop = _loops[-1]
        if not ((hold := loop.hold) and hold.owner.over.is_set()):
            return loop
        time.sleep(_TICK_SECONDS)
        meter.uncharged_seconds += _TICK_SECONDS
        loop.check()


def _await(awaitable: Awaitable[T]) -> T:
    meter, outcome = current_meter(), Future[T]()

    async def work() -> None:
        try:
            outcome.set_result(await awaitable)
        except BaseException as error:
            outcome.set_exception(error)

    context, loop, starved = copy_context(), _working_loop(meter), 0.0
    context.run(_owner.set, meter)
    task = context.run(asyncio.run_coroutine_threadsafe, work(), loop)
    try:
        while not outcome.done():
            began = time.monotonic()
            wait([outcome], _TICK_SECONDS)
            if (hold := loop.hold) and hold.owner is not meter and hold.seconds > _TICK_SECONDS / 2:
                starved += (lost := time.monotonic() - began)
                meter.uncharged_seconds += lost
            loop.check()
            if meter.over.is_set():
                raise Abandoned
            if loop.given_up:
                raise InfrastructureError(_STARVED)
    finally:
        task.cancel()
    if (error := outcome.exception()) and _comes_of_blocking(error, starved):
        raise InfrastructureError(_STARVED) from error
    return outcome.result()


def _comes_of_blocking(error: BaseException, starved: float) -> bool:
    """A deadline of the agent's own that passed as it waited, or a client that is bound to a loop given up."""
    return any(
        (isinstance(link, TimeoutError) and starved > _GRACE_SECONDS / 2)
        or (
            isinstance(link, RuntimeError)
            and len(_loops) > 1
            and "different" in str(link)
            and "loop" in str(link)
        )
        for link in causes(error)
    )
