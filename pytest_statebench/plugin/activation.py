"""Chooses and registers the parts of the plugin for this process."""

from functools import partial

import pytest

from pytest_statebench.errors import BenchError
from pytest_statebench.plugin import collection, fixtures, secrets, usage_errors
from pytest_statebench.plugin.controller import Controller
from pytest_statebench.plugin.live import Live, write_lines
from pytest_statebench.plugin.plan import PLAN, PREFIX, RunPlan, make_plan
from pytest_statebench.plugin.reporting import Reporting
from pytest_statebench.plugin.scheduler import Scheduler
from pytest_statebench.plugin.terminal import Terminal
from pytest_statebench.plugin.threads import Threads
from pytest_statebench.plugin.worker import Refusal, Remote, WorkerThreads
from pytest_statebench.protocols.official.checkout import forget_checkout
from pytest_statebench.runs.job import Jobs
from pytest_statebench.runs.run import Run


def activate(config: pytest.Config) -> None:
    config.add_cleanup(forget_checkout)
    collection.take_over_arguments(config)
    config.pluginmanager.register(secrets, "statebench-secrets")
    in_worker = hasattr(config, "workerinput")
    with usage_errors():
        try:
            plan = config.stash[PLAN] = make_plan(config, fixtures.overridden(config), validate=not in_worker)
            plugins = (
                [] if plan.dry else _in_worker(config, plan) if in_worker else _in_controller(config, plan)
            )
        except BenchError as error:
            if not in_worker:
                raise
            plugins = [Refusal(error)]
    if PLAN in config.stash and plan.settings.num_workers > 1:
        _keep_environment_still(config)
    for plugin in (collection, *plugins, fixtures):
        name = getattr(plugin, "__name__", type(plugin).__name__).rpartition(".")[2]
        config.pluginmanager.register(plugin, f"statebench-{name.lower()}")


def _keep_environment_still(config: pytest.Config) -> None:
    """pytest deletes PYTEST_CURRENT_TEST after each item, and an agent that is copying `os.environ` would crash."""
    patch = pytest.MonkeyPatch()
    patch.setattr("_pytest.runner._update_current_test_var", lambda item, when: None, raising=False)
    config.add_cleanup(patch.undo)


def _in_controller(config: pytest.Config, plan: RunPlan) -> list[object]:
    run = Run(plan.settings, plan.benchmarks.values(), PREFIX)
    controller = Controller(config, run)
    reporting = Reporting(Jobs(run, plan.benchmarks), Live(partial(write_lines, config)))
    plugins = [reporting, controller, Terminal(config, controller)]
    if config.getoption("dist", "no") != "no" and config.getoption("tx"):
        return [*plugins, Scheduler(config, controller)]
    return plugins + [Threads(reporting, plan.settings.num_workers)] * (plan.settings.num_workers > 1)


def _in_worker(config: pytest.Config, plan: RunPlan) -> list[object]:
    remote = Remote(config, plan)
    reporting = Reporting(remote.jobs, Live(partial(remote.call, "write")))
    return [reporting, WorkerThreads(reporting, plan.settings.num_workers, remote)]
