"""Fixtures for the project's own tests.

A benchmark run from the checkout loads this file too, so it imports nothing heavy at the top.
"""

import gc
import importlib
import os
import pkgutil
import signal
from contextlib import ExitStack
from importlib import metadata
from unittest.mock import patch

import pytest


@pytest.fixture(scope="session")
def _preloaded():
    """pytester forgets every module that an in-process run imports. Loading them first makes runs quick."""
    import pytest_statebench

    for module in pkgutil.walk_packages(pytest_statebench.__path__, "pytest_statebench."):
        if module.name.split(".")[1] not in ("__main__", "bundled") and ".frameworks." not in module.name:
            importlib.import_module(module.name)
    for name in ("openai", "anthropic", "httpcore2", "truststore", "genai_prices.data", "bm25s"):
        importlib.import_module(name)
    gc.freeze()  # Or every full collection would walk all of that.


@pytest.fixture(scope="session")
def _quick_starts(tmp_path_factory):
    """Spares each run from reading every installed package's metadata, and each client the system's certificates."""
    import trustme

    plugins = [one for one in metadata.distributions() if one.entry_points.select(group="pytest11")]
    load = pytest.PytestPluginManager.load_setuptools_entrypoints

    def load_from_plugins(*args, **kwargs):
        with patch.object(metadata, "distributions", lambda: plugins):
            return load(*args, **kwargs)

    trustme.CA().cert_pem.write_to_path(authority := tmp_path_factory.mktemp("tls") / "authority.pem")
    with pytest.MonkeyPatch.context() as patches:
        patches.setattr(pytest.PytestPluginManager, "load_setuptools_entrypoints", load_from_plugins)
        patches.setenv("SSL_CERT_FILE", str(authority))
        yield


@pytest.fixture
def project(_preloaded, _quick_starts, pytester):
    """An empty folder, with no model configured, in which to run the plugin and the command."""
    from support.project import Project

    with patch.dict(os.environ), ExitStack() as resources:
        for name in list(os.environ):
            if name.startswith(("STATE_BENCH_", "OPENAI_", "AZURE_", "ANTHROPIC_", "PYTEST_XDIST")):
                del os.environ[name]
        # CI changes pytest's output, and without bytecode every subprocess would compile everything anew.
        for name in ("CI", "PYTHONDONTWRITEBYTECODE"):
            os.environ.pop(name, None)
        # Tests that are started in the background would hand on an ignored SIGINT to the runs that they interrupt.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        yield Project(pytester, resources)


@pytest.fixture
def provider(project):
    """Starts a model server, at which the `openai` SDK's own variables point."""

    from support import solver
    from support.server import KEY

    def start(handler=solver.solve):
        server = project.serve(handler, roles=())
        os.environ.update(OPENAI_BASE_URL=f"{server.url}/v1", OPENAI_API_KEY=KEY)
        return server

    return start


@pytest.fixture(scope="session")
def _frameworks():
    """Loaded once, since pytester forgets what a run imports."""
    libraries = (
        "agents",
        "pydantic_ai.models.openai",
        "langchain.agents",
        "langchain.tools",
        "langchain_openai",
    )
    for name in libraries:
        importlib.import_module(name)
    for name in ("openai_agents", "pydantic_ai", "langgraph"):
        importlib.import_module(f"pytest_statebench.agents.frameworks.{name}")
    gc.freeze()


@pytest.fixture
def clock(monkeypatch):
    """Stands still, for every time limit in this process, until `advance(seconds)` is called."""

    class Clock:
        now = 1.0

        def advance(self, seconds):
            self.now += seconds

    clock = Clock()
    monkeypatch.setattr("pytest_statebench.clock.now", lambda: clock.now)
    monkeypatch.setattr("pytest_statebench.episodes.timing._LONGEST_WAIT", 0.05)
    return clock
