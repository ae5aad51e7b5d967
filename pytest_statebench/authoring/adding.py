"""`statebench add-task`: reading a trajectory, proving the task that it gives, and adding that to a folder."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from pytest_statebench.authoring.recorded import Recording
from pytest_statebench.authoring.trajectories import write_trajectory
from pytest_statebench.data.domain import Domain, load_domain
from pytest_statebench.data.folder import BUNDLED_PREFIX, DataFolder
from pytest_statebench.data.lock import check_lock, write_lock
from pytest_statebench.data.schema import SCHEMA_FROM_A_TASK, write_schema
from pytest_statebench.domains import find_world
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_json, validate, write_json
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.lanes.saved import Saved
from pytest_statebench.records.result import Result
from pytest_statebench.records.task import Text, check_clock
from pytest_statebench.records.transcript import Json, calls_in
from pytest_statebench.results.reading import domain_name
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.results.summary import explain
from pytest_statebench.settings import Settings


class _Setting(BaseModel):
    database: Json
    now: Annotated[str, AfterValidator(check_clock)]


class _Played(Saved):
    """What a task is made of. A `Result` can do without it."""

    user_id: Text
    setting: _Setting | None = None
    """Only a play with no task file has one."""


def read_recording(path: Path, domain: str | None, played_on: Path | None) -> tuple[str, Recording]:
    """The name by which its domain is loaded, and the conversation. `played_on` is the folder of its task."""
    document = read_json(path)
    result = validate(Result, document, source=path)
    if result.task_completion_pass != 1:
        state = {"fail": "failed", "void": "is void"}.get(result.verdict or "", "has not passed")
        raise BenchError(f"the episode in {path} {state}; a task is made from a conversation that went right")
    if not (isinstance(document.get("setting"), dict) and "database" in document["setting"]):
        document.pop("setting", None)  # An agent's own metadata.
    played, recorded = validate(_Played, document, source=path), result.provenance
    roles = [item.role for item in played.conversation]
    if len(roles) < 2 or any(role != ("user", "assistant")[n % 2] for n, role in enumerate(roles)):
        raise BenchError(f"{path}: conversation: must be the customer and the agent in turn")

    name = domain_name(ResultsFolder(path.resolve().parent.parent), recorded, domain)
    world, task = find_world(name), None
    if recorded and recorded.setup.domain != world.name:
        raise BenchError(f"{path} is an episode of {recorded.setup.domain}, not {world.name}; check --domain")
    if played.setting:
        database, now = played.setting.database, played.setting.now
    else:
        try:
            source = load_domain(name, played_on or (recorded.data if recorded else None))
            task = source.task(result.task_id)
            if result.task_digest not in (None, source.task_digest(task.task_id)):
                raise BenchError(f"{task.task_id} in {source.folder.root} has been edited since")
        except BenchError as error:
            raise BenchError(
                f"cannot find what {path} started from: {error}. Name the data that it was played on with --from"
            ) from None
        database, now = source.database(task), task.now
    validate(world.database, {**database, "now": now}, source=f"{path}: the database")
    conversation = [item.model_dump() for item in played.conversation]
    return name, Recording(world, database, now, played.user_id, conversation, result.state_diff, task)


def add_task(
    name: str, recording: Recording, task: Json, root: Path, task_id: str | None, split: str
) -> Path:
    """Nothing in `root` changes unless `reference` passes the task and `noop` fails it. Returns its file."""
    if (root / "state_bench").exists() or str(root).startswith(BUNDLED_PREFIX):
        raise BenchError(f"{root} is STATE-Bench's data or ours; name a folder of your own with --data")
    target = Domain(recording.world, DataFolder(root.resolve(), recording.world.name))
    if taken := target.task_ids("all"):
        check_lock(target)  # Locking again must not wave other edits through.
    task_id = task_id or _next_id(taken, recording)
    if not re.fullmatch(r"\w[\w.-]{0,99}", task_id):
        raise BenchError(
            f"the id {task_id!r} must be at most 100 letters, digits, dots, dashes and underscores"
        )
    # Ids that differ only by case would share a file on macOS and Windows.
    files = (*target.folder.tasks.glob("*.json"), *target.folder.databases.glob("*.json"))
    if used := next((file for file in files if file.stem.casefold() == task_id.casefold()), None):
        raise BenchError(f"{used} exists; give the task another --id")

    with TemporaryDirectory() as scratch:
        draft = _write(DataFolder(Path(scratch), target.name), recording, task, task_id, split)
        solved = _prove(name, draft, recording, task_id)
        digest = draft.task_digest(task_id)
    if twin := next((other for other in taken if target.task_digest(other) == digest), None):
        raise BenchError(f"{root} has this very task already, as {twin}")
    target = _write(target.folder, recording, task, task_id, split)
    write_schema(target.folder.root)
    if split == "train":
        write_trajectory(target.folder.train_trajectories, target, solved)
    return DataFolder(root, target.name).tasks / f"{task_id}.json"


def _next_id(taken: list[str], recording: Recording) -> str:
    numbers = (int(digits[0]) for task_id in taken if (digits := re.match("[0-9]+", task_id)))
    tools = {tool.name for tool in recording.world.tools}
    called = [call["name"] for call in calls_in(recording.conversation) if call["name"] in tools]
    return f"{max(numbers, default=0) + 1:03d}-{called[-1] if called else 'conversation'}"


def _write(folder: DataFolder, recording: Recording, task: Json, task_id: str, split: str) -> Domain:
    database = folder.databases / f"{task_id}.json"
    head = {
        "$schema": SCHEMA_FROM_A_TASK,
        "task_id": task_id,
        "task_env_path": database.relative_to(folder.root).as_posix(),
    }
    splits = read_json(folder.splits) if folder.splits.exists() else {"splits": {"train": [], "test": []}}
    splits["splits"].setdefault(split, []).append(task_id)
    write_json(database, recording.database)
    write_json(folder.tasks / database.name, head | task)
    write_json(folder.splits, splits)
    domain = Domain(recording.world, folder)
    write_lock(domain)
    return domain


def _prove(name: str, draft: Domain, recording: Recording, task_id: str) -> Result:
    """Returns the reference's episode."""

    def play(agent: str) -> Result:
        settings = Settings(protocol="offline", agent=agent, data=draft.folder.root, split="all")
        benchmark = AgentConversations.assemble(settings, name)
        try:
            benchmark.validate()
        except BenchError as error:
            raise BenchError(str(error).replace(f"{draft.folder.home}/", "the new ")) from None
        return benchmark.play_and_score(task_id)

    solved = play("reference")
    if solved.verdict != "pass":
        raise BenchError(f"played again, the conversation fails its own task: {explain(solved)}")
    if sum(item["role"] == "assistant" for item in solved.conversation) < len(recording.turns):
        raise BenchError(f"the conversation is too long: a script ends by turn {draft.max_turns - 1}")
    if play("noop").verdict != "fail":
        tools = [
            step["name"] for turn in draft.task(task_id).extra["solution"] for step in turn.get("calls", ())
        ]
        raise BenchError(
            "an agent that does nothing would pass this task, as the database ends as it began. Add a check: "
            f"--tells PHRASE, with words from the answer ({recording.turns[-1]['content']!r:.200})"
            + (f", or --calls {tools[-1]}" if tools else "")
        )
    return solved
