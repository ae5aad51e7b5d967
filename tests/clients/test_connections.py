"""The ways in which real servers frame a reply, secure a connection and end one."""

import gzip
import json
import os
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.errors import InfrastructureError

from support.server import ModelServer, Verbatim, raw, say

TEXT = {"type": "output_text", "text": "Voilà"}
BODY = json.dumps({"id": "r", "output": [{"type": "message", "content": [TEXT]}]}).encode()
OK = b"HTTP/1.1 200 OK\r\n"
SIZED = b"Content-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
CHUNKS = b"Transfer-Encoding: chunked\r\n\r\n5\r\n%s\r\n%x\r\n%s\r\n" % (BODY[:5], len(BODY) - 5, BODY[5:])

WHOLE = {
    "compressed": raw(gzip.compress(BODY), headers={"Content-Encoding": "gzip"}),
    "chunked": Verbatim(OK + CHUNKS + b"0\r\n\r\n"),
    "announced close": Verbatim(OK + b"Connection: close\r\n" + SIZED),
    "ended by closing": Verbatim(b"HTTP/1.0 200 OK\r\n\r\n" + BODY),
    "after a 100": Verbatim(b"HTTP/1.1 100 Continue\r\n\r\n" + OK + SIZED),
    "after early hints": Verbatim(b"HTTP/1.1 103 Early Hints\r\nContent-Encoding: gzip\r\n\r\n" + OK + SIZED),
    "with trailers": Verbatim(OK + CHUNKS + b"0\r\nX-Time: 1\r\n\r\n"),
    "with bare line feeds": Verbatim((OK + SIZED).replace(b"\r\n", b"\n")),
    "with no reason": Verbatim(b"HTTP/1.1 200\r\n" + SIZED),
    "followed by another": Verbatim(OK + SIZED + OK + SIZED.replace(b"Voil", b"Nope")),
    "followed by junk": Verbatim(OK + SIZED + b"junk"),
}
BROKEN = {
    "cut short": Verbatim(OK + SIZED[:-5]),
    "chunks cut short": Verbatim(OK + CHUNKS),
    "not compressed": raw(BODY, headers={"Content-Encoding": "gzip"}),
    "head cut short": Verbatim(OK + b"Server: x\r\n"),
    "only a 100": Verbatim(b"HTTP/1.1 100 Continue\r\n\r\n"),
    "an upgrade": Verbatim(b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: h2c\r\n\r\n"),
    "not HTTP": Verbatim(b"SSH-2.0\r\n"),
}


@pytest.mark.parametrize("framing", WHOLE)
def test_a_reply_is_read_however_it_is_framed(model, framing):
    client, server = model(WHOLE[framing], say("next"))
    assert [client.complete_chat("Hello") for _ in range(2)] == ["Voilà", "next"]
    assert len(server.requests) == 2


@pytest.mark.parametrize("damage", BROKEN)
def test_a_broken_reply_is_an_outage_and_is_tried_again(model, meter, damage):
    client, server = model(BROKEN[damage], say("again"))
    assert client.complete_chat("Hello") == "again"
    assert (len(server.requests), len(meter.pauses)) == (2, 1)


def test_a_compressed_error_is_read(model):
    refusal = gzip.compress(b'{"error": {"message": "No such field."}}')
    client, _ = model(raw(refusal, 400, {"Content-Encoding": "gzip"}))
    with pytest.raises(InfrastructureError, match="No such field"):
        client.complete_chat("Hello")


def test_a_connection_that_the_server_closed_while_idle_costs_no_try(model, meter):
    client, server = model(say("ok"))
    client.complete_chat("Hello")
    server.connections[0].shutdown(socket.SHUT_RDWR)
    assert client.complete_chat("Hello") == "ok"
    assert (len(server.connections), meter.pauses) == (2, [])


def test_a_late_reply_is_not_taken_for_the_next_requests(model):
    retried = threading.Event()

    def slow_at_first(request):
        if request.number:
            retried.set()
        retried.wait(60)
        return say("fresh" if request.number else "late")

    client, _ = model(slow_at_first, timeout="0.5")
    assert [client.complete_chat("Hello") for _ in range(2)] == ["fresh", "fresh"]


def test_a_refusal_is_heard_though_the_request_was_not_read_to_its_end(model):
    def refuse():
        with listener.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 7\r\n\r\nTrim it")

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        pool.submit(refuse)
        client, _ = model(
            say("unused"), base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout="2"
        )
        with pytest.raises(InfrastructureError, match="413: Trim it"):
            client.complete_chat("x" * 20_000_000)


def test_many_threads_are_in_flight_at_once_and_keep_their_connections(model):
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


def test_https_keeps_its_connection(secure):
    with secure() as server:
        os.environ.update(server.env())
        client = connect(read_config("AGENT"))
        assert [client.complete_chat("x" * size) for size in (1, 100_000, 1)] == ["ok"] * 3
        assert len(server.connections) == 1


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
