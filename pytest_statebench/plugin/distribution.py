"""Running under xdist. Workers play and judge; they trade plain data with the controller, and no files."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest
from pydantic import BaseModel

from pytest_statebench.errors import BenchError
from pytest_statebench.harness import Harness
from pytest_statebench.plugin.collection import locate
from pytest_statebench.plugin.controller import Controller
from pytest_statebench.plugin.job import outcome_of, voided
from pytest_statebench.plugin.reporting import VERDICT
from pytest_statebench.plugin.run import RUN, Outcome, Run
from pytest_statebench.plugin.stop import Stop
from pytest_statebench.records.provenance import Setup
from pytest_statebench.records.result import Fault, Result
from pytest_statebench.redaction import printable
from pytest_statebench.results.rows import Slot


class _PartHandover(BaseModel):
    setup: Setup
    folder: str
    kept: list[tuple[Slot, Outcome]]
    unjudged: list[tuple[Slot, Result]]


class _Handover(BaseModel):
    """What a worker cannot work out from the command line."""

    stop: str
    parts: dict[str, _PartHandover]


class Distribution:
    """The controller's side."""

    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self._config, self._controller = config, controller
        # One item at a time: episodes are long, and a worker finishes its whole queue before it stops.
        if config.getoption("maxschedchunk", 1) is None:
            config.option.maxschedchunk = 1

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        run = self._controller.run
        parts = {
            name: _PartHandover(
                setup=ledger.provenance.setup,
                folder=str(run.parts[name].folder),
                kept=list(run.parts[name].kept.items()),
                unjudged=list(run.parts[name].unjudged.items()),
            )
            for name, ledger in self._controller.ledgers.items()
        }
        node.workerinput["statebench"] = json.dumps(_Handover(stop=run.stop.name, parts=parts).model_dump())

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._controller.begin(ids)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        name, slot = locate(crashitem)
        ledger, part = self._controller.ledgers[name], self._controller.run.parts[name]
        row = ledger.rows.get(slot)
        if row and row.scored:
            return
        saved = ledger.folder.read(slot) if row and row.verdict is None else part.unjudged.get(slot)
        result = voided(saved, Fault(source="harness", message="the xdist worker crashed"), part, slot)
        self._controller.record(name, slot, result)
        report.longrepr = outcome_of(result, part, slot).explanation
        setattr(report, VERDICT, "void")

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self) -> None:
        # On the controller `session.shouldstop` stops nothing; xdist watches an attribute of its own.
        session = self._config.pluginmanager.get_plugin("dsession")
        if session and self._controller.run.stop.reason:
            session.shouldstop = "statebench stopped the run"


def join_controller(config: pytest.Config, prepare_run: Callable[[], Run]) -> None:
    """A worker's side. It must come to the controller's settings, though it may be on another machine."""
    handover = _Handover.model_validate(json.loads(config.workerinput["statebench"]))  # type: ignore[attr-defined]
    try:
        run = config.stash[RUN] = prepare_run()
        run.stop = Stop(handover.stop)
        for name, given in handover.parts.items():
            part = run.parts.get(name)
            if not (part and part.harness):
                raise BenchError(f"it does not know {name}")
            if differences := part.harness.provenance.setup.differences(given.setup):
                raise BenchError(f"its settings are not the controller's ({'; '.join(differences)})")
            part.folder, part.kept, part.unjudged = Path(given.folder), dict(given.kept), dict(given.unjudged)
            if isinstance(part.harness, Harness):
                part.harness.output_dir = part.folder.absolute()
    except BenchError as error:
        config.pluginmanager.register(_Refusal(error))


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
