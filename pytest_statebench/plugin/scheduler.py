"""The controller's side of xdist. Workers ask for their episodes, and trade plain data with it and no files."""

import threading
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

import pytest

from pytest_statebench.plugin import xdist_internals
from pytest_statebench.plugin.collection import locate
from pytest_statebench.plugin.controller import Controller
from pytest_statebench.plugin.link import Answerer
from pytest_statebench.plugin.live import write_lines
from pytest_statebench.plugin.reporting import VERDICT, shown, state_verdict, trajectory_path
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.results.rows import Slot

_POLL = 0.2


class Scheduler:
    """xdist's own schedulers push items to a worker that runs one at a time, and blame one for a crash."""

    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self.config, self.run, self._controller = config, controller.run, controller
        self.waiting: deque[str] = deque()
        self.released = threading.Event()
        """Every worker has collected the same items under the same settings, so episodes may start."""
        self._expected = 0
        self.nodes: list[Any] = []
        self._collections: list[set[str]] = []
        self._workers: dict[object, _Worker] = {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self._workers[node], self._expected = _Worker(self, node), node.workerinput["workercount"]

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> "Scheduler":
        return self

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        worker = self._workers.get(getattr(report, "node", None))
        if worker and (hasattr(report, VERDICT) or report.when == "teardown"):
            worker.unreported.pop(locate(report.nodeid), None)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """What the worker had started is void, and is not played again. What it had only reserved is."""
        worker = self._workers.pop(node)
        worker.link.close()
        self.waiting.extendleft(worker.reserved.values())
        for (name, slot), nodeid in worker.unreported.items():
            result, tally = self.run.lose(name, slot, "the xdist worker crashed"), self.run.tallies[name]
            outcome, when = ("failed", "setup") if not result.scored else (f"{result.verdict}ed", "call")
            report = pytest.TestReport(nodeid, (name, None, nodeid), {}, outcome, None, when, node=node)  # type: ignore[arg-type]
            state_verdict(
                report, result, tally.rows.get(slot), trajectory_path(self.config, tally.path, slot)
            )
            self.config.hook.pytest_runtest_logreport(report=report)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        self.run.stop.requested = True
        for worker in self._workers.values():
            worker.link.abort()
        return (yield)

    # The rest is xdist's `Scheduling` protocol.

    has_pending = False

    @property
    def collection_is_completed(self) -> bool:
        return len(self._collections) >= self._expected

    @property
    def tests_finished(self) -> bool:
        return self.released.is_set() and not self.nodes and (not self.waiting or self.run.is_stopping())

    def add_node(self, node: Any) -> None:
        self.nodes.append(node)

    def add_node_collection(self, node: Any, collection: Sequence[str], group_names: object = None) -> None:
        if self._collections and set(collection) != self._collections[0]:
            raise pytest.UsageError("refused a worker: it selected other episodes than the first one did")
        self._collections.append(set(collection))
        if len(self._collections) == self._expected:
            self._controller.begin(collection)
            self.waiting += collection

    def schedule(self) -> None:
        # A worker reserves one item ahead, so the quickest would otherwise take two while another has none.
        for worker in () if self.released.is_set() else self._workers.values():
            worker.first = worker.take()
        self.released.set()

    def remove_node(self, node: Any) -> None:
        self.nodes = [other for other in self.nodes if other is not node]


class _Worker:
    """What one worker may ask of the controller. Its link calls these methods, on a thread of its own."""

    def __init__(self, scheduler: Scheduler, node: Any) -> None:
        self._scheduler, self._run, self._node = scheduler, scheduler.run, node
        self.first: str | None = None
        self.reserved: dict[tuple[str, Slot], str] = {}
        self.unreported: dict[tuple[str, Slot], str] = {}
        self.link = Answerer(xdist_internals.open_channel(node), self)

    def setups(self) -> Json:
        return {
            name: benchmark.provenance.setup.model_dump() for name, benchmark in self._run.benchmarks.items()
        }

    def is_stopping(self) -> bool:
        return self._run.is_stopping() or xdist_internals.is_shutting_down(self._node)

    def reserve(self) -> str | None:
        """The id of the worker's next item, if there is to be one."""
        while not (self._scheduler.released.wait(_POLL) or self.is_stopping()):
            pass
        first, self.first = self.first, None
        return None if self.is_stopping() else first or self.take()

    def take(self) -> str | None:
        with suppress(IndexError):
            while locate(nodeid := self._scheduler.waiting.popleft())[0] in self._run.decided:
                pass
            self.reserved[locate(nodeid)] = nodeid
            return nodeid
        return None

    def claim(self, name: str, slot: list[Any]) -> tuple[str, Json | None] | None:
        nodeid = self.reserved.pop(key := (name, Slot(*slot)), None)
        if not nodeid or self.is_stopping() or not (claim := self._run.claim(*key)):
            return None
        self.unreported[key] = nodeid
        assert claim.folder
        return str(
            shown(self._scheduler.config, claim.folder)
        ), claim.saved.to_dict() if claim.saved else None

    def write(self, text: str) -> None:
        """xdist relays nothing that a worker prints."""
        with suppress(OSError):
            write_lines(self._scheduler.config, text)

    def record(self, name: str, slot: list[Any], result: Json | None, final: bool) -> Json | None:
        row = self._run.record(
            name, Slot(*slot), Result.model_validate(result) if result else None, final=final
        )
        return row.model_dump() if row and final else None
