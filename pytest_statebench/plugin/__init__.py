"""The plugin proper. `entry` calls in here only when a run is asked for."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pytest

from pytest_statebench.aliases import register_aliases
from pytest_statebench.errors import BenchError
from pytest_statebench.redaction import printable
from pytest_statebench.variables import load_dotenv

_GC_THRESHOLD = 50_000


def before_conftests(config: pytest.Config) -> None:
    """A conftest.py may import agents that were written for STATE-Bench, and they may read variables."""
    with usage_errors():
        load_dotenv(config.rootpath)
        register_aliases()


def activate(config: pytest.Config) -> None:
    # At its default threshold the collector walks the SDK's classes and every live transcript over and over.
    config.add_cleanup(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(_GC_THRESHOLD)

    from pytest_statebench.plugin import collection, fixtures, secrets
    from pytest_statebench.plugin.controller import Controller
    from pytest_statebench.plugin.distribution import Distribution, join_controller
    from pytest_statebench.plugin.reporting import Reporting
    from pytest_statebench.plugin.run import RUN, prepare_run
    from pytest_statebench.plugin.terminal import Terminal
    from pytest_statebench.plugin.threads import Threads
    from pytest_statebench.protocols.official.checkout import forget_checkout

    def register(plugin: object, name: str) -> None:
        config.pluginmanager.register(plugin, f"statebench-{name}")

    config.add_cleanup(forget_checkout)
    collection.take_over_arguments(config)
    register(secrets, "secrets")
    register(collection, "collection")
    register(Reporting(), "reporting")
    if hasattr(config, "workerinput"):
        join_controller(config, lambda: prepare_run(config, fixtures.overridden(config), validate=False))
    else:
        with usage_errors():
            run = config.stash[RUN] = prepare_run(config, fixtures.overridden(config))
            if not run.dry:
                controller = Controller(config, run)
                register(controller, "controller")
                register(Distribution(config, controller), "distribution")
                register(Terminal(config, controller), "terminal")
            if not run.dry and run.settings.num_workers > 1:
                register(Threads(run.settings.num_workers), "threads")
    register(fixtures, "fixtures")


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except BenchError as error:
        raise pytest.UsageError(printable(str(error))) from None
