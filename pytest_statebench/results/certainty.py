"""What is certain of a pass rate while some episodes have no verdict yet."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from pytest_statebench.results.aggregate import Aggregate
from pytest_statebench.results.rows import Row


class Standing(NamedTuple):
    """Voids have no part in a pass rate, so one among the episodes `left` only ever keeps it within these bounds."""

    passed: int
    failed: int
    left: int

    @classmethod
    def of(cls, total: Aggregate, planned: int) -> Self:
        return cls(total.passed, total.scored - total.passed, planned - total.scored - total.void)

    def reaches(self, rate: float) -> bool | None:
        """None while it depends on the episodes that are left."""
        if not self.passed + self.failed:
            return None
        if self.passed / sum(self) >= rate:
            return True
        return False if (self.passed + self.left) / sum(self) < rate else None

    def against(self, rate: float) -> str:
        return {
            True: f"the pass rate is certain to reach {rate:g}, as at least {self.passed} of {sum(self)} pass",
            False: f"the pass rate is certain to miss {rate:g}, as at most {self.passed + self.left} of "
            f"{sum(self)} can pass",
            None: f"the run ended before this pass rate was certain to reach or miss {rate:g}",
        }[self.reaches(rate)]


def why_partial(rows: Sequence[Row], total: Aggregate, planned: int) -> str | None:
    """For results that `stop-when-decided` left unfinished. It goes by the trajectories, so no recount loses it."""
    rates = [rate for row in rows if row.provenance and (rate := row.provenance.stops_at_rate) is not None]
    standing = Standing.of(total, planned)
    if not (rates and standing.left):
        return None
    return f"stop-when-decided left out {standing.left} of {planned} episodes: {standing.against(rates[-1])}"
