"""`as_outage` on the exceptions of clients that are not ours."""

import asyncio
import os
import socket
import urllib.error
import urllib.request
from contextlib import nullcontext
from types import SimpleNamespace

import httpx2
import openai
import pytest

from pytest_statebench.clients.errors import ContentFilterError, as_outage
from pytest_statebench.errors import InfrastructureError

from support.server import DROP, KEY, error, raw, say


def with_openai(url, timeout):
    with openai.OpenAI(base_url=url, api_key=KEY, max_retries=0, http_client=http(timeout)) as client:
        client.responses.create(model="m", input="")


def with_httpx(url, timeout):
    with http(timeout) as client:
        client.post(url, json={}).raise_for_status()


def with_requests(url, timeout):
    pytest.importorskip("requests").post(url, json={}, timeout=timeout).raise_for_status()


def with_urllib(url, timeout):
    urllib.request.build_opener().open(url, b"{}", timeout)


def http(timeout):
    return httpx2.Client(timeout=timeout, verify=False)  # Plain HTTP needs no certificates loaded.


def outage_of(action, *args):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        action(*args)
    with caught.value if isinstance(caught.value, urllib.error.HTTPError) else nullcontext():
        outage = as_outage(caught.value)
        assert str(as_outage(caught.value)) == str(outage)
    return outage


def shaped(name, module="vendor", **attributes):
    return type(name, (Exception,), {"__module__": module} | attributes)()


@pytest.mark.parametrize("post", [with_openai, with_httpx, with_requests, with_urllib])
def test_real_libraries(serve, post):
    statuses = {401: True, 403: True, 408: False, 429: False, 503: False, 400: False, 404: False, 407: True}
    server = serve(*(error(status, KEY) for status in statuses), DROP)
    outages = {status: outage_of(post, server.url, 30) for status in statuses}
    assert {status: outage and outage.fatal for status, outage in outages.items()} == statuses
    assert KEY not in str(outages)
    assert outage_of(post, server.url, 30).fatal is False
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert outage_of(post, url, 0.02).fatal is False
        silent.listen()
        assert outage_of(post, url, 0.02).fatal is False


@pytest.mark.parametrize("post", [with_openai, with_httpx, with_requests, with_urllib])
def test_only_a_refusal_that_points_at_the_request_is_no_outage(serve, post):
    theirs = [raw(b"<html>Sorry</html>", status) for status in (400, 413, 421, 431)]
    theirs += [error(400, "Something is amiss."), raw(b"", 400), raw(b"", 307, {"Location": "/"})]
    for reply in theirs:
        assert outage_of(post, serve(reply).url, 30).fatal is False
    for reply in (error(400, param="input[0].role"), error(400, code="context_length_exceeded")):
        assert outage_of(post, serve(reply).url, 30) is None


@pytest.mark.parametrize("post", [with_openai, with_httpx, with_requests, with_urllib])
@pytest.mark.parametrize("proxy", ["nonsense://{}", "http://{}port"])
def test_a_bad_proxy_variable(serve, post, proxy):
    server = serve(say("ok"))
    os.environ.update(http_proxy=proxy.format(server.url.removeprefix("http://")), no_proxy="")
    assert outage_of(post, server.url, 30).fatal is False


def test_missing_certificates_a_missing_key_and_a_page_for_a_reply(serve, tmp_path):
    requests = pytest.importorskip("requests")
    url = serve(raw(b"<html>Sign in</html>")).url
    for post in (httpx2.post, requests.post):
        assert outage_of(lambda post: post(url, json={}).json(), post)
        assert outage_of(lambda post: post(url, json={"set": {1}}), post) is None
    assert outage_of(lambda: openai.OpenAI(base_url=url)).fatal
    os.environ.update(dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"], str(tmp_path / "none.pem")))
    for post in (httpx2.post, requests.post):
        assert outage_of(post, url.replace("http", "https"))


@pytest.mark.parametrize(
    ("exception", "fatal"),
    [
        (shaped("RateLimitError", status_code=429, code="insufficient_quota"), True),
        (shaped("NotFoundError", status_code=404, code="model_not_found"), True),
        (shaped("OverloadedError", status_code=529), False),
        (shaped("ClientResponseError", "aiohttp.client_exceptions", status=502), False),
        (shaped("ClientConnectionError", "aiohttp.client_exceptions"), False),
        (shaped("ClientError", response={"ResponseMetadata": {"HTTPStatusCode": 403}}), True),
        (shaped("ClientError", response={"Error": {"Code": "ThrottlingException"}}), False),
        (shaped("ServerError", "google.genai.errors", code=503, status="UNAVAILABLE"), False),
        (shaped("TransportError", "google.auth.exceptions"), False),
        (shaped("Wrapped", response=SimpleNamespace(status=429)), False),
    ],
)
def test_other_libraries_by_their_shape(exception, fatal):
    assert as_outage(exception).fatal is fatal


def test_a_content_filter():
    assert isinstance(
        as_outage(shaped("Refused", status_code=400, code="content_filter")), ContentFilterError
    )


@pytest.mark.parametrize(
    "exception",
    [
        KeyError(500),
        ValueError("HTTP 429: connection error"),
        FileNotFoundError(2, "No such file"),
        TimeoutError("my planner took too long"),
        SystemExit(500),
        shaped("NoSuchOrder", code=404),
        shaped("Timeout", "filelock._error"),
        shaped("Odd", status="500", code=["x"], response=property(lambda self: 1 / 0)),
    ],
)
def test_an_ordinary_bug_is_no_outage(exception):
    assert as_outage(exception) is None


def test_an_agents_own_deadline_is_no_outage():
    assert outage_of(asyncio.run, asyncio.wait_for(asyncio.Event().wait(), 0.001)) is None


def test_the_chain_is_followed_as_a_traceback_would():
    down, wrapper = InfrastructureError("down"), RuntimeError()
    wrapper.__context__ = ExceptionGroup("tasks", [ValueError(), down])
    assert as_outage(wrapper) is down
    wrapper.__cause__ = None  # raise ... from None
    assert as_outage(wrapper) is None
    wrapper.__cause__ = wrapper
    assert as_outage(wrapper) is None
    wrapper.__cause__ = down
    assert as_outage(wrapper) is down
