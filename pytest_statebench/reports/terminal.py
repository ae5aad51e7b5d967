"""What `compare` and `verify` print."""

from collections.abc import Sequence
from pathlib import Path

from pytest_statebench.audit.verification import Verification
from pytest_statebench.reports.contrast import Contrast, Line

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


def _table(head: Line, rows: Sequence[Line]) -> list[str]:
    label, *widths = (max(map(len, column)) for column in zip(head, *rows, strict=True))
    return [
        "  ".join([row.label.ljust(label), *map(str.rjust, row[1:], widths)]).rstrip()
        for row in (head, *rows)
    ]
