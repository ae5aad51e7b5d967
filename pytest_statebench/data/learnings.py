"""Where `statebench learn` keeps an artifact, and what it notes about it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from pytest_statebench.data.domain import Domain
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest, digest_json, read_bytes

ROOT = Path("outputs", "learnings")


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
