"""The figures at the top of a report."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from pytest_statebench.results.aggregate import TaskTally, all_runs_pass, pass_rate_interval
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.reading import PULL
from pytest_statebench.results.rows import Row
from pytest_statebench.results.significance import margin
from pytest_statebench.results.summary import dollars


class Figure(NamedTuple):
    label: str
    value: str
    detail: str


def headline(metrics: Metrics, rows: Sequence[Row]) -> list[Figure]:
    total, runs = metrics.aggregate, metrics.num_runs
    always = [TaskTally(passed=int(one), scored=1) for one in all_runs_pass(metrics.tasks.values(), runs)]
    figures = [_share("pass@1", list(metrics.tasks.values()))]
    if runs > 1:
        figures.append(_share(f"pass^{runs}", always))
    if metrics.protocol == PULL:
        reward = "n/a" if total.mean_score is None else f"{total.mean_score:.3g}"
        figures.append(Figure("Reward", reward, "mean of the scored episodes"))
    else:
        figures.append(_experience(metrics.metrics.get("mean_ux_score"), rows))
    figures += [
        Figure(name, f"{mean:.4g}", f"a check's mean over {metrics.checks[name].scored} episode(s)")
        for name, mean in metrics.scores.items()
    ]
    cost = metrics.metrics.get("mean_cost_usd")
    by_role = ", ".join(f"{role} {dollars(spent)}" for role, spent in metrics.cost.items())
    unplayed = metrics.planned - total.scored - total.void
    rest = f"{total.scored - total.passed} failed, {total.void} void" + f", {unplayed} not scored" * bool(
        unplayed
    )
    return [
        *figures,
        Figure(
            "Agent cost per episode",
            "unknown" if cost is None else f"${cost:.4f}",
            f"in all: {by_role or 'unknown'}",
        ),
        Figure("Episodes", str(metrics.planned), f"{total.passed} passed, {rest}"),
    ]


def _share(label: str, tasks: list[TaskTally]) -> Figure:
    if not (interval := pass_rate_interval(tasks)):
        return Figure(label, "n/a", "too little was scored")
    rate = sum(task.passed for task in tasks) / sum(task.scored for task in tasks)
    return Figure(label, f"{rate:.1%}", f"95% interval {interval[0]:.1%} to {interval[1]:.1%}")


def _experience(mean: float | None, rows: Sequence[Row]) -> Figure:
    scores = defaultdict(list)
    for row in rows:
        if row.scored and row.figures["ux_score"] is not None:
            scores[row.task_id].append(row.figures["ux_score"])
    if mean is None or not scores:
        return Figure("UX", "n/a", "not scored")
    reach = margin([fmean(task) for task in scores.values()])
    interval = f"95% interval {max(1, mean - reach):.2f} to {min(5, mean + reach):.2f}"
    return Figure(
        "UX, out of 5", f"{mean:.2f}", interval if math.isfinite(reach) else "too few tasks for an interval"
    )
