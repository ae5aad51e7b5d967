"""One episode's work, on a thread of its own: play, save, score, save."""

import threading
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple, Protocol, TypeVar

from pytest_statebench.agents.factory import CONTROLS
from pytest_statebench.clients.recording import current_recording
from pytest_statebench.clients.tape import Tape, playing
from pytest_statebench.episodes.faults import describe
from pytest_statebench.episodes.interruption import Interruption
from pytest_statebench.episodes.verdicts import voided
from pytest_statebench.lanes.base import Benchmark, Given
from pytest_statebench.records.result import Ending, Fault, Result
from pytest_statebench.records.usage import Spend
from pytest_statebench.records.watching import watching
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.runs.audience import Audience
from pytest_statebench.runs.exporting import flush
from pytest_statebench.runs.recorded import after_judging, after_playing

ABORT_SECONDS = 5.0
"""How long an interrupted run waits for its episodes to hand in what they spent."""
_INTERRUPTED = "the run was interrupted"
_SIGNAL_SECONDS = 0.2
"""A signal that comes just as a wait begins is not handled until the wait ends, so the main thread waits briefly."""

T = TypeVar("T")


def next_from(queue: SimpleQueue[T]) -> T:
    while True:
        with suppress(Empty):
            return queue.get(timeout=_SIGNAL_SECONDS)


class Claim(NamedTuple):
    """Leave to work on an episode."""

    folder: Path | None
    saved: Result | None
    """What an earlier run left of it."""


class Host(Protocol):
    """The `Run`, or in an xdist worker the way to it."""

    def is_stopping(self) -> bool: ...

    def claim(self, name: str, slot: Slot) -> Claim | None: ...

    def record(self, name: str, slot: Slot, result: Result | None, *, final: bool) -> Row | None: ...


class Nowhere:
    """The host of a job that belongs to no run."""

    def is_stopping(self) -> bool:
        return False

    def claim(self, name: str, slot: Slot) -> None:
        pass

    def record(self, name: str, slot: Slot, result: Result | None, *, final: bool) -> None:
        pass


class Job:
    def __init__(self, host: Host, benchmark: Benchmark, slot: Slot, claim: Claim) -> None:
        self.benchmark, self.slot = benchmark, slot
        self.folder, self._saved = claim
        self.given = Given()
        self.tape = Tape(found, benchmark.name, *slot) if (found := current_recording()) else None
        self.audience = Audience(benchmark, slot)
        self.started = False
        self.done: Future[Result] = Future()
        self.row: Row | None = None
        self._host, self._interruption, self._aborted = host, Interruption(), False
        if self._saved and self._saved.scored:
            self.started, self.row = True, Row.of(self._saved, slot.run)
            self.done.set_result(self._saved)

    @property
    def needs_playing(self) -> bool:
        return not (self._saved and (self._saved.scored or self._saved.judgeable))

    def start(self) -> None:
        if not self.started:
            self.started, args = True, [self._run, replace(self.given, folder=self.folder)]
            threading.Thread(
                target=copy_context().run, args=args, name="statebench-episode", daemon=True
            ).start()

    def result(self) -> Result:
        while not self.done.done():
            wait([self.done], _SIGNAL_SECONDS)
        return self.done.result()

    def void(self, fault: Fault) -> None:
        """End an episode that could not be set up, or that nobody will wait for any longer."""
        if self.started:
            self._interruption.request(fault.message)
            wait([self.done])
            return
        self.started = True
        result = self._saved if self._saved and self._saved.judgeable else self._after_saved(self._blank())
        self._record(result := voided(result, fault), final=True)
        self.done.set_result(result)

    def abort(self) -> None:
        self._aborted = True
        self._interruption.request(_INTERRUPTED)

    def release(self) -> None:
        """Give back the claim, if the job never started."""
        if not self.started:
            self.started = True
            self._record(None, final=True)
            self.done.set_exception(KeyboardInterrupt())

    def _run(self, given: Given) -> None:
        result = None
        try:
            try:
                with self._interruption.active(), playing(self.tape), watching(self.audience):
                    self.audience.gather()
                    result = self._play(given) if self.needs_playing else self._saved
                    if result and not self._aborted:
                        result = self._score(result, given)
            finally:
                self._record(result, final=True)
            if self._aborted or not result:
                raise KeyboardInterrupt
            self.done.set_result(result)
        except BaseException as interrupt:
            self.done.set_exception(interrupt)

    def _play(self, given: Given) -> Result | None:
        """Play until a conversation runs its course or the attempts are used up. None leaves no record."""
        if given.episode:
            given.episode.log.watch(self.audience)
        result = self._attempt(given)
        for _ in range(1, self.benchmark.settings.retry_attempts):
            if (
                not result.fault
                or result.fault.fatal
                or self._interruption.reason.done()
                or self._host.is_stopping()
            ):
                break
            if self.tape and result.verdict == "void":
                self.tape.rewind()
            # With a new environment, since an agent that timed out may still hold the old one.
            earlier, result = result.as_attempts(), self._attempt(replace(given, episode=None))
            result.earlier_attempts = earlier
        if self._aborted and not result.finished:
            is_control = self.benchmark.provenance.setup.agent in CONTROLS
            if result.fault and result.fault.source == "agent" and not is_control:
                # It may have been waiting for a model that only it can see.
                result.usage.setdefault("agent", Spend()).incomplete = True
            spends = (spend for attempt in result.as_attempts() for spend in attempt.usage.values())
            if not any(spend.calls or spend.incomplete or any(spend.reported.values()) for spend in spends):
                return None
            # Ctrl-C also reaches an agent's own processes, so what it then raises is not its fault.
            result.ended_by, result.fault = Ending.OUTAGE, None
            result = voided(result, Fault(source="harness", message=_INTERRUPTED))
        return self._after_saved(result)

    def _attempt(self, given: Given) -> Result:
        try:
            result = self.benchmark.play(self.slot, given)
        except Exception as error:
            result = voided(self._blank(), describe("harness", error))
        if self.tape and self.benchmark.agent_metered is not None:
            return after_playing(result, self.tape)
        return result

    def _score(self, result: Result, given: Given) -> Result:
        if self.needs_playing and result.judgeable:
            self._record(result, final=False)
        try:
            result = self.benchmark.score(result, given)
        except Exception as error:
            return voided(result, describe("harness", error))
        result = after_judging(result, self.tape) if self.tape else result
        if self.benchmark.claims_live and result.evidence.evidence_class != "live_lane":
            result.evidence = result.evidence.model_copy(update={"overclaim": True})
        if self._interruption.reason.done() and not (result.verdict or self._aborted):
            return voided(result, Fault(source="harness", message=self._interruption.reason.result()))
        return result

    def _blank(self) -> Result:
        return self.benchmark.blank(self.slot)

    def _after_saved(self, result: Result) -> Result:
        """The void that this result replaces was paid for too."""
        result.earlier_attempts = [
            *(self._saved.as_attempts() if self._saved else ()),
            *result.earlier_attempts,
        ]
        return result

    def _record(self, result: Result | None, *, final: bool) -> None:
        self.row = self._host.record(self.benchmark.name, self.slot, result, final=final)
        if final:
            self.audience.end(result)


class Jobs:
    """The jobs that one process has under way."""

    def __init__(self, host: Host, benchmarks: Mapping[str, Benchmark]) -> None:
        self._host, self._benchmarks = host, benchmarks
        self._open: set[Job] = set()
        self._aborted = False

    def claim(self, name: str, slot: Slot) -> Job | None:
        """None once the run is stopping."""
        if self._aborted:
            raise KeyboardInterrupt
        if not (claim := self._host.claim(name, slot)):
            return None
        self._open.add(job := Job(self._host, self._benchmarks[name], slot, claim))
        job.done.add_done_callback(lambda _: self._open.discard(job))
        if self._aborted:
            job.abort()
        return job

    def abort(self) -> None:
        """Interrupt them all. Any thread may call this."""
        self._aborted = True
        for job in self._open.copy():
            job.abort()

    def close(self) -> None:
        """Interrupt them all, and wait until they have handed in what they spent."""
        self.abort()
        for job in (jobs := self._open.copy()):
            job.release()
        wait([job.done for job in jobs], ABORT_SECONDS)
        flush()
