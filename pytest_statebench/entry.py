"""The `pytest11` entry point. It only declares the options, the marker and the fixtures.

The rest loads when an option turns a run on, or when a test uses one of them.
"""

import argparse
import sys
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

from pytest_statebench.settings import OPTIONS

if TYPE_CHECKING:
    from pytest_statebench.domains.environment import Environment
    from pytest_statebench.judges import Judge
    from pytest_statebench.plugin.parts import Parts
    from pytest_statebench.records.task import Task
    from pytest_statebench.simulators import Simulator

_FOR_THE_AGENT = ("agent", "tools_url", "retrieve_learnings_top_k", "learnings", "timeout")
_AGENT_OPTIONS = [option for option in OPTIONS if option.field.startswith(_FOR_THE_AGENT)]
"""Those that `statebench_agent` follows in an ordinary test."""
_NEEDS_A_RUN = "--statebench-{} needs --statebench-domain or --statebench-suite"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("statebench", "benchmarking agents")
    for option in OPTIONS:
        flag, *others = flags = option.flags("--statebench-")
        group.addoption(*flags, dest=option.dest, **option.argparse_keywords)
        aliases = [other.removeprefix("--").replace("-", "_") for other in others]
        parser.addini(option.dest, f"default for {flag}", option.ini_type, default=None, aliases=aliases)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if _is_on(early_config, early_config.known_args_namespace):
        from pytest_statebench import plugin

        plugin.before_conftests(early_config)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "statebench(domain, task, data=None, protocol=None): the task of the statebench_* fixtures"
    )
    if config.getoption("help"):
        return
    if _is_on(config, config.option):
        from pytest_statebench.plugin.activation import activate

        activate(config)
        return
    given = [option for option in OPTIONS if config.getoption(option.dest) is not None]
    # Running the project's own tests instead would pass for a gate that was met.
    if for_a_run := [option for option in given if option not in _AGENT_OPTIONS]:
        raise pytest.UsageError(_NEEDS_A_RUN.format(for_a_run[0].name))
    if given:
        from pytest_statebench.plugin.ordinary import NeedsAgentTests

        config.pluginmanager.register(NeedsAgentTests(_NEEDS_A_RUN.format(given[0].name)))


def pytest_itemcollected(item: pytest.Item) -> None:
    """`play` follows the marker even in a test that asks for no fixture."""
    names = getattr(item, "fixturenames", None)
    if names is not None and item.get_closest_marker("statebench") and "_statebench_parts" not in names:
        names.insert(0, "_statebench_parts")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    if not (call.excinfo and "pytest_statebench.bench.stage" in sys.modules):
        return (yield)
    from pytest_statebench.plugin.ordinary import report_with_plays

    return (yield from report_with_plays(item, call.excinfo.value))


@pytest.fixture
def _statebench_parts(request: pytest.FixtureRequest) -> "Iterator[Parts]":
    """A run has its own."""
    from pytest_statebench.plugin.ordinary import staged

    with staged(request, _AGENT_OPTIONS) as parts:
        yield parts


@pytest.fixture
def statebench_task(_statebench_parts: "Parts") -> "Task":
    """The task of this episode or of the statebench marker, answers included."""
    return _statebench_parts.task()


@pytest.fixture
def statebench_env(_statebench_parts: "Parts", statebench_task: "Task") -> "Environment":
    """A fresh database behind the domain's tools."""
    return _statebench_parts.env(statebench_task)


@pytest.fixture
def statebench_simulator(_statebench_parts: "Parts", statebench_task: "Task") -> "Simulator":
    """The customer."""
    return _statebench_parts.simulator(statebench_task)


@pytest.fixture
def statebench_judge(_statebench_parts: "Parts") -> "Judge":
    """The judge of conduct and of user experience."""
    return _statebench_parts.judge()


@pytest.fixture
def statebench_agent(_statebench_parts: "Parts") -> object:
    """The agent. For a class and a task it is a new instance, built on the thread that it will run on."""
    return _statebench_parts.agent()


def _is_on(config: pytest.Config, args: argparse.Namespace) -> bool:
    switches = ("statebench_domain", "statebench_suite")
    return any(getattr(args, name, None) is not None or config.getini(name) for name in switches)
