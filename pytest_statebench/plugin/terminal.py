"""The header, the progress lines and the summary."""

import math
import shlex
import time
from collections import Counter
from datetime import timedelta

import pytest

from pytest_statebench.errors import ExitStatus, some
from pytest_statebench.plugin.controller import Controller
from pytest_statebench.plugin.run import PREFIX
from pytest_statebench.redaction import printable
from pytest_statebench.results.ledger import Ledger
from pytest_statebench.results.rows import Cost, Row
from pytest_statebench.results.summary import describe_metrics, describe_setup, dollars

FIRST_PROGRESS_SECONDS = 10.0
PROGRESS_SECONDS = 30.0
_CAUSES_SHOWN = 10
_COLOURS = {ExitStatus.OK: "green", ExitStatus.FAILED: "red", ExitStatus.INCONCLUSIVE: "yellow"}


class Terminal:
    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self._config, self._controller = config, controller
        self._began = self._next_progress = math.inf

    def pytest_report_header(self) -> list[str]:
        lines = (
            line
            for part in self._controller.run.parts.values()
            if part.harness and part.task_ids
            for line in describe_setup(part.harness.provenance)
        )
        return [printable(f"statebench: {line}") for line in dict.fromkeys(lines)]

    def pytest_collection_finish(self) -> None:
        self._start_clock()

    def pytest_runtest_logstart(self) -> None:
        # The xdist controller collects nothing, and its workers' start-up is not the episodes' time.
        self._start_clock()

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logfinish(self) -> None:
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if reporter and time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + PROGRESS_SECONDS
            reporter.ensure_newline()
            mid_line = self._config.get_terminal_writer().width_of_current_line
            reporter.write_line("\n" * bool(mid_line) + self._progress())

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        def write(line: str, **markup: bool) -> None:
            terminalreporter.write_line(printable(line), **markup)

        controller = self._controller
        for name, checks in controller.checks.items():
            ledger = controller.ledgers[name]
            terminalreporter.write_sep("=", printable(f"statebench: {name}"))
            # -q hides the header, and a score must never be seen without what it is a score of.
            for line in [] if terminalreporter.showheader else describe_setup(ledger.provenance):
                write(line)
            for line in describe_metrics(controller.metrics[name]) if name in controller.metrics else ():
                write(line)
            write(f"{'results':<9}{controller.shown(ledger.folder.path)}")
            if ledger.moved_to:
                write(f"{'earlier':<9}results were moved to {controller.shown(ledger.moved_to)}")
            if controller.run.settings.resume:
                write(
                    f"{'resumed':<9}kept {len(ledger.kept)}, played {ledger.played}, only judged {ledger.judged}"
                )
            if (baseline := controller.baselines.get(name)) and baseline.advice:
                write(f"{'baseline':<9}{baseline.advice}")
            for line in _void_causes(ledger, controller.stop_reason):
                write(line, yellow=True)
            for check in checks:
                write(check.message, **{_COLOURS[check.status]: True})
        if any(
            check.status is ExitStatus.INCONCLUSIVE
            for checks in controller.checks.values()
            for check in checks
        ):
            if controller.stop_reason:
                write(f"stopped: {controller.stop_reason}", red=True, bold=True)
            write(f"to resume: {self._resume_command()}", bold=True)

    def _start_clock(self) -> None:
        if self._began == math.inf:
            self._began = time.monotonic()
            self._next_progress = self._began + FIRST_PROGRESS_SECONDS

    def _progress(self) -> str:
        ledgers = self._controller.ledgers.values()
        rows: list[Row] = [
            row for ledger in ledgers for slot in ledger.slots if (row := ledger.rows.get(slot))
        ]
        planned = sum(len(ledger.slots) for ledger in ledgers)
        verdicts = Counter(row.verdict for row in rows)
        scored = verdicts["pass"] + verdicts["fail"]
        done = len(rows) if self._controller.run.settings.no_score else scored + verdicts["void"]
        fresh = done - sum(len(ledger.kept) for ledger in ledgers)
        left = (
            timedelta(seconds=round((time.monotonic() - self._began) / fresh * (planned - done)))
            if fresh > 0
            else "?"
        )
        rate = f"{verdicts['pass'] / scored:.1%}" if scored else "n/a"
        spend = dollars(sum((cost for row in rows for cost in row.cost.values()), Cost()))
        return (
            f"statebench: {done} of {planned} done, pass rate {rate}, {verdicts['void']} void, "
            f"spend {spend}, about {left} left"
        )

    def _resume_command(self) -> str:
        return shlex.join(["pytest", *self._config.invocation_params.args]) + (
            "" if self._controller.run.settings.resume else f" {PREFIX}resume"
        )


def _void_causes(ledger: Ledger, stop_reason: str | None) -> list[str]:
    """pytest lists no voids by itself. A cause that stopped the run is given once, at the end."""
    by_cause: dict[str, list[object]] = {}
    for slot, row in sorted(ledger.rows.items()):
        if row.verdict == "void":
            cause = "see below" if row.cause == stop_reason else row.cause or "no cause was recorded"
            by_cause.setdefault(cause.partition("\n")[0], []).append(slot)
    commonest = sorted(by_cause.items(), key=lambda item: -len(item[1]))
    return [f"{'void':<9}{some(slots, 3)}: {cause}" for cause, slots in commonest[:_CAUSES_SHOWN]]
