"""Where `statebench learn` keeps an artifact, and what it notes about it."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from pytest_statebench.data.domain import Domain
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest, digest_json, read_bytes, read_model
from pytest_statebench.records.learned import LearningCost

ROOT = Path("outputs", "learnings")


class SeenTask(BaseModel):
    """A task that was learned from, in a form that can be recognised in any data."""

    digest: str
    """Of the task and its database, which finds it under another id or in another split."""
    opening: str
    """Of its customer and first message. With the id, that finds it after an edit."""

    @classmethod
    def of(cls, domain: Domain, task_id: str) -> Self:
        task = domain.task(task_id)
        opening = digest_json([task.user_id, task.opening_message])[:16]
        return cls(digest=domain.task_digest(task_id), opening=opening)


class Manifest(BaseModel):
    format_version: Literal[1] = 1
    data: str | None
    """The data folder as the user named it. Null for the domain's own."""
    data_digest: str
    trajectories: str | None
    """The folder that the user named in place of the data's own train trajectories."""
    trajectory_count: int
    trajectories_digest: str
    """Of what `build_learnings` was given."""
    learnings_digest: str
    """Of what it wrote."""
    learned_at: str
    learner_digest: str | None = None
    """Of the agent's code and the model that it learned with. This and the next are null when not recorded."""
    cost: LearningCost | None = None
    seen: dict[str, SeenTask] | None = None
    """By task id. Null stands for the whole train split."""

    def saw(self, domain: Domain, task_id: str) -> bool:
        if self.seen is None:
            return in_train(domain, task_id)
        task, namesake = SeenTask.of(domain, task_id), self.seen.get(task_id)
        if namesake and namesake.opening == task.opening:
            return True
        if not any(one.digest == task.digest for one in self.seen.values()):
            return False
        # STATE-Bench's own test split repeats a few train tasks, and its leaderboard counts them.
        as_released = domain.folder.upstream and self.data_digest == data_digest(domain)
        return not as_released or in_train(domain, task_id)


@dataclass(frozen=True)
class Shelf:
    """The folder that holds one agent's learnings for one domain."""

    folder: Path

    @classmethod
    def of(cls, agent_class: type, domain: Domain) -> Self:
        return cls(ROOT / domain.name / agent_class.__name__)

    @property
    def artifact(self) -> Path:
        """A file or a folder, as the agent pleases."""
        return self.folder / "learnings"

    @property
    def manifest(self) -> Path:
        return self.folder / "learned.json"


def in_train(domain: Domain, task_id: str) -> bool:
    return domain.folder.splits.exists() and task_id in domain.task_ids("train")


def unlike(domain: Domain, task_ids: Iterable[str], held_out: Iterable[str]) -> list[str]:
    """The tasks that are neither held out nor a copy of one that is."""
    held = set(map(domain.task_digest, held_out))
    return [task_id for task_id in task_ids if domain.task_digest(task_id) not in held]


def manifests_of(artifact: Path, content: str) -> list[Manifest]:
    """Those of the shelf that an artifact is on, and unless one has its digest, those of its originals."""
    found = _readable(Shelf(folder).manifest for folder in artifact.resolve().parents)
    if any(manifest.learnings_digest == content for manifest in found):
        return found
    shelved = _readable(sorted([*ROOT.glob("*/*/learned.json"), *ROOT.glob("*/.history/*/learned.json")]))
    return found + [manifest for manifest in shelved if manifest.learnings_digest == content]


def _readable(files: Iterable[Path]) -> list[Manifest]:
    manifests = []
    for file in files:
        with suppress(BenchError):
            manifests.append(read_model(file, Manifest))
    return manifests


def artifact_digest(path: Path) -> str:
    """A file's sha256. For a folder, a digest of those of its files, hidden ones aside."""
    try:
        if not path.is_dir():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        files = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
    except OSError as error:
        raise BenchError(f"cannot read the learnings {path}: {error.strerror}") from None
    return digest_json({name: artifact_digest(files[name]) for name in files if "/." not in f"/{name}"})


def data_digest(domain: Domain) -> str:
    """Of the train split's tasks and trajectories. It goes by content, so the folder may move."""
    folders = (domain.folder.tasks, domain.folder.train_trajectories)
    files = (folder / f"{task_id}.json" for task_id in sorted(domain.task_ids("train")) for folder in folders)
    return digest_json([digest(read_bytes(file)) for file in files if file.is_file()])
