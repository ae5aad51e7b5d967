"""Lets a shared client tell the current episode what its requests cost, and when it is waiting."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pytest_statebench import clock
from pytest_statebench.errors import Abandoned, InfrastructureError
from pytest_statebench.records.events import Adapted, Event, ModelCalled
from pytest_statebench.records.usage import ModelCall, Role, Spend


class Meter:
    """One role's model traffic in one episode."""

    def __init__(self, role: Role = "agent", on_event: Callable[[Event], None] = lambda event: None) -> None:
        self.role, self.on_event = role, on_event
        self.calls: list[ModelCall] = []
        self.provider: str | None = None
        """That of the built-in client's latest request."""
        self.notes: set[str] = set()
        self._adaptations: set[str] = set()
        self.outage: InfrastructureError | None = None
        """What the latest request gave up with. It is kept here because an agent may swallow it."""
        self.uncharged_seconds = 0.0
        """Seconds lost to failed attempts and to the pauses between them."""
        self.waiting_since: float | None = None
        """When the request now in flight began, on the monotonic clock."""
        self._in_request = False
        self.over = threading.Event()
        """Set once the episode has ended for this role."""
        self._last_attempt = 0.0

    def answered(self, call: ModelCall, reasoning: str = "") -> None:
        """Clients report each answered request here, with what the model thought and did not say."""
        self.calls.append(call)
        self.on_event(ModelCalled(role=self.role, call=call, reasoning=reasoning))

    def adapted(self, change: str) -> None:
        """Clients report here that a request went in another form, because the server wants it so."""
        if change not in self._adaptations:
            self._adaptations.add(change)
            self.on_event(Adapted(role=self.role, change=change))

    def spend(self) -> Spend:
        return Spend(incomplete=self._in_request, calls=list(self.calls))

    @contextmanager
    def active(self) -> Iterator[None]:
        """Receive the traffic of this thread, whichever client it goes through."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    @contextmanager
    def request(self) -> Iterator[None]:
        """Clients wrap each request in this, retries included."""
        self.waiting_since = self._last_attempt = began = clock.now()
        self.outage, self._in_request = None, True
        try:
            self.pause(0)
            yield
        except InfrastructureError as error:
            self.outage, self._last_attempt = error, clock.now()
            raise
        finally:
            self.uncharged_seconds += self._last_attempt - began
            self.waiting_since, self._in_request = None, False

    def pause(self, seconds: float) -> None:
        """Clients wait here before another attempt. An episode that is over sends no more."""
        if self.over.wait(seconds) if seconds else self.over.is_set():
            raise Abandoned
        self._last_attempt = clock.now()


_current: ContextVar[Meter] = ContextVar("meter")


def current_meter() -> Meter:
    """The meter of this thread's episode. Outside an episode, one that nobody reads."""
    return _current.get(None) or Meter()
