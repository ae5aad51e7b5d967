"""Azure: deployments, pools and tokens."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_statebench.clients import backoff, credentials
from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.clients.credentials import azure_token_provider
from pytest_statebench.clients.meter import Meter
from pytest_statebench.errors import InfrastructureError

from support.server import KEY, call, error, say
from support.steps import HELLO, follow_up, step

OK = say("ok")


def azure(*slots, key=KEY):
    os.environ["STATE_BENCH_AGENT_API_KEY"] = key
    for number, (url, deployments) in enumerate(slots, 1):
        os.environ[f"STATE_BENCH_AGENT_ENDPOINT_{number}"] = url
        os.environ[f"STATE_BENCH_AGENT_DEPLOYMENTS_{number}"] = deployments
    return connect(read_config("AGENT"))


def served(server):
    return "".join(request.body["model"] for request in server.requests)


@pytest.mark.parametrize("suffix", ["", "//", "/openai/v1/"])
def test_the_azure_url(serve, suffix):
    server = serve(OK)
    with azure((server.url + suffix, "a")).pinned() as client:
        client.complete_chat(HELLO)
    (request,) = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/openai/v1/responses", f"Bearer {KEY}")


def test_the_least_busy_member_serves_and_a_chain_stays_put(serve):
    server = serve(call("get_order"))
    pool = azure((server.url, "a,b,c"))
    with pool.pinned() as first, pool.pinned() as second:
        assert [first, second] == pool.clients[:2]
        response = step(pool)
        step(second)
    follow_up(pool, response)
    step(pool)
    assert served(server) == "cbca"


def test_an_episode_returns_to_its_member(serve):
    server = serve(OK)
    pool, episode = azure((server.url, "a,b")), Meter()
    with pool.pinned(), episode.active():
        step(pool)
    with episode.active(), pool.pinned() as client:
        step(client)
        step(pool.clients[0])
    assert served(server) == "bba"


@pytest.mark.parametrize("trouble", [error(401), error(404), error(429, headers={"Retry-After": "60"})])
def test_other_members_come_first(serve, meter, trouble):
    bad, good = serve(trouble), serve(call("get_order"))
    pool = azure((bad.url, "a"), (good.url, "b"))
    with pool.pinned() as client:
        follow_up(client, step(client))
    with Meter().active():
        step(pool)
    assert (served(bad), served(good), meter.pauses) == ("a", "bbb", [])
    assert any("left out of the pool: a at" in note for note in meter.notes) == (trouble.status != 429)


def test_a_pool_is_fatal_only_when_every_member_is(serve, meter):
    one, other = serve(call("get_order"), error(402)), serve(error(402))
    pool = azure((one.url, "a"), (other.url, "b"))
    with pytest.raises(InfrastructureError) as chained:
        follow_up(pool, step(pool))
    assert (chained.value.fatal, served(other)) == (False, "")
    with pytest.raises(InfrastructureError) as fresh:
        step(pool)
    assert (fresh.value.fatal, served(one), served(other)) == (True, "aa", "b")


def test_item_ids_are_not_sent_to_another_resource(serve, meter):
    home, other = serve(OK, error(500), error(500), OK), serve(OK)
    pool = azure((home.url, "a,b"), (other.url, "c"))
    step(pool, [*HELLO, *step(pool).output, *HELLO])
    assert (served(home)[:3], len(home.requests), served(other)) == ("aab", 4, "")


def test_each_attempt_has_a_current_token_which_no_message_shows(serve, meter, monkeypatch):
    tokens = (f"stand-in-token-{number}" for number in range(99))
    monkeypatch.setattr(credentials, "azure_token_provider", lambda: lambda: next(tokens))
    monkeypatch.setattr(backoff, "TRIES_BEFORE_FIRST_ANSWER", 2)
    server = serve(lambda request: error(500, request.headers["Authorization"]))
    with pytest.raises(InfrastructureError, match=r"Bearer \[key\]"):
        step(azure((server.url, "a"), key=""))
    assert [request.headers["Authorization"][-7:] for request in server.requests] == ["token-0", "token-1"]


def test_a_failed_sign_in_is_fatal(serve, monkeypatch):
    def provider():
        raise RuntimeError("secret details")

    monkeypatch.setattr(credentials, "azure_token_provider", lambda: provider)
    server = serve(OK)
    client, start = azure((server.url, "a"), key=""), threading.Barrier(8)
    with ThreadPoolExecutor(8) as threads:
        futures = [threads.submit(lambda: (start.wait(), step(client))) for _ in range(8)]
    assert {future.exception().fatal for future in futures} == {True}
    assert "az login" in str(futures[0].exception())
    assert "secret" not in str(futures[0].exception())
    assert not server.requests


def test_azure_identity_is_asked_for_the_scope_once(monkeypatch):
    identity = pytest.importorskip("azure.identity")
    from azure.core.credentials import AccessToken

    scopes = []

    class StandIn:
        def get_token(self, *asked, **options):
            scopes.extend(asked)
            return AccessToken("stand-in", 2**40)

    for name in ("AzureCliCredential", "AzureDeveloperCliCredential", "DefaultAzureCredential"):
        monkeypatch.setattr(identity, name, StandIn)
    provider = azure_token_provider()
    assert [provider(), provider()] == ["stand-in"] * 2
    assert scopes == ["https://ai.azure.com/.default"]
