"""The one place that turns metrics into an exit status."""

from collections.abc import Iterable
from typing import NamedTuple

from pytest_statebench.errors import ExitStatus
from pytest_statebench.results.comparison import compare
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.settings import Settings


class Check(NamedTuple):
    status: ExitStatus
    message: str


def run_checks(metrics: Metrics, settings: Settings, baseline: Metrics | None = None) -> list[Check]:
    """Everything worth saying about the outcome. An inconclusive run neither meets nor misses a gate."""
    if doubts := _doubts(metrics, settings):
        return [Check(ExitStatus.INCONCLUSIVE, f"inconclusive: {doubt}") for doubt in doubts]
    total = metrics.aggregate
    checks = []
    if settings.min_pass_rate is not None and total.pass_rate is not None:
        met = total.pass_rate >= settings.min_pass_rate
        relation = "reaches" if met else "is below"
        rate = f"{total.pass_rate:.4g} ({total.passed} of {total.scored})"
        checks.append(_gate(met, f"pass rate {rate} {relation} {settings.min_pass_rate:g}"))
    if baseline:
        comparison = compare(baseline, metrics)
        checks.append(_gate(not comparison.significant_drop, f"against the baseline, {comparison.sentence}"))
    if not settings.gated and total.passed < total.scored:
        checks.append(Check(ExitStatus.FAILED, f"{total.scored - total.passed} failed, and no gate is set"))
    return checks


def exit_status(checks: Iterable[Check]) -> ExitStatus:
    return max((check.status for check in checks), default=ExitStatus.OK)


def _doubts(metrics: Metrics, settings: Settings) -> list[str]:
    total, planned = metrics.aggregate, metrics.planned
    unscored = 0 if settings.no_score else total.count - total.scored - total.void
    doubts = {
        f"{planned - total.count} of {planned} planned episodes never ran": total.count < planned,
        f"{unscored} of {planned} episodes were played but not scored": unscored,
        f"{total.void} of {planned} episodes are void, and max-void is {settings.max_void:g}": (
            total.void and total.void / planned > settings.max_void
        ),
    }
    found = [doubt for doubt, applies in doubts.items() if applies]
    return found or ([] if total.scored or settings.no_score else ["nothing was scored"])


def _gate(met: bool, message: str) -> Check:
    return Check(ExitStatus.OK if met else ExitStatus.FAILED, f"gate {'met' if met else 'missed'}: {message}")
