"""An xdist worker's side. It plays and judges, and the controller saves."""

import signal
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from pytest_statebench.errors import BenchError
from pytest_statebench.plugin import xdist_internals
from pytest_statebench.plugin.link import Caller
from pytest_statebench.plugin.plan import RunPlan
from pytest_statebench.plugin.reporting import Reporting
from pytest_statebench.plugin.threads import Threads
from pytest_statebench.records.provenance import Setup
from pytest_statebench.records.result import Result
from pytest_statebench.redaction import printable, redact_document
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.runs.job import Claim, Jobs


class Remote:
    """The controller's `Run`, from a worker."""

    def __init__(self, config: pytest.Config, plan: RunPlan) -> None:
        """Raises BenchError unless the worker, perhaps on another machine, came to the controller's settings."""
        self.jobs = Jobs(self, plan.benchmarks)
        self.call = Caller(xdist_internals.workers_channel(config), self.jobs.abort).call
        for name, setup in self.call("setups").items():
            if name not in plan.benchmarks:
                raise BenchError(f"it does not know {name}")
            if differences := plan.benchmarks[name].provenance.setup.differences(Setup.model_validate(setup)):
                raise BenchError(f"its settings are not the controller's ({'; '.join(differences)})")
        for number in (
            (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        ):
            # An exception from the handler could tear a message to the controller in two.
            signal.signal(number, lambda *_: threading.Thread(target=self.jobs.abort).start())

    def is_stopping(self) -> bool:
        return bool(self.call("is_stopping"))

    def claim(self, name: str, slot: Slot) -> Claim | None:
        if not (answer := self.call("claim", name, slot)):
            return None
        return Claim(Path(answer[0]).absolute(), Result.model_validate(answer[1]) if answer[1] else None)

    def record(self, name: str, slot: Slot, result: Result | None, *, final: bool) -> Row | None:
        """Returns once it is on the controller's disk."""
        row = self.call("record", name, slot, result and redact_document(result.to_dict()), final)
        return Row.model_validate(row) if row else None


class WorkerThreads(Threads):
    """Takes the place of xdist's loop, and asks the controller for each next item."""

    def __init__(self, reporting: Reporting, in_flight: int, remote: Remote) -> None:
        super().__init__(reporting, in_flight)
        self._reserve = partial(remote.call, "reserve")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._interactor = xdist_internals.interactor(session.config)
        self._indices = {item.nodeid: index for index, item in enumerate(session.items)}
        time.sleep(xdist_internals.ramp_delay(session.config))
        self.run(session, (session.items[self._indices[nodeid]] for nodeid in iter(self._reserve, None)))
        return True

    def visit(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        self._interactor.item_index = self._indices[item.nodeid]
        super().visit(item, nextitem)


class Refusal:
    """Raises at collection, where xdist relays a usage error. Any earlier, it would restart the worker."""

    def __init__(self, error: BenchError) -> None:
        self._error = error

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        raise pytest.UsageError(
            f"refused a worker: {printable(str(self._error))}. Give every machine the same agent, conftest.py, "
            "data and variables"
        )
