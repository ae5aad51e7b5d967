import pytest

from pytest_statebench.data import fingerprints
from pytest_statebench.lanes.conversations import AgentConversations
from pytest_statebench.protocols.official.checkout import forget_checkout
from pytest_statebench.settings import Settings

from support.checkout import fingerprints_of, play, write_checkout


@pytest.fixture
def checkout(project, monkeypatch):
    """A stand-in that counts as the release until a test edits it."""
    root = write_checkout(project.path / "STATE-Bench")
    monkeypatch.setattr(fingerprints, "RELEASED", fingerprints_of(root))
    yield root
    forget_checkout()


@pytest.fixture
def server(project):
    return project.serve(play())


@pytest.fixture
def assemble(checkout):
    def assemble(domain="travel", overridden=(), **options):
        settings = Settings(**{"protocol": "official", "data": checkout} | options)
        return AgentConversations.assemble(settings, domain, overridden)

    return assemble
