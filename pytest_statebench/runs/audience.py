"""Everyone who follows one episode."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pytest_statebench.lanes.base import Benchmark
from pytest_statebench.records.events import Event
from pytest_statebench.records.result import Result
from pytest_statebench.records.watching import Watcher
from pytest_statebench.results.rows import Slot
from pytest_statebench.runs.exporting import find_provider


class Audience(Watcher):
    def __init__(self, benchmark: Benchmark, slot: Slot) -> None:
        self.guests: list[Watcher] = []
        """A front adds its own, before the job starts."""
        self._benchmark, self._slot = benchmark, slot
        self._found: list[Watcher] | None = None

    def gather(self) -> list[Watcher]:
        """Not before the episode begins, as it may be a fixture that sets up the exporter."""
        if self._found is None:
            self._found = list(self.guests)
            if provider := find_provider():
                from pytest_statebench.runs.spans import Trace

                self._found.append(Trace(provider, self._benchmark.provenance.setup, self._slot))
        return self._found

    def see(self, event: Event) -> None:
        for watcher in self.gather():
            watcher.see(event)

    @contextmanager
    def turn(self) -> Iterator[None]:
        with ExitStack() as turns:
            for watcher in self.gather():
                turns.enter_context(watcher.turn())
            yield

    def end(self, result: Result | None) -> None:
        for watcher in self.gather() if result else self._found or ():
            watcher.end(result)
