"""Counting verdicts, the same way in both lanes."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import NormalDist, fmean

from pydantic import BaseModel

from pytest_statebench.results.rows import Row

# With fewer tasks than this, how much they differ is itself too uncertain to narrow an interval by.
_TASKS_TO_TRUST_VARIANCE = 30


class Honesty(BaseModel):
    evidence_class: str | list[str]
    fixture_only: bool
    any_live: bool
    any_overclaim: bool


class Aggregate(BaseModel):
    count: int
    scored: int
    void: int
    passed: int
    pass_rate: float | None
    """Passed over scored. Null when nothing was scored: that is not the same as 0%."""
    mean_score: float | None
    by_modality: dict[str, dict[str, int]]
    by_world_kind: dict[str, dict[str, int]]
    by_execution_class: dict[str, dict[str, int]]
    honesty: Honesty


class TaskTally(BaseModel):
    passed: int
    scored: int


def aggregate(rows: Sequence[Row]) -> Aggregate:
    verdicts = Counter(row.verdict for row in rows)
    scored = verdicts["pass"] + verdicts["fail"]
    classes: list[str] = sorted({row.evidence.evidence_class for row in rows})
    return Aggregate(
        count=len(rows),
        scored=scored,
        void=verdicts["void"],
        passed=verdicts["pass"],
        pass_rate=verdicts["pass"] / scored if scored else None,
        mean_score=fmean(row.score or 0.0 for row in rows if row.scored) if scored else None,
        by_modality=_rollup(rows, lambda row: row.evidence.modality),
        by_world_kind=_rollup(rows, lambda row: row.evidence.world_kind),
        by_execution_class=_rollup(rows, lambda row: row.evidence.execution_class),
        honesty=Honesty(
            evidence_class=classes[0] if len(classes) == 1 else classes,
            fixture_only="live_lane" not in classes,
            any_live="live_lane" in classes,
            any_overclaim=any(row.evidence.overclaim for row in rows),
        ),
    )


def tally_by_task(rows: Sequence[Row]) -> dict[str, TaskTally]:
    scored = Counter(row.task_id for row in rows if row.scored)
    passed = Counter(row.task_id for row in rows if row.verdict == "pass")
    return {task_id: TaskTally(passed=passed[task_id], scored=count) for task_id, count in scored.items()}


def all_runs_pass(tasks: Iterable[TaskTally], runs: int) -> list[float]:
    """For pass^N: each task's chance that `runs` of its runs all pass, which is 0 or 1 unless it has more.

    One failure settles it, however many runs were void. A task with too few runs and no failure is left out.
    """
    return [
        math.comb(task.passed, runs) / math.comb(task.scored, runs) if task.scored >= runs else 0.0
        for task in tasks
        if task.scored >= runs or task.passed < task.scored
    ]


def pass_rate_interval(tasks: Sequence[TaskTally]) -> tuple[float, float] | None:
    """A 95% Wilson interval in which the task, not the episode, is the unit.

    Runs of one task tend to agree, so they are worth less than as many tasks. The sample size used lies
    between the number of tasks and the number of episodes, by how much the tasks' rates really vary.
    """
    if not tasks:
        return None
    episodes = sum(task.scored for task in tasks)
    rate = sum(task.passed for task in tasks) / episodes
    size = float(len(tasks))
    if len(tasks) >= _TASKS_TO_TRUST_VARIANCE and 0 < rate < 1:
        squares = sum((task.passed - rate * task.scored) ** 2 for task in tasks)
        variance = squares / episodes**2 * size / (size - 1)
        size = max(size, min(episodes, rate * (1 - rate) / variance if variance else episodes))
    z = NormalDist().inv_cdf(0.975)
    centre = (rate + z**2 / (2 * size)) / (1 + z**2 / size)
    reach = z * math.sqrt(rate * (1 - rate) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return round(max(0.0, centre - reach), 4), round(min(1.0, centre + reach), 4)


def _rollup(rows: Sequence[Row], key: Callable[[Row], str]) -> dict[str, dict[str, int]]:
    counts, passes = Counter(map(key, rows)), Counter(key(row) for row in rows if row.verdict == "pass")
    return {name: {"count": counts[name], "passed": passes[name]} for name in sorted(counts)}
