from functools import partial

import pytest

from support.shop import write_data

DEFAULTS = {"domain": "customer_support", "data": "data", "num_runs": 1}


@pytest.fixture
def data(project):
    """Two test tasks and one train task, in ./data."""
    return write_data(project.path / "data")


@pytest.fixture
def bench(project, data):
    """Runs pytest on those tasks, once each."""
    return partial(project.pytest, **DEFAULTS)


@pytest.fixture
def start(project, data):
    """The same, in the background."""
    return partial(project.start, **DEFAULTS)


@pytest.fixture
def agent(project):
    """Writes agents/mine.py around the body of a class `Mine`."""

    def write(body, base="BaseAgent", top=""):
        from textwrap import dedent, indent

        imports = (
            "import os, sys, time\n"
            "from state_bench.agents.base import *\n"
            "from state_bench.agents.state_bench import StateBenchAgent\n"
        )
        project.write(
            "agents/mine.py", f"{imports}{dedent(top)}\nclass Mine({base}):\n{indent(dedent(body), '    ')}"
        )
        return "Mine"

    return write


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("pytest_statebench.clients.meter.Meter.pause", lambda self, seconds: None)
