"""What `compare`, `show` and `verify` print."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

from pytest_statebench.audit.verification import Verification
from pytest_statebench.records.result import Result
from pytest_statebench.reports.contrast import Contrast, Line
from pytest_statebench.reports.overview import grid_of
from pytest_statebench.results.dialogue import dialogue
from pytest_statebench.results.rows import Row
from pytest_statebench.results.summary import explain
from pytest_statebench.results.table import Table

_MESSAGES_PER_FILE = 3


def describe_contrast(contrast: Contrast, a: Path, b: Path) -> list[str]:
    lines = [f"{contrast.b.domain}: {b} against the baseline {a}", *contrast.comparison.answers, ""]
    lines += _table(Line("", "baseline", "new", "change"), contrast.figures)
    flips = contrast.flips
    lines += [
        "",
        *(_table(Line("tasks that flipped", "baseline", "new"), flips) if flips else ["no task flipped"]),
    ]
    return [*lines, *(f"warning: {warning}" for warning in contrast.warnings)]


def describe_table(table: Table) -> list[str]:
    grid = grid_of(table)
    return [*_table(grid.head, grid.rows, grid.labels), "", *grid.notes]


def describe_episode(result: Result, *, full: bool) -> list[str]:
    setup = result.provenance and result.provenance.setup
    parts = [
        f"{setup.domain}/{result.task_id}" if setup else result.task_id,
        result.run and f"run {result.run}",
        result.agent_name and f"agent {result.agent_name}",
        result.provenance and result.provenance.commit and f"commit {result.provenance.commit}",
    ]
    heading = " ".join(", ".join(map(str, filter(None, parts))).split())
    return [heading, "", *dialogue(result, full=full), "", *describe_verdict(result)]


def describe_verdict(result: Result) -> list[str]:
    """The reasons are indented, so that no text in them can pose as a verdict."""
    verdict = Row.of(result, 1).verdict
    why = (
        explain(result)
        if verdict == "fail" or result.fault
        else "\n".join(f"note: {n}" for n in result.notes)
    )
    experience = "" if result.ux_score is None else f", UX {result.ux_score:.2f} of 5"
    return [f"verdict: {verdict or 'not scored'}{experience}", *[indent(why, "  ")] * bool(why)]


def describe_verification(run: Verification, home: Path) -> list[str]:
    """`home` is what to call the folder."""
    by_file: dict[Path, list[str]] = {}
    for file, message in run.problems:
        by_file.setdefault(home / file.relative_to(run.folder.path), []).append(message)
    lines = []
    for file, messages in by_file.items():
        more = len(messages[_MESSAGES_PER_FILE:])
        shown = messages[:_MESSAGES_PER_FILE] + [f"and {more} more"] * bool(more)
        lines += [f"{file}: {message}" for message in shown]
    lines.append(f"{home}: NOT verified: {len(by_file)} file(s) disagree" if by_file else f"{home}: verified")
    lines += [f"  {line}" for line in (_beyond_the_metrics(run) if by_file else _standing(run))]
    # A line break in a stranger's file must not be able to print a verdict of its own.
    return [line.replace("\n", "\\n") for line in lines]


def _standing(run: Verification) -> list[str]:
    metrics, total = run.metrics, run.metrics.aggregate
    rate = "nothing scored" if total.pass_rate is None else f"pass@1 {total.pass_rate:.1%}"
    counts = f"{total.count} episodes ({total.scored} scored, {total.void} void)"
    return [
        f"{metrics.domain}, split {metrics.split}, {metrics.num_runs} run(s): {counts}, {rate}",
        "complete" if metrics.complete else "partial: not every task of the split was scored in every run",
        "official" if metrics.official else f"unofficial: {'; '.join(metrics.unofficial_reasons)}",
        *_beyond_the_metrics(run),
        *(f"not checked: {limit}" for limit in run.unchecked),
    ]


def _beyond_the_metrics(run: Verification) -> list[str]:
    scope = f"the {run.metrics.split} split (see --split) or the runs that metrics.json covers"
    return [f"note: {run.others} more trajectories lie outside {scope}"] if run.others else []


def _table(head: Sequence[str], rows: Sequence[Sequence[str]], labels: int = 1) -> list[str]:
    """The first `labels` columns go to the left, and the figures to the right."""
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    return [
        "  ".join(
            [*map(str.ljust, row[:labels], widths), *map(str.rjust, row[labels:], widths[labels:])]
        ).rstrip()
        for row in (head, *rows)
    ]
