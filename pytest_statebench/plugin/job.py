"""An item's episode, running on a thread of its own while pytest's main thread waits or starts others."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

import pytest

from pytest_statebench.episodes.faults import describe
from pytest_statebench.episodes.judging import with_verdict
from pytest_statebench.plugin.run import Outcome, Part, Run
from pytest_statebench.records.result import Ending, Fault, Result
from pytest_statebench.redaction import printable
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.summary import explain

_ABORT_POLL = 0.2


class Job:
    def __init__(self, run: Run, part: Part, slot: Slot) -> None:
        self._run, self._part, self._slot = run, part, slot
        self._result: Result | None = None
        self._played: Future[None] = Future()
        self.done: Future[Outcome] = Future()
        self.outbox: list[Result] = []
        """In an xdist worker: results that the next report is to carry."""
        self.started = slot in part.kept
        if self.started:
            self.done.set_result(part.kept[slot])

    def start(self, play: Callable[[], Result], score: Callable[[Result], Result] | None = None) -> None:
        self.started = True
        threading.Thread(
            target=self._guarded,
            args=[partial(self._work, play, score)],
            name="statebench-episode",
            daemon=True,
        ).start()
        if score and not self._run.deliver:
            # The setup report then carries the conversation, so that it is on disk before it is judged.
            self._wait(self._played)

    def outcome(self) -> Outcome:
        self._wait(self.done)
        return self.done.result()

    def assert_passed(self) -> None:
        verdict, explanation = self.outcome()
        if verdict is None:
            pytest.skip("played, and left for `statebench score`")
        if verdict != "pass":
            pytest.fail(explanation, pytrace=False)

    def void(self, fault: Fault) -> None:
        """End an episode that its own code could not."""
        self.started = True
        self._finish(
            voided(self._result or self._part.unjudged.get(self._slot), fault, self._part, self._slot)
        )

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except BaseException as interrupt:
            self.done.set_exception(interrupt)

    def _work(self, play: Callable[[], Result], score: Callable[[Result], Result] | None) -> None:
        try:
            self._result = play()
            if score:
                self._send(self._result)
                self._played.set_result(None)
            self._finish(score(self._result) if score else self._result)
        except Exception as error:
            self.void(describe("harness", error))

    def _finish(self, result: Result) -> None:
        self._result = None
        self._send(result)
        self.done.set_result(outcome_of(result, self._part, self._slot))

    def _send(self, result: Result) -> None:
        if self._run.stop.aborted:
            raise KeyboardInterrupt  # Whatever cut this episode short, it was not the agent.
        if result.fault and result.fault.fatal:
            self._run.stop.request(result.fault.message)
        if self._run.deliver:
            self._run.deliver(self._part.name, self._slot, result)
        else:
            self.outbox.append(result)

    def _wait(self, future: Future[Any]) -> None:
        while not (future.done() or self.done.done()):
            wait([future], timeout=_ABORT_POLL)
            if self._run.stop.aborted:
                raise KeyboardInterrupt


JOB = pytest.StashKey[Job]()


def voided(saved: Result | None, fault: Fault, part: Part, slot: Slot) -> Result:
    """A void that keeps the conversation, if there was one."""
    result = saved or part.blank(slot).model_copy(update={"ended_by": Ending.OUTAGE})
    return with_verdict(result.model_copy(update={"fault": result.fault or fault}))


def outcome_of(result: Result, part: Part, slot: Slot) -> Outcome:
    needs_words = result.verdict in ("fail", "void")
    return Outcome(result.verdict, printable(explain(result, part.file(slot))) if needs_words else "")
