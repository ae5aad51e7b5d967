"""Fixtures for the project's own tests.

A benchmark run from the checkout loads this file too, so it imports nothing heavy at the top.
"""

import importlib
import os
import pkgutil
from contextlib import ExitStack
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


@pytest.fixture
def project(_preloaded, pytester):
    """An empty folder, with no model configured, in which to run the plugin and the command."""
    from support.project import Project

    with patch.dict(os.environ), ExitStack() as resources:
        for name in list(os.environ):
            if name.startswith(("STATE_BENCH_", "OPENAI_", "AZURE_", "ANTHROPIC_", "PYTEST_XDIST")):
                del os.environ[name]
        # CI changes pytest's output, and without bytecode every subprocess would compile everything anew.
        for name in ("CI", "PYTHONDONTWRITEBYTECODE"):
            os.environ.pop(name, None)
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
