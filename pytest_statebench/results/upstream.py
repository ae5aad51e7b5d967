"""STATE-Bench's own figures, with its formulas and its rounding."""

from collections.abc import Iterable, Sequence
from statistics import pstdev

from pytest_statebench.records.transcript import Json
from pytest_statebench.results.aggregate import tally_by_task
from pytest_statebench.results.rows import COST_KEYS, COUNT_KEYS, REASON_KEYS, UX_KEYS, VERDICT_KEYS, Row


def headline(rows: Sequence[Row], runs: Sequence[int], *, verbose: bool = False) -> dict[str, float | None]:
    """The `metrics` object. Where STATE-Bench writes 0.0 for the mean of nothing, this has null."""
    scored = [row for row in rows if row.scored]
    by_run = (_mean((row for row in scored if row.run == run), "task_completion_pass") for run in runs)
    rates = [rate for rate in by_run if rate is not None]
    always = [task.passed == len(runs) for task in tally_by_task(rows).values() if task.scored == len(runs)]
    # STATE-Bench averages an unreported cost in as 0. So do we, unless no episode reported one.
    cost = _mean(scored, "cost_usd") if any(row.agent_cost_known for row in scored) else None
    figures = {
        "task_completion_pass@1": _round(_average(rates), 4, 2),
        "task_completion_pass@1_std_dev": _round(pstdev(rates) if rates else None, 4, 2),
        f"task_completion_pass^{len(runs)}": _round(_average(always), 4, 2),
        "mean_ux_score": _round(_mean(scored, "ux_score"), 2),
        "mean_cost_usd": _round(cost, 6, 4),
    }
    for key in ("turns", "tool_calls") if verbose else ():
        figures[f"mean_{key}"] = _round(_mean(scored, key), 1)
        figures[f"mean_{key}_pass"] = _round(_mean((row for row in scored if row.verdict == "pass"), key), 1)
    return figures


def per_task(rows: Sequence[Row], runs: Sequence[int]) -> Iterable[Json]:
    """The files of per_task_metrics/, for each task that was scored at least once."""
    by_task: dict[str, dict[int, Row]] = {}
    for row in rows:
        if row.scored or row.figures["ux_score"] is not None:
            by_task.setdefault(row.task_id, {})[row.run] = row
    return (_task_file(task_id, by_run, runs) for task_id, by_run in by_task.items())


def _task_file(task_id: str, by_run: dict[int, Row], runs: Sequence[int]) -> Json:
    def average(key: str, digits: int) -> float:
        return round(_mean(by_run.values(), key) or 0.0, digits)

    entries = [_run_entry(position, by_run.get(run)) for position, run in enumerate(runs, start=1)]
    averages: Json = {f"avg_{key}": average(key, 2) for key in (*UX_KEYS, *COUNT_KEYS)}
    if _mean(by_run.values(), "ux_score") is None:
        averages["avg_ux_score"] = None
    return {
        "task_id": task_id,
        "avg_score": average("task_completion_pass", 2),
        **averages,
        **{f"avg_{key}": average(key, 6) for key in COST_KEYS},
        "passes": [entry["passed"] for entry in entries],
        "runs": entries,
    }


def _run_entry(position: int, row: Row | None) -> Json:
    figures = (
        row.figures
        if row
        else dict.fromkeys((*UX_KEYS, *VERDICT_KEYS, *COUNT_KEYS, *COST_KEYS, *REASON_KEYS))
    )
    score = figures["task_completion_pass"]
    passed = None if score is None else bool(score)
    return {"run": position, "present": score is not None, "passed": passed, "score": score, **figures}


def _mean(rows: Iterable[Row], key: str) -> float | None:
    return _average([row.figures[key] for row in rows if row.figures[key] is not None])


def _average(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None


def _round(value: float | None, *steps: int) -> float | None:
    for digits in steps:
        value = None if value is None else round(value, digits)
    return value
