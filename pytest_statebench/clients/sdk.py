"""Everything that touches the openai SDK. Importing it takes seconds, so the first request does that."""

import json
import ssl
import weakref
from collections import deque
from copy import copy
from functools import cache

import httpx2
import openai
from openai.types.responses import Response, Tool

from pytest_statebench.clients import backoff
from pytest_statebench.clients.credentials import Credential, SignInError
from pytest_statebench.clients.errors import causes
from pytest_statebench.clients.failures import Failure, Fault, diagnose
from pytest_statebench.clients.items import Json, plain

_ABSENT = (openai.NotGiven, openai.Omit)
_STATUS_ERRORS = {
    400: openai.BadRequestError,
    404: openai.NotFoundError,
    422: openai.UnprocessableEntityError,
}


class Connection:
    """Posts to one base URL, with the SDK's headers and HTTP library but not through its request methods.

    Those rebuild the URL and headers and check the body's types each time, which costs more than all
    the rest of an episode.
    """

    def __init__(self, base_url: str, credential: Credential, timeout: float) -> None:
        self._credential = credential
        self._timeout = httpx2.Timeout(timeout, connect=min(timeout, backoff.CONNECT_TIMEOUT))
        self.client = self._own_client = openai.OpenAI(
            base_url=base_url,
            api_key=credential.key or credential.token,
            timeout=self._timeout,
            http_client=_http_client(),
        )
        self._url = cache(self.client.base_url.join)
        # The X-Stainless headers only describe the SDK, and each costs a check in every request.
        self._headers = httpx2.Headers(
            {
                name: value
                for name, value in self.client.default_headers.items()
                if isinstance(value, str) and not name.startswith("X-Stainless")
            }
        )
        self._lanes: deque[httpx2.Client] = deque()

    def post(self, path: str, body: Json) -> bytes:
        """One attempt. It raises `Failure`, or the SDK's error if the request itself is at fault."""
        send = self._send if self.client is self._own_client else self._send_through_client
        try:
            response = send(path, _encoded(body))
        except SignInError as error:
            raise Failure(Fault.SIGN_IN, str(error)) from None
        except (httpx2.RequestError, openai.APIConnectionError, OSError) as error:
            raise _connection_failure(error) from None
        if response.is_success:
            return response.content
        raise self._refusal(response)

    def _send(self, path: str, content: bytes) -> httpx2.Response:
        """Each request in flight has a connection pool of its own.

        A shared pool walks all its connections under a lock, twice a request, and polls the idle ones.
        """
        extensions = {"timeout": self._timeout.as_dict()}
        request = httpx2.Request(
            "POST", self._url(path), headers=self._headers, content=content, extensions=extensions
        )
        request.headers["Authorization"] = f"Bearer {self._credential.token()}"
        try:
            lane = self._lanes.pop()
        except IndexError:
            lane = _http_client()
        try:
            return lane.send(request)
        finally:
            self._lanes.append(lane)

    def _send_through_client(self, path: str, content: bytes) -> httpx2.Response:
        """For a client that an agent has put in the place of ours."""
        options: openai.RequestOptions = {"max_retries": 0, "security": {"bearer_auth": True}}
        try:
            return self.client.post(path, cast_to=httpx2.Response, content=content, options=options)
        except openai.APIStatusError as error:
            return error.response

    def _refusal(self, response: httpx2.Response) -> Exception:
        status = response.status_code
        try:
            body = response.json()
        except (ValueError, RecursionError):
            body = response.text.strip()
        if failure := diagnose(status, body, response.headers):
            return failure
        error = body.get("error", body) if isinstance(body, dict) else body
        has_message = isinstance(error, dict) and "message" in error
        said = self._credential.redact(str(error["message"] if has_message else error))
        kind = _STATUS_ERRORS.get(status, openai.APIStatusError)
        shown = error | {"message": said} if has_message else said
        return kind(f"Error code: {status} - {said}", response=response, body=shown)


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _http_client() -> httpx2.Client:
    client = openai.DefaultHttpxClient(verify=_tls(), limits=httpx2.Limits(keepalive_expiry=30))
    # STATE-Bench's clients have no `close`. A twin outlives this client, to close the sockets they share.
    weakref.finalize(client, copy(client).close).atexit = False
    return client


def _encoded(body: Json) -> bytes:
    given = {name: value for name, value in body.items() if not isinstance(value, _ABSENT)}
    text = json.dumps(given, ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=plain)
    return text.encode(errors="backslashreplace")  # A lone surrogate becomes its JSON escape.


def _connection_failure(error: Exception) -> Failure:
    cause = next((link for link in causes(error) if isinstance(link, httpx2.RequestError)), error)
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        fault = Fault.UNREACHABLE
    else:
        fault = Fault.TIMEOUT if isinstance(cause, httpx2.TimeoutException) else Fault.FAILING
    return Failure(fault, str(cause) or type(cause).__name__)


_latest_tools: tuple[object, list[Tool]] = ([], [])


def response_of(body: Json) -> Response:
    """Every response echoes the tool schemas, and they seldom change, so their objects are built once."""
    global _latest_tools
    echoed, tools = _latest_tools
    if (given := body.get("tools") or []) != echoed:
        tools = Response.construct(tools=given).tools if isinstance(given, list) else []
        _latest_tools = (given, tools) if given else _latest_tools
    fields: Json = body | {"tools": []}
    response = Response.construct(**fields)
    response.tools.extend(tools)
    return response
