"""Holding an episode's saved findings against the user's checks."""

from collections.abc import Iterator, Sequence

from pytest_statebench.audit.differences import differences
from pytest_statebench.checks.finding import digests, find_checks
from pytest_statebench.checks.running import with_checks
from pytest_statebench.data.domain import Domain
from pytest_statebench.errors import BenchError, some
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Result
from pytest_statebench.settings import DEFAULT_TIMEOUT


class Rechecker:
    """Runs again those of a run's checks that the world has or the user names. Results never name one."""

    def __init__(self, domain: Domain, provenance: Provenance | None, named: Sequence[object]) -> None:
        self._domain, self._recorded = domain, provenance.setup.checks if provenance else {}
        at_hand = find_checks([*domain.world.checks, *named])
        same = {name for name, digest in digests(at_hand).items() if self._recorded.get(name) == digest}
        self._checks = {name: check for name, check in at_hand.items() if name in same}
        if others := [
            name for name in list(at_hand)[len(find_checks(domain.world.checks)) :] if name not in same
        ]:
            raise BenchError(
                f"the results were not scored by {some(others)} as the code now stands; to apply a check, use "
                "`statebench score`"
            )

    @property
    def unchecked(self) -> list[str]:
        absent = [name for name in self._recorded if name not in self._checks]
        return [f"the findings of the run's own checks ({some(absent)}); see --checks"] * bool(absent)

    def check(self, result: Result) -> Iterator[str]:
        if not (result.finished and result.scored):
            return
        if result.provenance:
            yield from differences(sorted(result.own_checks), sorted(self._recorded), "own_checks")
        again = with_checks(result, self._domain.task(result.task_id), self._checks, DEFAULT_TIMEOUT)
        if again.fault and again.fault != result.fault:
            yield again.fault.message
            return
        # A reason's wording depends on whether pytest rewrote the assertion.
        saved, found = (
            {name: one.model_dump(exclude={"reason"}) for name, one in side.own_checks.items()}
            for side in (result, again)
        )
        yield from differences(saved, found, "own_checks")
