"""Broken replies, many threads, redirects, proxies and TLS."""

import os
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import trustme

from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.errors import InfrastructureError

from support.server import ModelServer, Verbatim, raw, say

BROKEN = {
    "cut short": Verbatim(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"),
    "not compressed": raw(b"{}", headers={"Content-Encoding": "gzip"}),
    "not HTTP": Verbatim(b"SSH-2.0\r\n"),
}


@pytest.mark.parametrize("damage", BROKEN)
def test_a_broken_reply_is_an_outage_and_is_tried_again(model, meter, damage):
    client, server = model(BROKEN[damage], say("again"))
    assert client.complete_chat("Hello") == "again"
    assert (len(server.requests), len(meter.pauses)) == (2, 1)


def test_many_threads_are_in_flight_at_once_and_keep_their_connections(model, monkeypatch):
    monkeypatch.setattr(
        "httpcore2._sync.http11.time", SimpleNamespace(monotonic=lambda: 0)
    )  # None grows old.
    threads = 110  # More than the SDK's own pool keeps alive.
    together = threading.Barrier(threads, timeout=60)
    client, server = model(lambda request: (together.wait(), say(request.body["input"]))[1])
    texts = [str(number) for number in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(2):
            assert list(pool.map(client.complete_chat, texts)) == texts
    assert len(server.connections) == threads


def test_a_redirect_is_followed(model):
    moved = raw(b"", 307, {"Location": "/moved/responses"})
    client, _ = model(lambda request: say("ok") if request.path.startswith("/moved") else moved)
    assert client.complete_chat("Hello") == "ok"


def test_a_proxy_is_used(serve):
    target, proxy = serve(lambda request: say("direct")), serve(lambda request: say("proxied"))
    os.environ.update(target.env(), http_proxy=proxy.url, no_proxy="")
    assert connect(read_config("AGENT")).complete_chat("Hello") == "proxied"
    assert [request.path for request in proxy.requests] == [f"{target.url}/v1/responses"]


@pytest.fixture
def secure(tmp_path):
    """Gives a server whose certificate is for `name`, from the one authority that the client trusts or not."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    os.environ["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")

    def server(name="127.0.0.1", trusted=True):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        (authority if trusted else trustme.CA()).issue_cert(name).configure_cert(context)
        return ModelServer(lambda request: say("ok"), tls=context)

    return server


def test_the_authority_in_ssl_cert_file_is_trusted(secure):
    with secure() as server:
        os.environ.update(server.env())
        assert connect(read_config("AGENT")).complete_chat("Hello") == "ok"


@pytest.mark.parametrize("flaw", [{"name": "another.test"}, {"trusted": False}], ids=["name", "authority"])
def test_nothing_is_sent_to_a_server_with_a_bad_certificate(secure, meter, flaw):
    with secure(**flaw) as server:
        os.environ.update(server.env())
        with pytest.raises(
            InfrastructureError, match=r"cannot be reached.*CERTIFICATE_VERIFY_FAILED"
        ) as caught:
            connect(read_config("AGENT")).complete_chat("Hello")
    assert caught.value.fatal
    assert not server.requests
