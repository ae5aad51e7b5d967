"""Running under xdist. Workers play and judge; they trade plain data with the controller, and no files."""

import signal
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_statebench.errors import BenchError
from pytest_statebench.plugin.collection import locate
from pytest_statebench.plugin.controller import Controller
from pytest_statebench.plugin.job import Claim
from pytest_statebench.plugin.link import Answerer, Caller
from pytest_statebench.plugin.reporting import VERDICT
from pytest_statebench.plugin.run import RUN, Run
from pytest_statebench.records.provenance import Setup
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json
from pytest_statebench.redaction import printable, redact_document
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.summary import explain


class Distribution:
    """The controller's side."""

    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self._config, self._controller = config, controller
        self._links: dict[object, Answerer] = {}
        # One item at a time: episodes are long, and a worker finishes its whole queue before it stops.
        if config.getoption("maxschedchunk", 1) is None:
            config.option.maxschedchunk = 1

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.workerinput["statebench"] = node.gateway.newchannel()
        link = self._links[node] = Answerer(channel, _Services(self._controller))
        self._controller.on_abort.append(link.abort)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._controller.begin(ids)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._links[node].close()

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        name, slot = locate(crashitem)
        ledger = self._controller.ledgers[name]
        result = ledger.lose(slot, "the xdist worker crashed")
        self._controller.record(name, slot, None, final=True)
        if result.verdict == "void":
            report.longrepr = printable(explain(result, self._controller.shown(ledger.folder.file(slot))))
            setattr(report, VERDICT, "void")

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self) -> None:
        # On the controller `session.shouldstop` stops nothing; xdist watches an attribute of its own.
        session = self._config.pluginmanager.get_plugin("dsession")
        if session and self._controller.stopping:
            session.shouldstop = "statebench stopped the run"


class _Services:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller

    def setups(self) -> Json:
        parts = self._controller.run.parts
        return {
            name: part.harness.provenance.setup.model_dump() for name, part in parts.items() if part.harness
        }

    def stopping(self) -> bool:
        return self._controller.stopping

    def claim(self, name: str, slot: list[Any]) -> tuple[str, Json | None] | None:
        claim = self._controller.claim(name, Slot(*slot))
        return claim and (
            str(self._controller.shown(claim.folder)),
            claim.saved.to_dict() if claim.saved else None,
        )

    def record(self, name: str, slot: list[Any], result: Json | None, final: bool) -> None:
        self._controller.record(
            name, Slot(*slot), Result.model_validate(result) if result else None, final=final
        )


class _Remote:
    def __init__(self, link: Caller) -> None:
        self._call = link.call

    @property
    def stopping(self) -> bool:
        return bool(self._call("stopping"))

    def claim(self, name: str, slot: Slot) -> Claim | None:
        if not (answer := self._call("claim", name, slot)):
            return None
        return Claim(Path(answer[0]).absolute(), Result.model_validate(answer[1]) if answer[1] else None)

    def record(self, name: str, slot: Slot, result: Result | None, *, final: bool) -> None:
        self._call("record", name, slot, result and redact_document(result.to_dict()), final)


def join_controller(config: pytest.Config, prepare_run: Callable[[], Run]) -> None:
    """A worker's side. It must come to the controller's settings, though it may be on another machine."""
    try:
        run = config.stash[RUN] = prepare_run()
        link = Caller(config.workerinput["statebench"], run.abort)  # type: ignore[attr-defined]
        run.host = _Remote(link)
        for name, setup in link.call("setups").items():
            part = run.parts.get(name)
            if not (part and part.harness):
                raise BenchError(f"it does not know {name}")
            if differences := part.harness.provenance.setup.differences(Setup.model_validate(setup)):
                raise BenchError(f"its settings are not the controller's ({'; '.join(differences)})")
    except BenchError as error:
        config.pluginmanager.register(_Refusal(error))
        return
    for number in (
        (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    ):
        # An exception from the handler could tear a message to the controller in two.
        signal.signal(number, lambda *_: threading.Thread(target=run.abort).start())


class _Refusal:
    """Raises at collection, where xdist relays a usage error. Any earlier, it would restart the worker."""

    def __init__(self, error: BenchError) -> None:
        self._error = error

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        raise pytest.UsageError(
            f"refused a worker: {printable(str(self._error))}. Give every machine the same agent, conftest.py, "
            "data and variables"
        )
