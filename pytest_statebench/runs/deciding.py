"""`stop-when-decided`: which benchmarks need no more episodes, because none could change the exit status."""

from collections import Counter
from collections.abc import Collection, Mapping

from pytest_statebench.results.certainty import Standing
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.settings import Settings


class Count:
    """One benchmark's verdicts. An episode is left until it has ended, so those in flight may go either way."""

    def __init__(self, slots: Collection[Slot], saved: Mapping[Slot, Row]) -> None:
        """`saved` is what the folder holds. Whatever of it has no score is done again, if it is in `slots`."""
        self._planned = len({*slots, *saved})
        self._left = {slot: saved.get(slot) for slot in slots if not (slot in saved and saved[slot].scored)}
        self._ended: Counter[str | None] = Counter()
        self._on_disk: Counter[str] = Counter()
        for slot, row in saved.items():
            self._on_disk.update(_troubles(row))
            self._ended[row.verdict] += slot not in self._left

    def add(self, row: Row) -> None:
        if row.slot in self._left:
            self._on_disk.subtract(_troubles(self._left.pop(row.slot)))
            self._on_disk.update(_troubles(row))
            self._ended[row.verdict] += 1

    @property
    def standing(self) -> Standing:
        return Standing(self._ended["pass"], self._ended["fail"], len(self._left))

    def is_in_doubt(self, max_void: float) -> bool:
        """To stop now would be inconclusive, which playing an earlier run's voids again may yet mend."""
        too_many = self._on_disk["void"] / self._planned > max_void
        return too_many or bool(self._ended[None] or self._on_disk["not recorded"])


def _troubles(row: Row | None) -> list[str]:
    return ["void"] * (row.verdict == "void") + ["not recorded"] * row.not_recorded if row else []


def decided(counts: Mapping[str, Count], settings: Settings) -> set[str]:
    """One miss decides the whole command. A gate that is met decides its own benchmark, unless a baseline waits."""
    assert settings.min_pass_rate is not None
    reached = {
        name: count.standing.reaches(settings.min_pass_rate)
        for name, count in counts.items()
        if not count.is_in_doubt(settings.max_void)
    }
    if False in reached.values() and len(reached) == len(counts):
        return set(counts)
    return {name for name, met in reached.items() if met and not settings.baseline}
