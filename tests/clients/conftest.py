import os
from contextlib import ExitStack
from unittest.mock import patch

import pytest

from pytest_statebench.clients import backoff, credentials, mode
from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.clients.meter import Meter

from support.server import ModelServer, in_turn


@pytest.fixture(autouse=True)
def _no_real_service(monkeypatch):
    monkeypatch.setattr(credentials, "azure_token_provider", lambda: pytest.fail("tried to sign in to Azure"))
    monkeypatch.setattr(backoff, "SECONDS_BEFORE_FIRST_ANSWER", 60)  # A busy machine must not cost a try.
    monkeypatch.setattr(mode, "exact", False)
    with patch.dict(os.environ):
        for name in list(os.environ):
            if name.startswith(("STATE_BENCH_", "OPENAI_", "AZURE_", "ANTHROPIC_")):
                del os.environ[name]
        yield


class InstantMeter(Meter):
    """Notes each pause, and does not wait."""

    def __init__(self):
        super().__init__()
        self.pauses = []

    def pause(self, seconds):
        self.pauses += [seconds] if seconds else []
        super().pause(0)


@pytest.fixture
def meter():
    meter = InstantMeter()
    with meter.active():
        yield meter


@pytest.fixture
def serve():
    """Starts a server with a handler, or with replies to give in turn."""
    with ExitStack() as servers:
        yield lambda *replies: servers.enter_context(
            ModelServer(replies[0] if callable(replies[0]) else in_turn(*replies))
        )


@pytest.fixture
def model(serve, meter):
    """Gives a client and the server that it speaks to. Keywords set the agent's variables."""

    def start(*replies, **variables):
        server = serve(*replies)
        os.environ.update(server.env())
        os.environ.update({f"STATE_BENCH_AGENT_{name.upper()}": value for name, value in variables.items()})
        return connect(read_config("AGENT")), server

    return start
