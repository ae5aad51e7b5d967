"""One module for each domain, and one item for each task x run, in place of the project's own tests."""

import importlib
import re
from collections.abc import Iterable
from pathlib import Path

import pytest

from pytest_statebench.data.sampling import online_order
from pytest_statebench.plugin.plan import PLAN
from pytest_statebench.results.rows import Slot

NAMED_IDS = pytest.StashKey[list[str]]()

_SUITES = "pytest_statebench.bundled.suites"
_NODE_ID = re.compile(r"(?P<part>.+?)::test_task\[(?P<task>.+)-run(?P<run>\d+)\]")


def take_over_arguments(config: pytest.Config) -> None:
    """Collect from the current folder, so that its conftest.py applies. Pasted node ids become a filter."""
    here = config.invocation_params.dir
    given = config.args if config.args_source is pytest.Config.ArgsSource.ARGS else []
    config.stash[NAMED_IDS] = [argument for argument in given if _NODE_ID.fullmatch(argument)]
    for argument in given:
        if argument not in config.stash[NAMED_IDS] and (here / argument).resolve() != here.resolve():
            raise pytest.UsageError(
                f"a benchmark run takes no test paths, but got {argument!r}; select with -k or --statebench-tasks"
            )
    config.args[:] = [str(here)]


def locate(nodeid: str) -> tuple[str, Slot]:
    """The benchmark and the slot of an item, for the xdist controller, which only ever sees its id."""
    if not (found := _NODE_ID.match(nodeid)):
        raise pytest.UsageError(
            f"{nodeid} is not one task x run; a benchmark's fixtures cannot be parametrized"
        )
    return found["part"], Slot(found["task"].encode().decode("unicode_escape"), int(found["run"]))


def module_name(node: pytest.Item | pytest.Collector) -> str:
    """The domain or the suite that a node belongs to."""
    module = node.getparent(pytest.Module)
    assert module
    return module.name


class Benchmarks(pytest.Directory):
    def collect(self) -> Iterable[pytest.Module]:
        plan = self.config.stash[PLAN]
        for name in plan.split_ids:
            if plan.task_ids(name):
                # The node id is the name alone, so that it is short and the same on every machine.
                module = pytest.Module.from_parent(self, path=self.path, name=name, nodeid=name)
                module.obj = importlib.import_module(
                    f"{_SUITES}.{'pull' if plan.settings.suite else 'episode'}"
                )
                yield module


@pytest.hookimpl(tryfirst=True)
def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return Benchmarks.from_parent(parent, path=path) if path == parent.config.invocation_params.dir else None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    plan = metafunc.config.stash[PLAN]
    task_ids = plan.task_ids(module_name(metafunc.definition))
    orders = {
        run: online_order(task_ids, run) if plan.settings.online else task_ids for run in plan.settings.runs
    }
    slots = [Slot(task_id, run) for run, order in orders.items() for task_id in order]
    metafunc.parametrize("statebench_slot", slots, ids=str)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    """pytest-rerunfailures, in its own order of precedence."""
    config = session.config
    if (reruns := config.getoption("force_reruns", "absent")) is None:
        given = config.getoption("reruns")
        reruns = any(item.get_closest_marker("flaky") for item in session.items) or int(
            config.getini("reruns") or 0 if given is None else given
        )
    if reruns and reruns != "absent":
        raise pytest.UsageError(
            "pytest-rerunfailures would play episodes twice and keep one; pass --force-reruns=0, and use "
            "--statebench-num-runs instead"
        )


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if named := config.stash[NAMED_IDS]:
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in named])
        items[:] = [item for item in items if item.nodeid in named]
