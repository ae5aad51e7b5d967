"""The parts of an episode. A conftest.py may override any of the first five."""

import inspect
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.domains.environment import Environment
from pytest_statebench.episodes.episode import Episode
from pytest_statebench.errors import BenchError
from pytest_statebench.harness import Harness
from pytest_statebench.judges import Judge
from pytest_statebench.plugin.collection import part_of
from pytest_statebench.plugin.job import JOB, Job
from pytest_statebench.plugin.run import PREFIX, RUN, refuse_fallbacks
from pytest_statebench.records.task import Task
from pytest_statebench.results.rows import Slot
from pytest_statebench.simulators import Simulator

OVERRIDABLE = (
    "statebench_task",
    "statebench_env",
    "statebench_simulator",
    "statebench_judge",
    "statebench_agent",
)

# The fixtures that have been set up so far, by name.
_OURS = pytest.StashKey[dict[str, pytest.FixtureDef[Any]]]()
_THEIRS = pytest.StashKey[dict[str, pytest.FixtureDef[Any]]]()


@pytest.fixture
def statebench_task(request: pytest.FixtureRequest, statebench_slot: Slot) -> Task:
    """The task of this episode, answers included."""
    return _harness(request).domain.task(statebench_slot.task_id)


@pytest.fixture
def statebench_env(request: pytest.FixtureRequest, statebench_task: Task) -> Environment:
    """A fresh database behind the domain's tools."""
    return _harness(request).domain.environment(statebench_task)


@pytest.fixture
def statebench_simulator(request: pytest.FixtureRequest, statebench_task: Task) -> Simulator:
    """The customer."""
    return _harness(request).protocol.simulator(statebench_task)


@pytest.fixture
def statebench_judge(request: pytest.FixtureRequest) -> Judge:
    """The judge of conduct and of user experience."""
    return _harness(request).protocol.judge()


@pytest.fixture
def statebench_agent(
    request: pytest.FixtureRequest,
    statebench_slot: Slot,
    statebench_task: Task,
    statebench_env: Environment,
    statebench_attempt: Episode,
) -> BaseAgent:
    """A new agent, built on the thread that it will run on."""
    return _harness(request).build_agent(
        statebench_attempt, statebench_task, statebench_slot.run, statebench_env
    )


@pytest.fixture
def statebench_attempt(
    request: pytest.FixtureRequest,
    statebench_slot: Slot,
    statebench_task: Task,
    statebench_env: Environment,
    statebench_simulator: Simulator,
) -> Episode:
    """The conversation that the agent is about to join."""
    return _harness(request).episode(
        statebench_task, statebench_slot.run, statebench_env, statebench_simulator
    )


@pytest.fixture
def statebench_episode(
    request: pytest.FixtureRequest,
    statebench_slot: Slot,
    statebench_task: Task,
    statebench_env: Environment,
    statebench_simulator: Simulator,
    statebench_judge: Judge,
    statebench_attempt: Episode,
) -> Job:
    """The episode, under way."""
    harness, slot = _harness(request), statebench_slot
    job: Job = request.node.stash[JOB]
    if job.needs_playing:
        # Asked for here, not as an argument, because an agent that cannot be built has failed its episode.
        statebench_attempt.admit(partial(request.getfixturevalue, "statebench_agent"))
        _check_fixtures(request.config)
        if statebench_task.task_id != slot.task_id:
            raise BenchError("statebench_task must keep the task's id")
    parts = (statebench_task, slot.run, statebench_env, statebench_simulator, statebench_attempt)
    job.start(
        partial(harness.play, *parts, go_on=lambda: not job.host.stopping),
        partial(harness.score, task=statebench_task, judge=statebench_judge),
    )
    return job


@pytest.fixture
def statebench_rollout(request: pytest.FixtureRequest, statebench_slot: Slot) -> Job:
    """A pull episode, under way."""
    harness = part_of(request.node).harness
    if request.config.stash[RUN].dry or harness is None or isinstance(harness, Harness):
        pytest.skip("no episode runs without its test")
    job: Job = request.node.stash[JOB]
    _check_fixtures(request.config)
    job.start(partial(harness.play, *statebench_slot), harness.score)
    return job


def pytest_fixture_setup(fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest) -> None:
    whose = _OURS if fixturedef.func.__module__ == __name__ else _THEIRS
    request.config.stash.setdefault(whose, {})[fixturedef.argname] = fixturedef


def overridden(config: pytest.Config) -> dict[str, str]:
    """Which of the five the user's conftests and plugins define, and where.

    This looks at the plugins, not at an item, because the xdist controller never has one.
    """
    found = {}
    for name, plugin in config.pluginmanager.list_name_plugin():
        members = vars(plugin if isinstance(plugin, ModuleType) else type(plugin)).values()
        for fixture in members if getattr(plugin, "__name__", None) != __name__ else ():
            if type(fixture) is type(statebench_task) and fixture.name in OVERRIDABLE:
                found[fixture.name] = name
    return found


def _check_fixtures(config: pytest.Config) -> None:
    """Refuse fixtures that would make the results say something untrue."""
    run, ours, theirs = config.stash[RUN], config.stash.get(_OURS, {}), config.stash.get(_THEIRS, {})
    for name in OVERRIDABLE if run.settings.domain else ():
        if (name in run.overridden) != (name in theirs):
            raise BenchError(
                f"{run.overridden.get(name, 'a plugin')} overrides {name} in a way that a benchmark run cannot "
                f"follow; define the fixture in {Path.cwd() / 'conftest.py'}"
            )
    if "statebench_agent" in ours:
        refuse_fallbacks(run.settings, own_agent=False)
    for name, fixture in theirs.items() if run.settings.num_workers > 1 else ():
        if fixture.scope == "function" and inspect.isgeneratorfunction(fixture.func):
            raise BenchError(
                f"with {PREFIX}num-workers, the yield fixture {name} would be torn down before its episode "
                "ends; give it a wider scope, or use -n"
            )


def _harness(request: pytest.FixtureRequest) -> Harness:
    harness = part_of(request.node).harness
    if not isinstance(harness, Harness):
        pytest.skip("no episode runs without its test")
    harness.output_dir = request.node.stash[JOB].folder
    return harness
