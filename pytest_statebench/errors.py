"""The three kinds of trouble: the user's set-up, the infrastructure, and the agent."""

import ctypes
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from enum import IntEnum
from threading import Thread


class ExitStatus(IntEnum):
    OK = 0
    FAILED = 1
    INTERRUPTED = 2
    USAGE_ERROR = 4
    INCONCLUSIVE = 10
    """Too much was void, or planned episodes never ran."""


class BenchError(ValueError):
    """A bad option, configuration or data file. The message names the cause and the fix."""


class InfrastructureError(Exception):
    """The episode says nothing about the agent, so it is void.

    Raise it from an agent, client, simulator or judge when something they depend on is down.
    Pass `fatal=True` when every other episode would meet the same end: the run then stops.
    """

    def __init__(self, *args: object, fatal: bool = False) -> None:
        super().__init__(*args)
        self.fatal = fatal


class AgentError(Exception):
    """The agent broke its contract or a limit, so the episode fails."""


class Abandoned(BaseException):
    """Unwinds an episode that is already over. An agent's `except Exception` cannot swallow it."""


def abandon(thread: Thread) -> None:
    """Raise `Abandoned` in a thread, when it next runs Python. It is the only way to stop one that spins."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Abandoned))


def unknown(kind: str, name: str, known: Iterable[str]) -> BenchError:
    """The error for a name that is not one of `known`, with the likeliest fix."""
    names = list(known)
    if len(names) <= 12:
        return BenchError(f"unknown {kind} {name!r}; choose from: {', '.join(names)}")
    close = [other for other in names if other.startswith(f"{name}-")] or get_close_matches(name, names)
    hint = f"did you mean {' or '.join(close)}?" if close else f"known ones look like {names[0]}"
    return BenchError(f"unknown {kind} {name!r}; {hint}")


def some(items: Sequence[object], shown: int = 5) -> str:
    """The first few items, for a message."""
    more = f" and {len(items) - shown} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + more
