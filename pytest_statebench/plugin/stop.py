"""Telling every thread and local worker to start no more episodes."""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from pytest_statebench.episodes.actor import abandon_all


class Stop:
    """xdist gives a controller no way to reach a busy worker, so the signal is also a file.

    A worker on another machine cannot see the file, and stops when xdist has shut it down.
    """

    def __init__(self, name: str | None = None) -> None:
        self.name = name or f"statebench-{uuid.uuid4().hex}"
        self.reason: str | None = None
        self._in_worker = name is not None
        self._aborted_here = False
        self._stop = Path(tempfile.gettempdir(), f"{self.name}.stop")
        self._abort = self._stop.with_suffix(".abort")

    def request(self, reason: str) -> None:
        """Let the episodes in flight end. Only the first reason is kept."""
        self.reason = self.reason or reason
        with suppress(OSError):
            self._stop.touch()

    def abort(self) -> None:
        """Give up on the episodes in flight, too."""
        self._aborted_here = True
        abandon_all()
        with suppress(OSError):
            self._stop.touch()
            self._abort.touch()

    @property
    def requested(self) -> bool:
        return bool(self.reason) or self._aborted_here or (self._in_worker and self._stop.exists())

    @property
    def aborted(self) -> bool:
        return self._aborted_here or (self._in_worker and self._abort.exists())

    def clean_up(self) -> None:
        self._stop.unlink(missing_ok=True)
        self._abort.unlink(missing_ok=True)
