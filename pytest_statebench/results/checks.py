"""What the user's checks found over a run. As everywhere, only scored episodes count."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from pydantic import BaseModel

from pytest_statebench.records.result import Checked
from pytest_statebench.results.rows import Row


class CheckTally(BaseModel):
    """In episodes."""

    ran: int
    failed: int
    scored: int
    """Those for which it returned a number."""


def tally_checks(rows: Iterable[Row]) -> dict[str, CheckTally]:
    return {
        name: CheckTally(
            ran=len(found), failed=sum(not one.passed for one in found), scored=len(_scores(found))
        )
        for name, found in _by_name(rows).items()
    }


def mean_scores(rows: Iterable[Row]) -> dict[str, float]:
    return {name: fmean(scores) for name, found in _by_name(rows).items() if (scores := _scores(found))}


def _by_name(rows: Iterable[Row]) -> dict[str, list[Checked]]:
    found = defaultdict(list)
    for row in rows:
        for name, one in row.checks.items() if row.scored else ():
            found[name].append(one)
    return dict(sorted(found.items()))


def _scores(found: Iterable[Checked]) -> list[float]:
    return [one.score for one in found if one.score is not None]
