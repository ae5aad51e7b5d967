"""Whether two agents' pass rates differ by more than chance: on these very tasks, and on tasks like them."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from statistics import NormalDist, fmean, pvariance
from typing import NamedTuple

from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.settings import MAX_RUNS

ALPHA = 0.05
"""For both directions together, so a drop has half of it."""
# Swapped changes are counted in sixtieths, to keep the sums few. The test is exact for any statistic.
_STEPS = 60
_NEGLIGIBLE = 1e-18
_DIGITS = 12
_RUNS_TO_SUGGEST = (*range(2, 11), 15, 20, 30, 50, 100, 200, 500, MAX_RUNS)


class _Outcomes(NamedTuple):
    """The chances of consecutive whole numbers, from `lowest` up."""

    lowest: int
    chances: Sequence[float]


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
    interval: tuple[float, float]
    p_value: float


def mean_change(pairs: Sequence[Pair]) -> float:
    return round(fmean(pair.change for pair in pairs), _DIGITS) + 0.0


def p_of_drop(pairs: Sequence[Pair]) -> float:
    """On these tasks: the chance that b passes as seldom, if each task's episodes are dealt out afresh."""
    dealt = (_dealt(a.scored, b.scored, a.passed + b.passed) for a, b in pairs)
    return _chance_of_at_most(sum(b.passed for _, b in pairs), dealt)


def p_of_gain(pairs: Sequence[Pair]) -> float:
    return p_of_drop([Pair(b, a) for a, b in pairs])


def runs_to_tell(pairs: Sequence[Pair], level: float, *, both: bool) -> int | None:
    """How many runs of b, or of both, make its drop significant if every rate holds. None if none do."""

    def scaled(task: TaskTally, runs: int, rounded: Callable[[float], int]) -> TaskTally:
        return TaskTally(passed=rounded(task.passed * runs / task.scored), scored=runs)

    fewest = max(max(a.scored, b.scored) if both else b.scored for a, b in pairs)
    for runs in (runs for runs in _RUNS_TO_SUGGEST if runs >= fewest):
        # Rounded against the drop, so that the advice never promises too much.
        grown = [
            Pair(scaled(a, runs, math.floor) if both else a, scaled(b, runs, math.ceil)) for a, b in pairs
        ]
        if p_of_drop(grown) < level:
            return runs
    return None


def estimate(pairs: Sequence[Pair], alpha: float = ALPHA) -> Estimate:
    """On tasks like these. The interval of the mean change leaves out zero exactly when p is below `alpha`."""
    changes = [pair.change for pair in pairs]
    mean = mean_change(pairs)
    p_value = _p_value(pairs, mean)
    low, high = _interval(changes, mean, alpha)
    if (p_value < alpha) == (low <= 0 <= high):
        # The test is exact and the interval is not, so the end that faces zero is worked out from p.
        z = _z(p_value)
        near = mean - math.copysign(abs(mean) * _z(alpha) / z if z else math.inf, mean)
        low, high = (low, near) if mean < 0 else (near, high)
    return Estimate((max(-1.0, low), min(1.0, high)), p_value)


def margin(values: Sequence[float], alpha: float = ALPHA) -> float:
    """Half an interval for a mean: the shifts that a sign-swapping test accepts, by its normal form."""
    spare = len(values) - _z(alpha) ** 2
    return _z(alpha) * math.sqrt(pvariance(values) / spare) if spare > 0 else math.inf


def _z(alpha: float) -> float:
    return -NormalDist().inv_cdf(alpha / 2)


def _p_value(pairs: Sequence[Pair], mean: float) -> float:
    """Two-sided, from swapping the two agents' results task by task."""
    if not mean:
        return 1.0
    if mean > 0:
        pairs = [Pair(b, a) for a, b in pairs]
    steps = [round(pair.change * _STEPS) for pair in pairs]
    swapped = (_Outcomes(-size, [0.5, *[0.0] * (2 * size - 1), 0.5]) for size in map(abs, steps) if size)
    # What does not show on these tasks says nothing of others. Swapping alone would also cry wolf at one
    # run against five, which do not look alike even for the same agent.
    return min(1.0, 2 * max(_chance_of_at_most(sum(steps), swapped), p_of_drop(pairs)))


@lru_cache(maxsize=1024)
def _dealt(a: int, b: int, passes: int) -> _Outcomes:
    """How many of a task's passes fall to the b runs rather than the a runs: the hypergeometric law."""
    every_way = _log_comb(a + b, passes)
    chances = {
        to_b: math.exp(_log_comb(b, to_b) + _log_comb(a, passes - to_b) - every_way)
        for to_b in range(max(0, passes - a), min(b, passes) + 1)
    }
    likely = [to_b for to_b, chance in chances.items() if chance > _NEGLIGIBLE]
    total = math.fsum(chances.values())
    return _Outcomes(likely[0], [chances[to_b] / total for to_b in likely])


def _log_comb(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _chance_of_at_most(limit: int, tasks: Iterable[_Outcomes]) -> float:
    """That the sum of independent outcomes is `limit` or less. Never quite 0."""
    import numpy

    totals = numpy.ones(1)
    for lowest, chances in tasks:
        limit -= lowest
        if len(chances) > 1:
            totals = numpy.convolve(totals, chances)
    return max(round(float(totals[: max(0, limit + 1)].sum()), _DIGITS), 10.0**-_DIGITS)


def _interval(changes: Sequence[float], mean: float, alpha: float) -> tuple[float, float]:
    reach = margin(changes, alpha)
    # Tasks that all agree do not prove that every task would: Wilson's bound on the share that might not.
    unseen = _z(alpha) ** 2 / (len(changes) + _z(alpha) ** 2)
    return mean - max(reach, unseen * (1 + mean)), mean + max(reach, unseen * (1 - mean))
