"""Running an agent's `build_learnings` on the train split, and shelving what it writes."""

import inspect
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel, Field

from pytest_statebench.data.domain import Domain
from pytest_statebench.data.learnings import Manifest, Shelf, artifact_digest, data_digest
from pytest_statebench.episodes.faults import describe
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest_json, read_model, write_json
from pytest_statebench.records.transcript import Json, Transcript

Builder = Callable[[Path, Path], object]


class _TrainTrajectory(BaseModel):
    """Other keys are dropped: in a results file they hold the answers."""

    conversation: Transcript = Field(min_length=1)


def train_trajectories(domain: Domain, folder: Path | None = None) -> dict[str, Json]:
    """By task id: those of the train split that `folder`, or else the domain's data, has."""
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
            f"{place} has no trajectory of a {domain.name} train task; check --data, or give --trajectories "
            "a folder written by `statebench export-train`"
        )
    return found


def learn(agent_class: type, domain: Domain, data: Path | None, folder: Path | None) -> Manifest:
    """`data` and `folder` are as the user named them. A failure leaves the shelf as it was."""
    build, shelf = _builder(agent_class), Shelf.of(agent_class, domain)
    trajectories = train_trajectories(domain, folder)
    try:
        shelf.folder.parent.mkdir(parents=True, exist_ok=True)
        # Beside the shelf, so that a rename can put the finished work in its place.
        with TemporaryDirectory(prefix=".draft-", dir=shelf.folder.parent) as scratch:
            given, draft = Path(scratch, "train", domain.name), Shelf(Path(scratch, "shelf"))
            for task_id, trajectory in trajectories.items():
                write_json(given / f"{task_id}.json", trajectory)
            draft.folder.mkdir()
            _call(build, agent_class.__name__, given.absolute(), draft.artifact.absolute())
            manifest = Manifest(
                data=data and data.as_posix(),
                data_digest=data_digest(domain),
                trajectories=folder and folder.as_posix(),
                trajectory_count=len(trajectories),
                trajectories_digest=digest_json(trajectories),
                learnings_digest=artifact_digest(draft.artifact),
                learned_at=datetime.now(UTC).isoformat(timespec="seconds"),
            )
            write_json(draft.manifest, manifest.model_dump())
            _retire(shelf)
            draft.folder.rename(shelf.folder)
    except OSError as error:
        raise BenchError(f"cannot write the learnings to {shelf.folder}: {error.strerror}") from None
    return manifest


def _builder(agent_class: type) -> Builder:
    try:
        build: Builder = agent_class.build_learnings  # type: ignore[attr-defined]
        inspect.signature(build).bind(None, None)
    except (AttributeError, TypeError):
        raise BenchError(
            f"{agent_class.__name__} cannot learn: give it a static method "
            "build_learnings(train_trajectories_dir, output_path)"
        ) from None
    return build


def _call(build: Builder, agent: str, trajectories: Path, output: Path) -> None:
    try:
        build(trajectories, output)
    except (Exception, SystemExit) as error:
        fault = describe("agent", error)
        raise BenchError(
            f"{agent}.build_learnings failed, and nothing was saved:\n{fault.traceback or fault.message}"
        ) from error
    if not (any(output.iterdir()) if output.is_dir() else output.is_file()):
        raise BenchError(
            f"{agent}.build_learnings wrote nothing at its output_path; "
            "it must make a file or a folder of exactly that name"
        )


def _retire(shelf: Shelf) -> None:
    """Earlier learnings may have been paid for, and results may name their digest."""
    if shelf.folder.exists():
        history = shelf.folder.parent / ".history"
        history.mkdir(exist_ok=True)
        shelf.folder.rename(history / f"{shelf.folder.name}-{datetime.now(UTC):%Y-%m-%dT%H-%M-%S.%fZ}")
