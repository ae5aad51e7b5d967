"""A study's learning curve: pass rate against the number of trajectories learned from."""

from collections.abc import Mapping
from typing import NamedTuple

from pytest_statebench.reports.overview import POOLED
from pytest_statebench.results.table import Table, TableRow

_NUDGE = 0.03
"""Keeps apart the intervals of agents at one size."""


class Mark(NamedTuple):
    size: int
    x: float
    """As a share of the width."""
    row: TableRow


class Curve(NamedTuple):
    title: str
    control: TableRow
    lines: dict[str, list[Mark]]
    """By agent."""
    ticks: list[tuple[float, int]]


def curves_of(table: Table, arms: Mapping[str, tuple[str, int]]) -> list[Curve]:
    """One for each group of the table. `arms` has the agent and the size of every run but the control."""
    return [_curve(domain or POOLED, rows, arms) for domain, rows in table.groups.items()]


def _curve(title: str, rows: list[TableRow], arms: Mapping[str, tuple[str, int]]) -> Curve:
    control, *others = rows
    agents = list(dict.fromkeys(agent for agent, _ in arms.values()))
    sizes = sorted({arms[row.run][1] for row in others})
    width = sizes[-1] * 1.06
    lines: dict[str, list[Mark]] = {}
    for row in others:
        agent, size = arms[row.run]
        nudge = _NUDGE * (agents.index(agent) - (len(agents) - 1) / 2)
        lines.setdefault(agent, []).append(Mark(size, size / width + nudge, row))
    return Curve(title, control, lines, [(size / width, size) for size in (0, *sizes)])
