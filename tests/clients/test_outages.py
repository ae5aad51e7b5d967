"""`as_outage` on the exceptions of clients that are not ours."""

import asyncio
import socket
import urllib.error
import urllib.request
from types import SimpleNamespace

import httpx2
import openai
import pytest

from pytest_statebench.clients.errors import ContentFilterError, as_outage
from pytest_statebench.errors import InfrastructureError

from support.server import DROP, KEY, error


def with_openai(url, timeout):
    with openai.OpenAI(base_url=url, api_key=KEY, max_retries=0, http_client=http(timeout)) as client:
        client.responses.create(model="m", input="")


def with_httpx(url, timeout):
    with http(timeout) as client:
        client.post(url, json={}).raise_for_status()


def with_requests(url, timeout):
    pytest.importorskip("requests").post(url, json={}, timeout=timeout).raise_for_status()


def with_urllib(url, timeout):
    try:
        urllib.request.urlopen(url, b"{}", timeout)
    except urllib.error.HTTPError as refusal:
        refusal.close()
        raise


def http(timeout):
    return httpx2.Client(timeout=timeout, verify=False)  # Plain HTTP needs no certificates loaded.


def outage_of(action, *args):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        action(*args)
    return as_outage(caught.value)


def shaped(name, module="vendor", **attributes):
    return type(name, (Exception,), {"__module__": module} | attributes)()


@pytest.mark.parametrize("post", [with_openai, with_httpx, with_requests, with_urllib])
def test_real_libraries(serve, post):
    statuses = {401: True, 403: True, 408: False, 429: False, 503: False, 400: None, 404: None}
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
