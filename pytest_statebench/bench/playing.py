"""`play`: one conversation, from an ordinary test or a script."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.agents.factory import AgentFactory
from pytest_statebench.agents.protocol import Agent
from pytest_statebench.agents.targets import agent_factory
from pytest_statebench.bench.stage import MARKER, Scene, Stage
from pytest_statebench.domains import find_world
from pytest_statebench.domains.world import World
from pytest_statebench.errors import BenchError, InfrastructureError
from pytest_statebench.files import validate
from pytest_statebench.lanes.base import Given
from pytest_statebench.lanes.single import Built, Says, SingleConversation, from_folder, in_memory
from pytest_statebench.records.result import Result
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import DONE, Json
from pytest_statebench.redaction import printable, redact_result
from pytest_statebench.results.played import PlayResult
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.summary import explain
from pytest_statebench.runs.job import Claim, Job, Nowhere
from pytest_statebench.settings import Settings
from pytest_statebench.variables import load_dotenv

_NO_TASK = "conversation"
"""The task id of a play that has no task."""


def play(
    agent: object,
    domain: str | World[Any] | None = None,
    task: str | Task | None = None,
    *,
    says: Sequence[str] | None = None,
    database: Mapping[str, object] | None = None,
    user_id: str | None = None,
    now: str | None = None,
    checks: Iterable[str | Callable[[PlayResult], object]] = (),
    protocol: str | None = None,
    data: str | PathLike[str] | None = None,
    timeout: float | None = None,
) -> PlayResult:
    """Play one conversation with any kind of agent, offline unless `protocol` says otherwise.

    Give a `task`, or what the customer `says` with the `database` to start from. In a test with the `statebench`
    marker, the domain and the task may be left out. Raises InfrastructureError where a run would say void.
    """
    __tracebackhide__ = True
    try:
        load_dotenv()
        checks = [checks] if callable(checks) else checks
        asked = {"checks": checks, "protocol": protocol, "data": data, "timeout": timeout, "split": "all"}
        settings, lines = Settings.parse(asked, prefix=""), _lines(says)
        start = {"database": database, "user_id": user_id, "now": now}
        start = {name: value for name, value in start.items() if value is not None}
        scene = _scene(domain, task, lines, start, settings)
        if lines:
            scene.task = scene.task.model_copy(update={"opening_message": lines[0]})
            scene.simulator = Says(lines)
        result = _play(agent, scene)
        if not (scene.setting or isinstance(task, Task)):
            result.task_digest = scene.protocol.domain.task_digest(result.task_id)
    except BenchError as error:
        raise BenchError(printable(str(error))) from None
    if result.fault and result.verdict == "void":
        raise InfrastructureError(printable(explain(result)), fatal=result.fault.fatal)
    return PlayResult(redact_result(Prices().applied_to(result)), scene.task, scene.setting)


def _lines(says: Sequence[str] | None) -> list[str]:
    if says is None:
        return []
    lines = [says] if isinstance(says, str) else list(says)
    if not lines or not all(isinstance(line, str) and line.strip() for line in lines):
        raise BenchError("says must be a list of the customer's messages, with at least one and none blank")
    if any(DONE in line for line in lines[:-1]):
        raise BenchError(f"says goes on after {DONE}, with which the customer leaves")
    return lines


def _scene(
    domain: str | World[Any] | None,
    task: str | Task | None,
    lines: list[str],
    start: Json,
    settings: Settings,
) -> Scene:
    stage = Stage.current
    if not isinstance(task, str | Task | None):
        raise BenchError(f"the task must be its id, not a {type(task).__name__}; for messages, use says=")
    if domain is None:
        if not stage:
            raise BenchError(f"play needs a domain, or a test with the marker {MARKER}")
        domain = stage.marked.domain
        if not start:
            task, settings = task or stage.marked.task, stage.marked.applied_to(settings)
    if task is None or start:
        return _in_memory(find_world(domain), task, lines, start, settings)
    task_id = task if isinstance(task, str) else task.task_id
    if stage and stage.is_set_for(domain, task_id, settings):
        scene = stage.scene(settings, with_customer=not lines)
    else:
        protocol = from_folder(settings, domain, ["judge"] if lines else ["simulator", "judge"])
        protocol.validate([task_id])
        scene = Scene(settings, protocol, protocol.domain.task(task_id))
    if isinstance(task, Task):
        scene.task = task
    if len(lines) > (limit := scene.protocol.domain.max_turns):
        raise BenchError(f"says has {len(lines)} messages, but a task's conversation ends after {limit}")
    return scene


def _in_memory(
    world: World[Any], task: str | Task | None, lines: list[str], start: Json, settings: Settings
) -> Scene:
    if isinstance(task, str) or (task and start.keys() != {"database"}):
        raise BenchError("a task has its own database, user_id and now; give either it or those")
    if not (task or lines):
        raise BenchError("play needs a task, or what the customer says")
    if settings.data or settings.protocol not in (None, "offline"):
        raise BenchError("data and protocol are for a task from a folder; without one, drop them")
    if not task and "user_id" not in start and "{user_id" in world.agent_prompt:
        raise BenchError(f"play needs a user_id, which the agent's prompt in {world.name} names")
    try:
        database = to_jsonable_python(start.pop("database", {}))
    except PydanticSerializationError as error:
        raise BenchError(f"database: {error}") from None
    if not isinstance(database, dict):
        raise BenchError("database must be a dict with a list of rows for each table")
    fields = world.database.model_fields
    database |= {
        name: [] for name in world.database.tables() if name not in database and fields[name].is_required()
    }
    played = task or _stand_in(lines[0], start)
    protocol = in_memory(world, played, database, demands_state=bool(task))
    protocol.validate([played.task_id])
    protocol.domain.max_turns = max(protocol.domain.max_turns, len(lines) + 1)
    return Scene(settings, protocol, played, setting={"database": database, "now": played.now})


def _stand_in(opening: str, start: Json) -> Task:
    """A task that requires nothing."""
    summary = "A conversation with no task."
    document = {
        "task_id": _NO_TASK,
        "user_id": "customer",
        "opening_message": opening,
        "task_summary": summary,
        "user_simulator": {"user_sim_context": summary},
        "task_env_path": "database",
    }
    return validate(Task, document | start, source="play")


def _play(agent: object, scene: Scene) -> Result:
    if agent is None:
        raise BenchError("play needs an agent, but got None")
    stage, task, settings = Stage.current, scene.task, scene.settings
    if stage and stage.gave(agent):
        settings = stage.with_options(settings)
    begun = stage.begun_for(agent) if stage else None
    agents: AgentFactory
    if isinstance(agent, BaseAgent | Agent):
        agents = Built(agent, begun.identity if begun else None)
    else:
        agents = agent_factory(settings, scene.protocol.domain, agent)
    agents.validate(task)
    benchmark, slot = (
        SingleConversation(settings, scene.protocol, agents, scene.overridden),
        Slot(task.task_id, 1),
    )
    if begun and begun.fits(scene, settings.timeout):
        episode = begun.episode
    else:
        episode = benchmark.episode(slot, task, scene.env, scene.simulator)
    if isinstance(agents, Built):
        agents.take(task, episode.env)
    episode.admit(lambda: benchmark.wrap(benchmark.build_agent(episode, 1, None), episode, 1, None))
    job = Job(Nowhere(), benchmark, slot, Claim(None, None))
    job.given = Given(task=task, judge=scene.judge, episode=episode)
    try:
        job.start()
        result = job.result()
    finally:
        # Whatever stops the wait, such as pytest-timeout, is the test's trouble and not the agent's fault.
        job.abort()
    if result.finished:
        episode.env.reopen()
    return result
