"""The table of several runs as text, for a terminal or a template, and their pass rates against cost."""

import math
from typing import NamedTuple

from pytest_statebench.results.comparison import show_p
from pytest_statebench.results.summary import dollars, learning_dollars
from pytest_statebench.results.table import Table, TableRow

POOLED = "pooled"


class Grid(NamedTuple):
    head: list[str]
    rows: list[list[str]]
    labels: int
    """How many columns, from the left, are not figures."""
    notes: list[str]


def grid_of(table: Table) -> Grid:
    cells = [_cells(row, table.num_runs) for row in table.rows]
    unused = {
        "domain": len(table.groups) == 1,
        "replayed (first cost)": not any(row.replayed for row in table.rows),
        "learning": not any(row.learning_cost for row in table.rows),
    }
    head = [name for name in cells[0] if not unused.get(name)]
    # The last row of a run covers the most of it.
    runs = {
        row.run: ", commit ".join(filter(None, [row.agent, ", ".join(map(str, row.commits))]))
        for row in table.rows
    }
    notes = [
        *(f"{name}: {agent}" for name, agent in runs.items()),
        f"Cost (the agent's) and time are for an episode. A change is in points from {table.rows[0].run}, with "
        "its interval for tasks like these and its two-sided p on these tasks, both corrected for "
        f"{table.comparisons} comparison(s).",
        *(f"warning: {warning}" for warning in table.warnings),
    ]
    return Grid(head, [[row[name] for name in head] for row in cells], head.index("run") + 1, notes)


def _cells(row: TableRow, num_runs: int) -> dict[str, str]:
    (low, high), change = row.pass_rate_interval, row.difference
    return {
        "domain": row.domain or POOLED,
        "run": row.run,
        "pass@1": f"{row.pass_rate:.1%} ({low * 100:.1f} to {high * 100:.1f})",
        f"pass^{num_runs}": _figure(row.pass_all_runs, "{:.1%}"),
        "UX": _figure(row.ux, "{:.2f}"),
        "cost": _figure(row.cost_usd, "${:.4f}"),
        "learning": learning_dollars(row.learning_cost) if row.learning_cost else "",
        "time": _figure(row.seconds, "{:.2f} s"),
        "replayed (first cost)": (
            f"{row.replayed.calls} calls ({dollars(row.replayed.first_cost)})" if row.replayed else ""
        ),
        "change": (
            "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(
                *(100 * one for one in (change.pass_rate, *change.interval))
            )
            if change
            else ""
        ),
        "on these tasks": f"{change.finding}, {show_p(change.p_on_these_tasks)}" if change else "",
    }


def _figure(value: float | None, form: str) -> str:
    return "n/a" if value is None else form.format(value)


class Point(NamedTuple):
    number: int
    row: TableRow
    x: float
    """As a share of the width."""
    unbeaten: bool
    """No other run is as cheap and passes more, or is cheaper and passes as much."""
    covered_by: int = 0
    """How many later points are drawn over it, so that its number has to stand aside."""


class Plot(NamedTuple):
    title: str
    points: list[Point]
    ticks: list[tuple[float, str]]
    unpriced: list[str]


def plots_of(table: Table) -> list[Plot]:
    """One for the pooled rows, or else one for each domain."""
    groups = table.groups
    return [
        _plot(domain or POOLED, rows) for domain, rows in groups.items() if not domain or None not in groups
    ]


def _plot(title: str, rows: list[TableRow]) -> Plot:
    priced = [(row, row.cost_usd) for row in rows if row.cost_usd is not None]
    dearest = max((cost for _, cost in priced), default=0) or 0.01
    power = 10.0 ** math.floor(math.log10(dearest / 4))
    step = next(power * times for times in (1, 2, 2.5, 5, 10) if power * times * 4 >= dearest * 0.999)
    points = []
    for number, (row, cost) in enumerate(priced, 1):
        rivals = ((other.pass_rate - row.pass_rate, cost - its) for other, its in priced)
        beaten = any(min(margins) >= 0 < max(margins) for margins in rivals)
        points.append(Point(number, row, cost / (4 * step), not beaten))
    points = [
        one._replace(covered_by=sum(_overlap(one, later) for later in points[one.number :])) for one in points
    ]
    ticks = [(count / 4, f"${count * step:.6f}".rstrip("0").rstrip(".")) for count in range(5)]
    return Plot(title, points, ticks, [row.run for row in rows if row.cost_usd is None])


def _overlap(a: Point, b: Point) -> bool:
    return abs(a.x - b.x) < 0.025 and abs(a.row.pass_rate - b.row.pass_rate) < 0.05
