"""The parts of a run's episode. `entry` declares the five fixtures that a conftest.py may override."""

import inspect
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import pytest

from pytest_statebench.domains.environment import Environment
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.errors import BenchError
from pytest_statebench.judges import Judge
from pytest_statebench.lanes.base import Given
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.plugin.parts import Parts
from pytest_statebench.plugin.plan import PLAN, PREFIX, refuse_default_agent
from pytest_statebench.plugin.reporting import JOB
from pytest_statebench.records.task import Task
from pytest_statebench.results.rows import Slot
from pytest_statebench.runs.job import Job
from pytest_statebench.simulators import Simulator

OVERRIDABLE = (
    "statebench_task",
    "statebench_env",
    "statebench_simulator",
    "statebench_judge",
    "statebench_agent",
)

_OUR_MODULES = ("pytest_statebench.entry", __name__)

# The fixtures that have been set up so far, by name.
_OURS = pytest.StashKey[dict[str, pytest.FixtureDef[Any]]]()
_THEIRS = pytest.StashKey[dict[str, pytest.FixtureDef[Any]]]()


class _EpisodeParts:
    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request, self._job, self._benchmark = request, _job(request), _benchmark(request)

    def task(self) -> Task:
        return self._benchmark.domain.task(self._job.slot.task_id)

    def env(self, task: Task) -> Environment:
        return self._benchmark.domain.environment(task)

    def simulator(self, task: Task) -> Simulator:
        return self._benchmark.protocol.simulator(task)

    def judge(self) -> Judge:
        return self._benchmark.protocol.judge()

    def agent(self) -> object:
        episode = self._request.getfixturevalue("statebench_episode")
        return self._benchmark.build_agent(episode, self._job.slot.run, self._job.folder)


@pytest.fixture
def _statebench_parts(request: pytest.FixtureRequest) -> Parts:
    return _EpisodeParts(request)


@pytest.fixture
def statebench_episode(
    request: pytest.FixtureRequest,
    statebench_slot: Slot,
    statebench_task: Task,
    statebench_env: Environment,
    statebench_simulator: Simulator,
) -> Episode:
    """The conversation that the agent is about to join."""
    if statebench_task.task_id != statebench_slot.task_id:
        raise BenchError("statebench_task must keep the task's id")
    return _benchmark(request).episode(statebench_slot, statebench_task, statebench_env, statebench_simulator)


@pytest.fixture
def statebench_job(
    request: pytest.FixtureRequest,
    statebench_simulator: Simulator,
    statebench_judge: Judge,
    statebench_episode: Episode,
) -> Job:
    """The conversation's job, ready to start."""
    job, episode = _job(request), statebench_episode
    if job.needs_playing:
        # Asked for here, not as an argument, because an agent that cannot be built has failed its episode.
        where = episode, job.slot.run, job.folder
        episode.admit(lambda: _benchmark(request).wrap(request.getfixturevalue("statebench_agent"), *where))
        _check_fixtures(request.config)
    job.given = Given(
        task=episode.task, simulator=statebench_simulator, judge=statebench_judge, episode=episode
    )
    return job


@pytest.fixture
def statebench_suite_job(request: pytest.FixtureRequest, statebench_slot: Slot) -> Job:
    """A pull episode's job, ready to start."""
    job = _job(request)
    _check_fixtures(request.config)
    return job


def pytest_fixture_setup(fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest) -> None:
    whose = _OURS if fixturedef.func.__module__ in _OUR_MODULES else _THEIRS
    request.config.stash.setdefault(whose, {})[fixturedef.argname] = fixturedef


def overridden(config: pytest.Config) -> dict[str, str]:
    """Which of the five the user's conftests and plugins define, and where.

    This looks at the plugins, not at an item, because the xdist controller never has one.
    """
    found = {}
    for name, plugin in config.pluginmanager.list_name_plugin():
        members = vars(plugin if isinstance(plugin, ModuleType) else type(plugin)).values()
        for fixture in members if getattr(plugin, "__name__", None) not in _OUR_MODULES else ():
            if type(fixture) is type(statebench_job) and fixture.name in OVERRIDABLE:
                found[fixture.name] = name
    return found


def _check_fixtures(config: pytest.Config) -> None:
    """Refuse fixtures that would make the results say something untrue."""
    plan, ours, theirs = config.stash[PLAN], config.stash.get(_OURS, {}), config.stash.get(_THEIRS, {})
    for name in OVERRIDABLE if plan.settings.domain else ():
        if (name in plan.overridden) != (name in theirs):
            raise BenchError(
                f"{plan.overridden.get(name, 'a plugin')} overrides {name} in a way that a benchmark run cannot "
                f"follow; define the fixture in {Path.cwd() / 'conftest.py'}"
            )
    if "statebench_agent" in ours:
        refuse_default_agent(plan.settings)
    for name, fixture in theirs.items() if plan.settings.num_workers > 1 else ():
        if fixture.scope == "function" and inspect.isgeneratorfunction(fixture.func):
            raise BenchError(
                f"with {PREFIX}num-workers, the yield fixture {name} would be torn down before its episode "
                "ends; give it a wider scope, or use -n alone"
            )


def _job(request: pytest.FixtureRequest) -> Job:
    if not (job := request.node.stash.get(JOB, None)):
        pytest.skip("no episode runs without its test")
    return cast(Job, job)


def _benchmark(request: pytest.FixtureRequest) -> AgentConversations:
    if not isinstance(benchmark := _job(request).benchmark, AgentConversations):
        raise BenchError(
            f"the statebench_* fixtures are for {PREFIX}domain; a suite's environments have none"
        )
    return benchmark
