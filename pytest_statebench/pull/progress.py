"""How far a conversation has come towards a pass, as a small number."""

from pytest_statebench.episodes.episode import Episode
from pytest_statebench.judges.standing import SILENCE
from pytest_statebench.protocols.base import EvalProtocol

BOUND = 0.25
"""Under a half, so that the worst pass earns more than the best fail."""
_GRAIN = 2**-16
"""Floats add and subtract multiples of this exactly, so that a gain and its undoing cancel."""


class Progress:
    """0 at the start, `BOUND` with everything put right, and below 0 with more wrong than at the start.

    It depends on where an episode stands, and not on how many steps that took.
    """

    def __init__(self, protocol: EvalProtocol, start: Episode) -> None:
        self._domain = protocol.domain
        # A model judge would be paid at every step, and might not say the same twice.
        self._judge = protocol.judge() if protocol.name == "offline" else None
        self._at_start = self._faults(start)

    def of(self, episode: Episode) -> float:
        pairs = zip(self._at_start, self._faults(episode), strict=True)
        shares = [(before - now) / max(before, now, 1) for before, now in pairs]
        return round(BOUND * sum(shares) / len(shares) / _GRAIN) * _GRAIN

    def _faults(self, episode: Episode) -> list[int]:
        """How many things are wrong in the database and, where rules can tell, in the agent's conduct."""
        task, diff = episode.task, episode.env.diff()
        counts = [len(self._domain.check_state(task, diff).problems)]
        if self._judge and task.task_requirements:
            findings = self._judge.check_requirements(
                task, episode.log.transcript(with_unfinished=True), diff
            )
            # Every episode starts in silence, and a first word is no progress.
            counts.append(sum(not finding.passed and finding.id != SILENCE for finding in findings))
        return counts
