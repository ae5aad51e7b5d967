"""Whether two agents' pass rates on the same tasks differ by more than chance. The task is the unit."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import NormalDist, fmean, pvariance
from typing import NamedTuple

from pytest_statebench.results.aggregate import TaskTally

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
# Changes are counted in sixtieths, which keeps the sums few. A permutation test is exact for any statistic.
_STEPS = 60
_NEGLIGIBLE = 1e-14

_Outcomes = list[tuple[int, float]]
"""The changes that chance could give one task, in steps, each with its probability."""


class Pair(NamedTuple):
    """One task under both agents."""

    a: TaskTally
    b: TaskTally

    @property
    def change(self) -> float:
        return (self.b.passed * self.a.scored - self.a.passed * self.b.scored) / (
            self.a.scored * self.b.scored
        )


class Estimate(NamedTuple):
    difference: float
    interval: tuple[float, float]
    p_value: float


def estimate(pairs: Sequence[Pair]) -> Estimate:
    """The mean change from a to b. The 95% interval leaves out zero exactly when p is below 0.05."""
    changes = [pair.change for pair in pairs]
    mean = round(fmean(changes), 12) + 0.0
    p_value = _p_value(pairs, mean)
    low, high = _interval(changes, mean)
    if (p_value < ALPHA) == (low <= 0 <= high):
        # The test is exact and the interval is not, so the end that faces zero is worked out from p.
        z = -NormalDist().inv_cdf(p_value / 2)
        near = mean - math.copysign(abs(mean) * _Z / z if z else math.inf, mean)
        low, high = (low, near) if mean < 0 else (near, high)
    return Estimate(mean, (max(-1.0, low), min(1.0, high)), p_value)


def margin(values: Sequence[float]) -> float:
    """Half a 95% interval for a mean: the shifts that a sign-swapping test accepts, by its normal form."""
    spare = len(values) - _Z**2
    return _Z * math.sqrt(pvariance(values) / spare) if spare > 0 else math.inf


def _p_value(pairs: Sequence[Pair], mean: float) -> float:
    """Two-sided, from swapping the two agents' results task by task."""
    if not mean:
        return 1.0
    if mean > 0:
        pairs = [Pair(b, a) for a, b in pairs]
    steps = [_steps(pair) for pair in pairs]
    tail = _chance_of_at_most(sum(steps), ([(step, 0.5), (-step, 0.5)] for step in steps if step))
    if any(a.scored != b.scored for a, b in pairs):
        # One run and five runs of the same agent do not look alike, so swapping alone would cry wolf.
        tail = max(tail, _chance_of_at_most(sum(steps), map(_reshuffled, pairs)))
    return min(1.0, 2 * max(tail, _NEGLIGIBLE))


def _steps(pair: Pair) -> int:
    return round(pair.change * _STEPS)


def _reshuffled(pair: Pair) -> _Outcomes:
    """Every way to deal a task's passes among the runs of both agents."""
    a, b = pair.a.scored, pair.b.scored
    passes = pair.a.passed + pair.b.passed
    return [
        (
            _steps(Pair(TaskTally(passed=to_a, scored=a), TaskTally(passed=passes - to_a, scored=b))),
            math.comb(a, to_a) * math.comb(b, passes - to_a) / math.comb(a + b, passes),
        )
        for to_a in range(max(0, passes - b), min(a, passes) + 1)
    ]


def _chance_of_at_most(limit: int, tasks: Iterable[_Outcomes]) -> float:
    totals = {0: 1.0}
    for outcomes in tasks:
        following: dict[int, float] = defaultdict(float)
        for total, chance in totals.items():
            if chance > _NEGLIGIBLE:
                for step, share in outcomes:
                    following[total + step] += chance * share
        totals = following
    return sum(chance for total, chance in totals.items() if total <= limit)


def _interval(changes: Sequence[float], mean: float) -> tuple[float, float]:
    reach = margin(changes)
    # Tasks that all agree do not prove that every task would: Wilson's bound on the share that might not.
    unseen = _Z**2 / (len(changes) + _Z**2)
    return mean - max(reach, unseen * (1 + mean)), mean + max(reach, unseen * (1 - mean))
