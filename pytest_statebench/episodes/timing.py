"""Runs somebody else's code against a time limit."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

from pytest_statebench import clock
from pytest_statebench.clients.meter import Meter
from pytest_statebench.episodes.interruption import current_interruption
from pytest_statebench.errors import Abandoned, AgentError, InfrastructureError, abandon
from pytest_statebench.records.events import Event
from pytest_statebench.records.usage import Role

T = TypeVar("T")

MIN_MODEL_WAIT_SECONDS = 15.0
"""A short time-out is meant for the agent, and must not void episodes over one slow reply."""
_SHORTEST_WAIT, _LONGEST_WAIT = 0.05, 1.0


class OutOfTime(AgentError):
    pass


class TimedThread:
    """Runs one role's code for one episode, on a thread of its own, and meters and times it.

    The caller waits, so it can give up on code that hangs, in any pytest mode and on any platform.
    An agent is charged for its time, less what outages took. Any other role that is slow is an outage.
    """

    def __init__(
        self, role: Role, timeout: float, on_event: Callable[[Event], None] = lambda event: None
    ) -> None:
        self._role, self._timeout = role, timeout
        self.meter = Meter(role, on_event)
        self._spent = 0.0
        self._began = 0.0
        self._busy = False
        self._work: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        # A daemon, because a hung thread must not keep the process alive.
        self._thread = threading.Thread(
            target=copy_context().run, args=[self._serve], name=f"statebench-{role}", daemon=True
        )

    def run(self, work: Callable[[], T]) -> T:
        current_interruption().check()
        return self.finish(self.start(work))

    def start(self, work: Callable[[], T]) -> Future[T]:
        if self._thread.ident is None:
            self._thread.start()
        future: Future[T] = Future()
        self._began = clock.now()
        self._work.put((work, future))
        return future

    def finish(self, future: Future[T]) -> T:
        interruption = current_interruption()
        while not future.done():
            either: list[Future[Any]] = [future, interruption.reason]
            wait(either, min(max(_SHORTEST_WAIT, self._time_left()), _LONGEST_WAIT), FIRST_COMPLETED)
            interruption.check()
        self._spent += clock.now() - self._began
        if self._role == "agent" and not future.exception():
            self._charge(self._spent - self.meter.uncharged_seconds)
        error = future.exception()
        if error and self._role != "agent" and not isinstance(error, Exception | KeyboardInterrupt):
            # Callers catch Exception, so a customer's `sys.exit` would travel on and be taken for the agent's.
            raise InfrastructureError(f"the {self._role} raised {error!r}") from error
        return future.result()

    def close(self) -> None:
        self.meter.over.set()
        if self._busy and self.meter.waiting_since is None:
            abandon(self._thread)  # One that is in a request stops when the request ends.
        self._work.put(None)

    def _time_left(self) -> float:
        """Seconds until a limit could be reached. Raises when one has been."""
        now, patience = clock.now(), max(self._timeout, MIN_MODEL_WAIT_SECONDS)
        since = self.meter.waiting_since if self._role == "agent" else self._began
        waited = now - since if since else 0.0
        if waited > patience:
            whose = "agent's model" if self._role == "agent" else self._role
            raise InfrastructureError(f"the {whose} gave no answer in {patience:g} s")
        if self._role != "agent":
            return patience - waited
        # A request in flight is charged only once it is answered, as it may yet prove to be an outage.
        elapsed = self._spent + now - self._began - self.meter.uncharged_seconds
        self._charge(elapsed - waited)
        return self._timeout - elapsed

    def _charge(self, seconds: float) -> None:
        if seconds > self._timeout:
            raise OutOfTime(f"the agent timed out: it used more than its {self._timeout:g} s")

    def _serve(self) -> None:
        with suppress(Abandoned), self.meter.active():
            for work, future in iter(self._work.get, None):
                self._busy = True
                try:
                    result = work()
                except BaseException as error:
                    self._busy = False
                    future.set_exception(error)
                else:
                    self._busy = False
                    future.set_result(result)
