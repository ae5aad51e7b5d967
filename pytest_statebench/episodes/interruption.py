"""Cutting an episode short from outside, so that it still ends with a record of what it spent."""

from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from pytest_statebench.errors import InfrastructureError


class Interrupted(InfrastructureError):
    """The run gave up on the episode."""


class Interruption:
    """Once it is raised, whoever waits for an agent, a customer or a judge under it gets `Interrupted`."""

    def __init__(self) -> None:
        self.reason: Future[str] = Future()

    def request(self, reason: str) -> None:
        with suppress(InvalidStateError):
            self.reason.set_result(reason)

    def check(self) -> None:
        if self.reason.done():
            raise Interrupted(self.reason.result())

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Interruption] = ContextVar("interruption")


def current_interruption() -> Interruption:
    """That of this thread's episode. Outside a run, one that nobody requests."""
    return _current.get(None) or Interruption()
