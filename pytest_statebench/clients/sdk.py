"""Everything that touches the openai SDK. Importing it takes seconds, so the first request does that."""

import json
import ssl
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import httpx2
import openai
from openai.types.responses import Response

from pytest_statebench.clients import backoff
from pytest_statebench.clients.credentials import Credential, SignInError
from pytest_statebench.clients.errors import causes
from pytest_statebench.clients.failures import Failure, Fault, diagnose
from pytest_statebench.clients.items import Json, plain

# What `responses.create` passes, with the SDK's retries off. Agents that use `_client` keep them.
_OPTIONS: openai.RequestOptions = {"max_retries": 0, "security": {"bearer_auth": True}}
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=30)


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class _Lanes(httpx2.Client):
    """Gives each request in flight a connection pool of its own.

    One shared pool polls every idle socket under a lock, twice a request, so its cost grows with the
    square of the number of threads.
    """

    def __init__(self) -> None:
        super().__init__(verify=_tls(), follow_redirects=True)
        self._idle: deque[httpx2.Client] = deque()
        weakref.finalize(self, _close_all, self._idle)

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            lane = self._idle.pop()
        except IndexError:
            lane = httpx2.Client(verify=_tls(), follow_redirects=True, limits=_LIMITS)
        try:
            return lane.send(request, **options)
        finally:
            self._idle.append(lane)

    def close(self) -> None:
        super().close()
        _close_all(self._idle)


def _close_all(lanes: deque[httpx2.Client]) -> None:
    while lanes:
        lanes.pop().close()


def open_client(base_url: str, credential: Credential, timeout: float) -> openai.OpenAI:
    limit = httpx2.Timeout(timeout, connect=min(timeout, backoff.CONNECT_TIMEOUT))
    return openai.OpenAI(base_url=base_url, api_key=credential.for_sdk(), timeout=limit, http_client=_Lanes())


def post(client: openai.OpenAI, path: str, body: Json, redact: Callable[[str], str]) -> bytes:
    """One attempt. It raises `Failure`, or the SDK's own error if the request is at fault.

    `responses.create` would spend more on checking the body's types than all the rest costs.
    """
    given = {
        name: value for name, value in body.items() if not isinstance(value, openai.NotGiven | openai.Omit)
    }
    text = json.dumps(given, ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=plain)
    content = text.encode(errors="backslashreplace")  # A lone surrogate becomes its JSON escape.
    try:
        return client.post(path, cast_to=httpx2.Response, content=content, options=_OPTIONS).content
    except SignInError as error:
        raise Failure(Fault.SIGN_IN, str(error)) from None
    except openai.APIConnectionError as error:
        raise _connection_failure(error) from None
    except openai.APIStatusError as error:
        if failure := diagnose(error.status_code, error.body, error.response.headers):
            raise failure from None
        error.message, error.body = redact(error.message), _redacted(error.body, redact)
        error.args = (error.message,)
        raise


def _connection_failure(error: openai.APIConnectionError) -> Failure:
    cause = next((link for link in causes(error) if isinstance(link, httpx2.RequestError)), error)
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        fault = Fault.UNREACHABLE
    else:
        fault = Fault.TIMEOUT if isinstance(error, openai.APITimeoutError) else Fault.FAILING
    return Failure(fault, str(cause) or type(cause).__name__)


def _redacted(value: object, redact: Callable[[str], str]) -> object:
    if isinstance(value, Mapping):
        return {name: _redacted(item, redact) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, redact) for item in value]
    return redact(value) if isinstance(value, str) else value


def response_of(body: Json) -> Response:
    return Response.construct(**body)
