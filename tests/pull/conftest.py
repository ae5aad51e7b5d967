import os
from unittest.mock import patch

import pytest


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No model, no .env, no proxy, and no kind that another test registered."""
    from pytest_statebench.pull import kinds

    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ, no_proxy="127.0.0.1"), patch.dict(kinds._registered):
        for name in [name for name in os.environ if name.startswith("STATE_BENCH_")]:
            del os.environ[name]
        yield


@pytest.fixture
def play():
    """Run one task, and return its row."""
    import pytest_statebench as sb

    def play(kind, policy="reference", spec=None, task=(), **options):
        if not isinstance(kind, str):
            sb.register_env("mine", kind)
            kind = "mine"
        suite = {"tasks": [{"id": "only", "env": {"kind": kind, "spec": spec or {}}, **dict(task)}]}
        [row] = sb.run_bench(suite, policy, **options)["per_task"]
        return row

    return play
