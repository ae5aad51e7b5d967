"""A user's project folder, driven from the outside."""

import contextlib
import io
import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from pytest_statebench.cli import main

from support.server import ModelServer

QUICK = [*(f"-pno:{name}" for name in ("hypothesispytest", "anyio", "langsmith_plugin")), "--assert=plain"]


class Project:
    def __init__(self, pytester, resources):
        self.pytester = pytester
        self.path = pytester.path
        self._resources = resources

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def serve(self, handler, roles=("AGENT", "EVAL"), model="m"):
        """Start a model server for the rest of the test, and point `roles` at it."""
        server = self._resources.enter_context(ModelServer(handler))
        os.environ.update(server.env(roles, model))
        return server

    def pytest(self, *args, subprocess=False, **options):
        """Run pytest. `num_runs=1` stands for `--statebench-num-runs=1`, and `resume=True` for the switch."""
        if subprocess:
            return self.pytester.runpytest_subprocess(*QUICK, *args, *flags(options), timeout=300)
        with _environment_kept():
            return self.pytester.runpytest_inprocess(*QUICK, *args, *flags(options), no_reraise_ctrlc=True)

    def start(self, *args, **options):
        """Start pytest in the background, in a process group of its own."""
        command = [sys.executable, "-m", "pytest", *QUICK, *args, *flags(options)]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
        )
        self._resources.enter_context(process)
        self._resources.callback(process.kill)
        return process

    def statebench(self, *args):
        """Run the command in this process. The result is like `pytest`'s: `.ret`, `.stdout`, `.stderr`."""
        out, err = io.StringIO(), io.StringIO()
        with _environment_kept(), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main([str(argument) for argument in args])
        return pytest.RunResult(status, out.getvalue().splitlines(), err.getvalue().splitlines(), 0)

    def json(self, name):
        return json.loads((self.path / name).read_text(encoding="utf-8"))

    def metrics(self, folder="outputs/customer_support"):
        return self.json(Path(folder, "metrics.json"))

    def trajectories(self, folder="outputs/customer_support"):
        return [self.json(path) for path in sorted((self.path / folder).glob("run*/*.json"))]


def flags(options):
    return [
        f"--statebench-{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None
    ]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


@contextlib.contextmanager
def _environment_kept():
    """A run loads .env into the environment, which a second run must not inherit."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
