"""Writing a user's draws to an empty folder, and proving each task there."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_statebench.authoring.generator import Draw
from pytest_statebench.authoring.story import Story
from pytest_statebench.authoring.tasks import flaws
from pytest_statebench.authoring.trajectories import write_trajectory
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.lock import write_lock
from pytest_statebench.data.schema import SCHEMA_FROM_A_TASK
from pytest_statebench.errors import BenchError
from pytest_statebench.files import write_json
from pytest_statebench.lanes.base import Given
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.records.result import Result
from pytest_statebench.records.script import Turn
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.summary import explain
from pytest_statebench.settings import Settings


def write_proven(name: str, draft: Domain, draws: Sequence[Draw]) -> None:
    """`name` loads the world. Raises with the first fault of each scenario that has one."""
    faults: dict[str, str] = {}
    stories: list[tuple[Draw, Story]] = []
    for draw in draws:
        try:
            stories.append((draw, _write(name, draft, draw)))
        except BenchError as error:
            faults.setdefault(draw.scenario.name, str(error))
    if stories:
        write_json(draft.folder.splits, {"splits": {"test": [draw.task_id for draw, _ in stories]}})
        write_lock(draft)
        settings = Settings(protocol="offline", data=draft.folder.root)
        reference, noop = (
            AgentConversations.assemble(replace(settings, agent=agent), name)
            for agent in ("reference", "noop")
        )
    for draw, story in stories:
        if draw.scenario.name not in faults and (fault := next(_faults(draw, story, reference, noop), None)):
            faults[draw.scenario.name] = f"{draw}: {fault.replace(f'{draft.folder.home}/', '')}"
    if faults:
        raise BenchError(
            "\n  ".join([f"{len(faults)} scenario(s) at fault, so nothing was written:", *faults.values()])
        )


def _write(name: str, draft: Domain, draw: Draw) -> Story:
    (story, task), (again, same_task) = draw.written(name), draw.written(name)
    database = story.database()
    if (task, database) != (same_task, again.database()):
        raise BenchError(
            f"{draw}: one seed gave two different tasks; take whatever varies from the story, as with s.number()"
        )
    for table, kind in story.world.database.tables().items():
        keys = [row[kind.key] for row in database[table]]
        if twice := next((key for key in keys if keys.count(key) > 1), None):
            raise BenchError(f"{draw}: two rows of {table} have the key {twice}; take ids from s.new_id()")
    write_json(draft.folder.tasks / f"{draw.task_id}.json", {"$schema": SCHEMA_FROM_A_TASK} | task)
    write_json(draft.folder.databases / f"{draw.task_id}.json", database)
    return story


def _faults(
    draw: Draw, story: Story, reference: AgentConversations, noop: AgentConversations
) -> Iterator[str]:
    try:
        reference.protocol.validate([draw.task_id])
    except BenchError as error:
        yield str(error)
    solved = reference.play_and_score(draw.task_id)
    if found := list(flaws(story, solved)):
        yield f"the reference fails it: {'; '.join(dict.fromkeys(found))}"
    if solved.verdict != "pass":
        yield f"the reference fails it: {explain(solved)}"
    yield from _must_fail(
        "an agent that does nothing",
        noop.play_and_score(draw.task_id),
        "expect() a value that differs from the one at the start, or add a must_call()",
    )
    for number, trap in story.traps:
        yield from _must_fail(
            f"the trap {trap.text!r}",
            _fall_into(trap, number, story, reference, draw.task_id),
            "require something that it misses, or forbid something that it does",
        )
    if draw.split == "train":
        write_trajectory(reference.domain.folder.train_trajectories, reference.domain, solved)


def _must_fail(who: str, result: Result, cure: str) -> Iterator[str]:
    if result.verdict == "pass":
        yield f"{who} passes it; {cure}"
    elif result.verdict != "fail":
        yield f"{who} cannot be scored on it: {explain(result)}"


def _fall_into(trap: Turn, number: int, story: Story, reference: AgentConversations, task_id: str) -> Result:
    """The solution as far as that turn's lookups, and then the trap."""
    writes = [move.step for move in story.moves if move.outcome == "write"]
    lookups = [step for turn in story.turns[number : number + 1] for step in turn.calls if step not in writes]
    turns = [*story.turns[:number], Turn(calls=[*lookups, *trap.calls], text=trap.text)]
    task = reference.domain.task(task_id).model_copy(update={"solution": [one.model_dump() for one in turns]})
    return reference.score(reference.play(Slot(task_id, 1), Given(task=task)), Given())
