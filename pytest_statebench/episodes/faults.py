"""Whose fault an exception is, and how to tell the user about it."""

import concurrent.futures
import contextlib
import traceback
from pathlib import Path
from typing import Literal

from pytest_statebench import bundled
from pytest_statebench.clients.errors import ConnectionFailure, as_outage
from pytest_statebench.episodes.timing import OutOfTime
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.records.result import Ending, Fault
from pytest_statebench.records.usage import Role
from pytest_statebench.redaction import redact

_PLUMBING = tuple(
    str(path)
    for path in (
        Path(__file__).parents[1],
        Path(concurrent.futures.__file__).parent,
        Path(contextlib.__file__),
    )
)
_PYTEST = ("_pytest", "pluggy")
_MAX_MESSAGE_CHARS = 2000


def blame_agent(error: BaseException) -> tuple[Ending, Fault]:
    """An exception from the agent's side fails the episode, unless an outage lies behind it."""
    if isinstance(error, OutOfTime):
        return Ending.TIMEOUT, describe("agent", error)
    return Ending.OUTAGE if as_outage(error) else Ending.AGENT_ERROR, describe("agent", error)


def describe(source: Role | Literal["harness"], error: BaseException) -> Fault:
    outage = as_outage(error)
    ours = isinstance(error, AgentError | InfrastructureError) and str(error)
    message = ours or "".join(traceback.format_exception_only(error)).strip()
    if outage and str(outage) not in message:
        message += f" (after: {outage})"
    return Fault(
        source=source,
        message=redact(message)[:_MAX_MESSAGE_CHARS],
        traceback=redact(_their_traceback(error)),
        fatal=bool(outage and outage.fatal),
        no_connection=isinstance(outage, ConnectionFailure),
    )


def _their_traceback(error: BaseException) -> str | None:
    """The traceback without our frames, or None when no frame of the user's is on it."""
    summary = traceback.TracebackException.from_exception(error)
    links = [summary]
    for link in links:
        link.stack[:] = [frame for frame in link.stack if _is_theirs(frame.filename)]
        links += filter(None, [link.__cause__, link.__context__, *(link.exceptions or ())])
    return "".join(summary.format()).rstrip() if summary.stack else None


def _is_theirs(file: str) -> bool:
    if file.startswith(str(bundled.ROOT / "agents")):
        return True
    return not file.startswith(_PLUMBING) and not any(part in _PYTEST for part in Path(file).parts)
