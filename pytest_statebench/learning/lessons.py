"""Choosing the train trajectories that an agent learns from."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from pytest_statebench.data.domain import Domain
from pytest_statebench.data.learnings import unlike
from pytest_statebench.data.sampling import shuffled
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_model
from pytest_statebench.records.transcript import Json, Transcript


class _TrainTrajectory(BaseModel):
    """Other keys are dropped: in a results file they hold the answers."""

    conversation: Transcript = Field(min_length=1)


@dataclass(frozen=True)
class Lessons:
    domain: Domain
    trajectories: dict[str, Json]
    """By task id."""
    data: Path | None = None
    folder: Path | None = None
    """This and `data` are as the user named them."""

    @classmethod
    def read(cls, domain: Domain, data: Path | None = None, folder: Path | None = None) -> "Lessons":
        """Those of the train split that `folder`, or else the domain's data, has."""
        places = [domain.folder.train_trajectories]
        if folder:
            places = [folder / "train_task_trajectories" / domain.name, folder / domain.name, folder]
        place = next((place for place in places if place.is_dir()), places[-1])
        files = {task_id: place / f"{task_id}.json" for task_id in domain.task_ids("train")}
        found = {
            name: read_model(file, _TrainTrajectory).model_dump()
            for name, file in files.items()
            if file.is_file()
        }
        if not found:
            raise BenchError(
                f"{place} has no trajectory of a {domain.name} train task; check --data, or give "
                "--trajectories a folder written by `statebench export-train`"
            )
        return cls(domain, found, data, folder)

    def without(self, task_ids: Collection[str]) -> "Lessons":
        if not (kept := unlike(self.domain, self.trajectories, task_ids)):
            raise BenchError(
                f"every {self.domain.name} trajectory is of a task that is held out, so there is nothing to "
                "learn from"
            )
        return self._only(kept)

    def sample(self, size: int, seed: int) -> "Lessons":
        """Under one seed, each size holds all the smaller ones."""
        if size > len(self.trajectories):
            raise BenchError(
                f"the size {size} is more than the {len(self.trajectories)} trajectories that "
                f"{self.domain.name} has to learn from"
            )
        return self._only(shuffled(self.trajectories, f"size {seed}")[:size])

    def _only(self, task_ids: Collection[str]) -> "Lessons":
        kept = {name: one for name, one in self.trajectories.items() if name in task_ids}
        return Lessons(self.domain, kept, self.data, self.folder)
