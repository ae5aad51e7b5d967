"""The one place that turns metrics into an exit status."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

from pytest_statebench.errors import ExitStatus
from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.certainty import Standing
from pytest_statebench.results.comparison import (
    Comparison,
    compare,
    could_fall,
    enough_scored,
    task_changes,
    task_count,
)
from pytest_statebench.results.judge_versions import judge_change
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.significance import Pair
from pytest_statebench.settings import Settings


class Check(NamedTuple):
    status: ExitStatus
    message: str
    gate: Literal["pass rate", "baseline"] | None = None


def run_checks(
    metrics: Metrics,
    settings: Settings,
    baseline: Metrics | None = None,
    *,
    domains: int = 1,
    decided: bool = False,
) -> list[Check]:
    """Everything worth saying about the outcome. An inconclusive run neither meets nor misses a gate.

    `domains` is how many the command holds against a baseline. `decided` says that `stop-when-decided` had no
    use for any episodes that are left.
    """
    total, rate = metrics.aggregate, settings.min_pass_rate
    standing = Standing.of(total, metrics.planned)
    early = decided and standing.left > 0
    if doubts := _void_doubts(metrics, settings) if early else _doubts(metrics, settings):
        return [_inconclusive(doubt) for doubt in doubts]
    if early and rate is not None:
        return [_early_gate(standing, rate)]
    checks = []
    if rate is not None and total.pass_rate is not None:
        met = total.pass_rate >= rate
        relation = "reaches" if met else "is below"
        found = f"{total.pass_rate:.4g} ({total.passed} of {total.scored})"
        checks.append(_gate(met, f"pass rate {found} {relation} {rate:g}")._replace(gate="pass rate"))
    if baseline:
        checks.append(_baseline_gate(baseline, metrics, domains)._replace(gate="baseline"))
    if not settings.gated and total.passed < total.scored:
        checks.append(Check(ExitStatus.FAILED, f"{total.scored - total.passed} failed, and no gate is set"))
    return checks


def exit_status(checks: Iterable[Check]) -> ExitStatus:
    """The worst. Once a pass rate is missed, nothing that a baseline gate might yet find would make it green."""
    checks = list(checks)
    if any(check.gate == "pass rate" and check.status is ExitStatus.FAILED for check in checks):
        checks = [check for check in checks if check.gate != "baseline"]
    return max((check.status for check in checks), default=ExitStatus.OK)


def _early_gate(standing: Standing, rate: float) -> Check:
    if (met := standing.reaches(rate)) is None:
        return Check(ExitStatus.FAILED, "gate left undecided, as another domain has missed it")
    return _gate(met, standing.against(rate))._replace(gate="pass rate")


def _baseline_gate(baseline: Metrics, metrics: Metrics, domains: int) -> Check:
    unchanged = task_changes(baseline, metrics).unchanged_before(baseline.tasks)
    shared, tasks = len(unchanged.keys() & metrics.tasks.keys()), task_count(baseline)
    if not enough_scored(shared, tasks):
        return _inconclusive(
            f"only {shared} of {tasks} tasks were scored both here and in the baseline, and the gate needs "
            "nine tenths; resume to score the rest"
        )
    comparison = compare(baseline, metrics, domains=domains)
    finding = "; ".join([f"against the baseline {comparison.on_these_tasks}", *comparison.notes])
    drop = "; ".join(filter(None, [finding, judge_change(baseline.provenance, metrics.provenance)]))
    if comparison.significant_drop:
        return _gate(False, drop)
    if comparison.large_drop:
        return _inconclusive(drop)
    if doubt := _hidden_drop(baseline, metrics, comparison):
        return _inconclusive("; ".join([doubt, *comparison.notes]))
    if not could_fall(((a, b.scored) for a, b in comparison.pairs.values()), domains):
        return _inconclusive(
            "so few episodes were scored that the baseline gate could not fail; use more runs"
        )
    return _gate(True, finding)


def _hidden_drop(baseline: Metrics, metrics: Metrics, comparison: Comparison) -> str | None:
    """What was left out of the comparison may be the very thing that was going wrong."""
    changes, passes = comparison.changes, {task_id: task.passed for task_id, task in metrics.tasks.items()}
    pairs: list[Pair] = []

    def counting_too(tasks: Iterable[tuple[TaskTally | None, int]]) -> Comparison:
        """Takes each task's baseline and its passes now. Any other run of it counts as failed."""
        pairs.extend(Pair(a, TaskTally(passed=passed, scored=metrics.num_runs)) for a, passed in tasks if a)
        return replace(comparison, pairs={str(number): pair for number, pair in enumerate(pairs)})

    unchanged = changes.unchanged_before(baseline.tasks)
    worst = counting_too((task, passes.get(task_id, 0)) for task_id, task in unchanged.items())
    if (voids := metrics.aggregate.void) and (worst.significant_drop or worst.large_drop):
        return (
            f"{voids} void episode(s) could hide a drop against the baseline "
            f"({worst.difference * 100:+.1f} points, had they failed); resume to score them"
        )
    worst = counting_too((baseline.tasks.get(task_id), passes.get(task_id, 0)) for task_id in changes.edited)
    if changes.edited and (worst.significant_drop or worst.large_drop):
        return (
            f"with the edited tasks there is a drop against the baseline ({worst.difference * 100:+.1f} points), "
            "which may be the agent's doing or the edit's. If it is the edit's, record a new baseline"
        )
    # By significance, no task that used to pass could ever be removed.
    worst = counting_too((baseline.tasks.get(task_id), 0) for task_id in changes.removed)
    if changes.removed and worst.large_drop:
        return (
            f"the removed tasks could hide a drop against the baseline ({worst.difference * 100:+.1f} points, "
            "had they failed). Restore them, or record a new baseline"
        )
    return None


def _doubts(metrics: Metrics, settings: Settings) -> list[str]:
    total, planned = metrics.aggregate, metrics.planned
    unscored = 0 if settings.no_score else total.count - total.scored - total.void
    doubts = {
        f"{planned - total.count} of {planned} planned episodes never ran": total.count < planned,
        "the agent learned from tasks that it was scored on": (
            settings.gated and metrics.learning and metrics.learning.leaked_tasks
        ),
        f"{unscored} of {planned} episodes were played but not scored": unscored,
    }
    found = [doubt for doubt, applies in doubts.items() if applies] + _void_doubts(metrics, settings)
    return found or ([] if total.scored or settings.no_score else ["nothing was scored"])


def _void_doubts(metrics: Metrics, settings: Settings) -> list[str]:
    total, planned = metrics.aggregate, metrics.planned
    doubts = {
        f"{metrics.not_recorded} episode(s) made a request that the replay does not hold": metrics.not_recorded,
        f"{total.void} of {planned} episodes are void, and max-void is {settings.max_void:g}": (
            total.void and total.void / planned > settings.max_void
        ),
    }
    return [doubt for doubt, applies in doubts.items() if applies]


def _inconclusive(doubt: str) -> Check:
    return Check(ExitStatus.INCONCLUSIVE, f"inconclusive: {doubt}")


def _gate(met: bool, message: str) -> Check:
    return Check(ExitStatus.OK if met else ExitStatus.FAILED, f"gate {'met' if met else 'missed'}: {message}")
