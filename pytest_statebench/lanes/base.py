"""What a run needs of a benchmark."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_statebench.episodes.episode import Episode
from pytest_statebench.errors import unknown
from pytest_statebench.judges import Judge
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Result
from pytest_statebench.records.task import Task
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.settings import Settings
from pytest_statebench.simulators import Simulator


@dataclass(frozen=True)
class Given:
    """The parts of an episode that a front supplies, as pytest does from fixtures. The benchmark makes the rest."""

    folder: Path | None = None
    task: Task | None = None
    simulator: Simulator | None = None
    judge: Judge | None = None
    episode: Episode | None = None
    """With its agent already admitted."""


class Benchmark(ABC):
    """It is checked when it is made, before any model is called. Any thread may then call any method."""

    settings: Settings
    provenance: Provenance
    split_ids: Sequence[str]
    """Every task of the split, asked for or not."""
    fell_to_offline = False
    """Nobody chose a protocol, and no variable sets up a customer and judges."""
    claims_live = False
    """The user says that a live service takes part. An episode in which none does is marked."""
    agent_metered: bool | None = None
    """Whether the agent is known to use the built-in client. None when no agent plays."""

    @property
    def name(self) -> str:
        return self.provenance.setup.domain

    @property
    def task_ids(self) -> list[str]:
        return [task_id for task_id in self.settings.tasks or self.split_ids if task_id in self.split_ids]

    def slots(self) -> list[Slot]:
        return [Slot(task_id, run) for run in self.settings.runs for task_id in self.task_ids]

    def prepare(self, slots: Sequence[Slot], rows: Mapping[Slot, Row], folder: Path | None) -> None:  # noqa: B027
        """Raise BenchError if a run cannot be made of `slots`, in that order, on top of the saved `rows`."""

    def task_digest(self, task_id: str) -> str | None:
        """None when only the lock vouches for a task, so that any edit calls for a new baseline."""
        return None

    @abstractmethod
    def blank(self, slot: Slot) -> Result:
        """The record of an episode in which nothing has happened."""

    @abstractmethod
    def play(self, slot: Slot, given: Given) -> Result:
        """One attempt, with no judge asked."""

    @abstractmethod
    def score(self, result: Result, given: Given) -> Result:
        """`result` with the verdicts that it lacks."""

    def play_and_score(self, task_id: str, run: int = 1) -> Result:
        """One episode outside any run, so nothing is saved or priced."""
        return self.score(self.play(Slot(task_id, run), Given()), Given())


def check_tasks_known(settings: Settings, split_ids: Iterable[Sequence[str]]) -> None:
    known = [task_id for ids in split_ids for task_id in ids]
    for task_id in settings.tasks:
        if task_id not in known:
            raise unknown(f"{settings.split} task" if settings.split else "task", task_id, known)
