"""Following an episode while it is played."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from pytest_statebench.records.events import Event
from pytest_statebench.records.result import Result

tool_began: ContextVar[int] = ContextVar("tool_began", default=0)
"""When this thread's latest tool call began, as `time.time_ns`."""


class Watcher:
    """This one does nothing. A subclass must not raise, nor keep the episode waiting."""

    def see(self, event: Event) -> None:
        """Called from whichever thread is at work."""

    def turn(self) -> AbstractContextManager[object]:
        """Held on the agent's thread while it takes a turn."""
        return nullcontext()

    def end(self, result: Result | None) -> None:
        """With None for an episode that leaves no record."""


_current: ContextVar[Watcher] = ContextVar("watcher")


def current_watcher() -> Watcher:
    return _current.get(None) or Watcher()


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """For the episodes that are set up or played within."""
    token = _current.set(watcher)
    try:
        yield
    finally:
        _current.reset(token)


def watched(on_event: Callable[[Event], None]) -> Callable[[Event], None]:
    """`on_event`, and then the current watcher."""
    watcher = current_watcher()

    def both(event: Event) -> None:
        on_event(event)
        watcher.see(event)

    return both
