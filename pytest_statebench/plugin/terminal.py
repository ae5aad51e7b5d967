"""The header, the progress lines and the summary."""

import math
import shlex
import time
from collections import Counter
from datetime import timedelta
from functools import partial

import pytest

from pytest_statebench.errors import ExitStatus, some
from pytest_statebench.plugin.controller import Controller
from pytest_statebench.plugin.plan import PREFIX
from pytest_statebench.plugin.reporting import shown
from pytest_statebench.redaction import printable
from pytest_statebench.results.rows import Cost, Row
from pytest_statebench.results.summary import describe_metrics, describe_setup, dollars
from pytest_statebench.runs.writer import Tally

FIRST_PROGRESS_SECONDS = 10.0
PROGRESS_SECONDS = 30.0
_CAUSES_SHOWN = 10
_COLOURS = {ExitStatus.OK: "green", ExitStatus.FAILED: "red", ExitStatus.INCONCLUSIVE: "yellow"}


class Terminal:
    def __init__(self, config: pytest.Config, controller: Controller) -> None:
        self._config, self._controller, self._run = config, controller, controller.run
        self._began = self._next_progress = math.inf

    def pytest_report_header(self) -> list[str]:
        benchmarks = (one for one in self._run.benchmarks.values() if one.task_ids)
        lines = (line for benchmark in benchmarks for line in describe_setup(benchmark.provenance))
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

        run, summary = self._run, self._controller.summary
        for name, checks in summary.checks.items():
            terminalreporter.write_sep("=", printable(f"statebench: {name}"))
            # -q hides the header, and a score must never be seen without what it is a score of.
            lines = [] if terminalreporter.showheader else describe_setup(run.tallies[name].provenance)
            lines += describe_metrics(summary.metrics[name]) if name in summary.metrics else ()
            for line in (*lines, *run.describe(name, partial(shown, self._config))):
                write(line)
            for line in _void_causes(run.tallies[name], run.stop.reason):
                write(line, yellow=True)
            for check in checks:
                write(check.message, **{_COLOURS[check.status]: True})
        if summary.status is ExitStatus.INCONCLUSIVE:
            if run.stop.reason:
                write(f"stopped: {run.stop.reason}", red=True, bold=True)
            write(f"to resume: {self._resume_command()}", bold=True)

    def _start_clock(self) -> None:
        if self._began == math.inf:
            self._began = time.monotonic()
            self._next_progress = self._began + FIRST_PROGRESS_SECONDS

    def _progress(self) -> str:
        tallies = self._run.tallies.values()
        rows: list[Row] = [row for tally in tallies for slot in tally.slots if (row := tally.rows.get(slot))]
        planned = sum(len(tally.slots) for tally in tallies)
        verdicts = Counter(row.verdict for row in rows)
        scored = verdicts["pass"] + verdicts["fail"]
        done = len(rows) if self._run.settings.no_score else scored + verdicts["void"]
        fresh = done - sum(len(tally.kept) for tally in tallies)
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
            "" if self._run.settings.resume else f" {PREFIX}resume"
        )


def _void_causes(tally: Tally, stop_reason: str | None) -> list[str]:
    """pytest lists no voids by itself. A cause that stopped the run is given once, at the end."""
    by_cause: dict[str, list[object]] = {}
    for slot, row in sorted(tally.rows.items()):
        if row.verdict == "void":
            cause = "see below" if row.cause == stop_reason else row.cause or "no cause was recorded"
            by_cause.setdefault(cause.partition("\n")[0], []).append(slot)
    commonest = sorted(by_cause.items(), key=lambda item: -len(item[1]))
    return [f"{'void':<9}{some(slots, 3)}: {cause}" for cause, slots in commonest[:_CAUSES_SHOWN]]
