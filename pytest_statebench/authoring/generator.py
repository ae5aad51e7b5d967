"""Writing a domain's tasks, splits, prompts, lock and train trajectories from a seed."""

import json
import math
import shutil
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from pydantic import BaseModel, ValidationError

from pytest_statebench.authoring.requests import deal_medleys
from pytest_statebench.authoring.scenario import Scenario, scenarios_of
from pytest_statebench.authoring.story import Story
from pytest_statebench.authoring.tasks import flaws, task_document
from pytest_statebench.authoring.trajectories import write_trajectory
from pytest_statebench.data.domain import load_domain
from pytest_statebench.data.folder import BUNDLED_PREFIX, DataFolder
from pytest_statebench.data.lock import write_lock
from pytest_statebench.errors import BenchError
from pytest_statebench.files import (
    digest,
    digest_json,
    explain,
    read_bytes,
    read_model,
    write_json,
    write_text,
)
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.records.transcript import Json
from pytest_statebench.settings import Settings

TRAIN_TASKS = 100
TEST_TASKS = 50
UNSEEN_TASKS = 15
"""Of the test tasks: those from the tenth of the scenarios that is kept out of the train split."""

STAMP = "generated.json"


class Stamp(BaseModel):
    """Marks a domain's files as the generator's own, and so as safe to replace."""

    seed: int
    fingerprint: str


@dataclass(frozen=True)
class Draw:
    """One task to be."""

    task_id: str
    split: str
    scenario: Scenario
    variant: Json
    seed: str

    def story(self, domain: str) -> Story:
        return self.scenario.tell(domain, self.variant, self.seed)

    def written(self, domain: str) -> tuple[Story, Json]:
        """The story and its task file. Whatever the scenario raises is told with its place."""
        try:
            story = self.story(domain)
            return story, task_document(self.task_id, self.scenario, story)
        except Exception as error:
            file = self.scenario.write.__code__.co_filename
            lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file]
            place = f"{file}:{lines[-1]}: " if lines else ""
            raise BenchError(f"{self}: {place}{_cause(error)}") from error

    def __str__(self) -> str:
        variant = f", variant {self.variant}" if self.variant else ""
        return f"{self.task_id} (scenario {self.scenario.name}{variant})"


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return f"{error.title}: {explain(error)}"
    return str(error) if isinstance(error, BenchError) else f"{type(error).__name__}: {error}"


def plan(domain: str, seed: int, *, hard: bool = False) -> list[Draw]:
    source = f"{seed}/{domain}{'/hard' * hard}"
    random = Random(source)
    if hard:
        dealt = list(islice(deal_medleys(domain, random), TRAIN_TASKS + TEST_TASKS))
    else:
        dealt = _deal_scenarios(domain, random)
    numbers = random.sample(range(1, len(dealt) + 1), len(dealt))
    draws = [
        # Numbers are padded so that no id is part of another, and `-k ID` selects one task.
        Draw(
            task_id=f"{number:03d}-{scenario.topic}",
            split="train" if position < TRAIN_TASKS else "test",
            scenario=scenario,
            variant=variant,
            seed=f"{source}/{number}",
        )
        for position, (number, (scenario, variant)) in enumerate(zip(numbers, dealt, strict=True))
    ]
    return sorted(draws, key=lambda draw: draw.task_id)


def _deal_scenarios(domain: str, random: Random) -> list[tuple[Scenario, Json]]:
    scenarios = scenarios_of(domain)
    random.shuffle(scenarios)
    held_out = math.ceil(len(scenarios) / 10)
    return [
        *_deal(scenarios[held_out:], TRAIN_TASKS + TEST_TASKS - UNSEEN_TASKS, random),
        *_deal(scenarios[:held_out], UNSEEN_TASKS, random),
    ]


def _deal(scenarios: list[Scenario], total: int, random: Random) -> Iterator[tuple[Scenario, Json]]:
    """Scenarios take turns, and each goes through all its variants before it repeats one."""
    variants = [random.sample(scenario.variants, len(scenario.variants)) for scenario in scenarios]
    for position in range(total):
        lap, index = divmod(position, len(scenarios))
        yield scenarios[index], variants[index][lap % len(variants[index])]


def check_output(root: Path) -> None:
    if (root / "state_bench").exists():
        raise BenchError(f"{root} holds STATE-Bench's data; name another output folder")
    if str(root).startswith(BUNDLED_PREFIX):
        raise BenchError(f"{root} would be read as the name of a bundled set; name another output folder")


def generate(domains: Sequence[str], seed: int, root: Path, *, hard: bool = False) -> None:
    """Nothing in `root` changes unless every task passes, and then only the files of `domains` do."""
    check_output(root)
    for domain in domains:
        _check_replaceable(DataFolder(root, domain))
    plans = {domain: plan(domain, seed, hard=hard) for domain in domains}
    try:
        root.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=root) as scratch:
            drafts = [DataFolder(Path(scratch), domain) for domain in domains]
            for draft in drafts:
                write_set(draft, plans[draft.domain], compact=hard)
                write_json(draft.home / STAMP, Stamp(seed=seed, fingerprint=_fingerprint(draft)).model_dump())
            for part in (part for draft in drafts for part in _parts(draft)):
                target = root / part.relative_to(scratch)
                if target.exists():
                    shutil.rmtree(target)
                target.parent.mkdir(exist_ok=True)
                part.rename(target)
    except OSError as error:
        raise BenchError(f"cannot write the tasks to {root}: {error.strerror or error}") from None


def write_set(folder: DataFolder, draws: Sequence[Draw], *, compact: bool = False) -> None:
    """Write and lock the tasks, then have the reference play each as any agent would.

    `compact` writes the databases and the trajectories, which are most of a set, with a line for each row.
    """
    write = _write_rows if compact else write_json
    stories = [_write_task(folder, draw) for draw in draws]
    for draw, story in zip(draws, stories, strict=True):
        write(folder.databases / f"{draw.task_id}.json", story.database())
    splits = {split: [draw.task_id for draw in draws if draw.split == split] for split in ("train", "test")}
    write_json(folder.splits, {"splits": splits})
    write_lock(load_domain(folder.domain, folder.root))

    settings = Settings(protocol="offline", agent="reference", data=folder.root)
    benchmark = AgentConversations.assemble(settings, folder.domain)
    failures = {}
    for draw, story in zip(draws, stories, strict=True):
        result = benchmark.play_and_score(draw.task_id)
        if found := list(flaws(story, result)):
            failures[draw.scenario.name] = f"the reference fails {draw}: {'; '.join(found)}"
        elif draw.split == "train":
            write_trajectory(folder.train_trajectories, benchmark.domain, result, write)
    if failures:
        raise BenchError("\n".join(failures.values()))


def _write_task(folder: DataFolder, draw: Draw) -> Story:
    story, task = draw.written(folder.domain)
    write_json(folder.tasks / f"{draw.task_id}.json", task)
    return story


def _write_rows(path: Path, tables: Json) -> None:
    def table(name: str) -> str:
        rows = (json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in tables[name])
        return f"{json.dumps(name)}:[\n" + ",\n".join(rows) + "\n]"

    write_text(path, "{" + ",\n".join(map(table, tables)) + "}\n")


def _parts(folder: DataFolder) -> tuple[Path, Path]:
    return folder.home, folder.train_trajectories


def _fingerprint(folder: DataFolder) -> str:
    paths = (path for part in _parts(folder) for path in part.rglob("*") if path != folder.home / STAMP)
    return digest_json(
        {
            path.relative_to(folder.root).as_posix(): digest(read_bytes(path))
            for path in paths
            if path.is_file()
        }
    )


def _check_replaceable(folder: DataFolder) -> None:
    existing = [part for part in _parts(folder) if part.exists()]
    stamp = folder.home / STAMP
    if existing and not (stamp.is_file() and read_model(stamp, Stamp).fingerprint == _fingerprint(folder)):
        raise BenchError(
            f"will not replace {' and '.join(map(str, existing))}: the files there are not as "
            "`statebench generate` wrote them. Name another output folder, or move them away"
        )
