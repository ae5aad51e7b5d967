"""An item's episode, running on a thread of its own while pytest's main thread waits or starts others."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import NamedTuple, Protocol

import pytest

from pytest_statebench.episodes.faults import describe
from pytest_statebench.episodes.interruption import Interruption
from pytest_statebench.episodes.judging import voided
from pytest_statebench.records.result import Ending, Fault, Result
from pytest_statebench.redaction import printable
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.results.summary import explain

ABORT_SECONDS = 5.0
"""How long an interrupted run waits for its episodes to hand in what they spent."""
_INTERRUPTED = "the run was interrupted"


class Claim(NamedTuple):
    folder: Path
    saved: Result | None


class Host(Protocol):
    @property
    def stopping(self) -> bool: ...

    def claim(self, name: str, slot: Slot) -> Claim | None: ...

    def record(self, name: str, slot: Slot, result: Result | None, *, final: bool) -> None: ...


class Job:
    def __init__(self, host: Host, name: str, slot: Slot, claim: Claim, blank: Callable[[], Result]) -> None:
        self.host, self.name, self.slot, self._blank = host, name, slot, blank
        self.folder, self.saved = claim
        self.file = ResultsFolder(self.folder).file(slot)
        self._interruption = Interruption()
        self._aborted = False
        self.done: Future[Result] = Future()
        self.started = bool(self.saved and self.saved.task_completion_pass is not None)
        if self.saved and self.started:
            self.done.set_result(self.saved)

    @property
    def needs_playing(self) -> bool:
        return not (self.started or (self.saved and self.saved.judgeable))

    def start(self, play: Callable[[], Result], score: Callable[[Result], Result] | None = None) -> None:
        if not self.started:
            args, self.started = [play if self.needs_playing else None, score], True
            threading.Thread(target=self._guarded, args=args, name="statebench-episode", daemon=True).start()

    def explanation(self) -> str:
        result = self.done.result()
        shown = self.file.relative_to(Path.cwd()) if self.file.is_relative_to(Path.cwd()) else self.file
        return printable(explain(result, shown)) if result.verdict in ("fail", "void") else ""

    def assert_passed(self) -> None:
        verdict = self.done.result().verdict
        if verdict is None:
            pytest.skip("played, and left for `statebench score`")
        if verdict != "pass":
            pytest.fail(self.explanation(), pytrace=False)

    def void(self, fault: Fault) -> None:
        """End an episode that its own code could not."""
        if self.started:
            self._interruption.request(fault.message)
        else:
            self.start(lambda: voided(self._blank(), fault), lambda result: voided(result, fault))
        wait([self.done])

    def abort(self) -> None:
        self._aborted = True
        self._interruption.request(_INTERRUPTED)

    def release(self) -> None:
        """Give up the claim of a job that will never start."""
        if not self.started:
            self.started = True
            self.host.record(self.name, self.slot, None, final=True)
            self.done.cancel()

    def _guarded(self, play: Callable[[], Result] | None, score: Callable[[Result], Result] | None) -> None:
        result = None
        try:
            try:
                with self._interruption.active():
                    result = self._work(play, score)
            finally:
                self.host.record(self.name, self.slot, result, final=True)
            if self._aborted or not result:
                raise KeyboardInterrupt
            self.done.set_result(result)
        except BaseException as interrupt:
            self.done.set_exception(interrupt)

    def _work(
        self, play: Callable[[], Result] | None, score: Callable[[Result], Result] | None
    ) -> Result | None:
        result = self._played(play) if play else self.saved
        if not (result and score) or self._aborted:
            return result
        if play and result.judgeable:
            self.host.record(self.name, self.slot, result, final=False)
        try:
            result = score(result)
        except Exception as error:
            return voided(result, describe("harness", error))
        if self._interruption.reason.done() and not (result.verdict or self._aborted):
            return voided(result, Fault(source="harness", message=self._interruption.reason.result()))
        return result

    def _played(self, play: Callable[[], Result]) -> Result | None:
        try:
            result = play()
        except Exception as error:
            result = voided(self._blank(), describe("harness", error))
        if self._aborted and not result.finished:
            spends = (spend for attempt in result.as_attempts() for spend in attempt.usage.values())
            if not any(spend.calls or spend.incomplete or any(spend.reported.values()) for spend in spends):
                return None
            # Whatever cut this episode short, it was not the agent.
            result.ended_by, result.fault = Ending.OUTAGE, None
            result = voided(result, Fault(source="harness", message=_INTERRUPTED))
        result.earlier_attempts = [
            *(self.saved.as_attempts() if self.saved else ()),
            *result.earlier_attempts,
        ]
        return result


def abandon(jobs: list[Job]) -> None:
    for job in jobs:
        job.abort()
        job.release()
    wait([job.done for job in jobs if not job.done.done()], ABORT_SECONDS)


JOB = pytest.StashKey[Job]()
