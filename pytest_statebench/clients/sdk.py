"""The connection to a server. Importing the openai SDK takes seconds, so the first request does that."""

import json
import ssl
import weakref
from copy import copy
from functools import cache, partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.request import getproxies, proxy_bypass

import httpx2
import openai
from pydantic_core import PydanticSerializationError, SchemaSerializer, core_schema

from pytest_statebench.clients import backoff
from pytest_statebench.clients.credentials import Credential, SignInError
from pytest_statebench.clients.errors import causes
from pytest_statebench.clients.failures import Failure, Fault, diagnose
from pytest_statebench.clients.items import as_sent
from pytest_statebench.clients.keepalive import KeepAlive, NoConnection
from pytest_statebench.records.transcript import Json

_FAST_JSON = SchemaSerializer(core_schema.any_schema())
_ABSENT = (openai.NotGiven, openai.Omit)
_BROKEN = (NoConnection, OSError, HTTPException, httpx2.DecodingError, openai.APIConnectionError)
_UNREACHABLE = (NoConnection, httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_TIMED_OUT = (TimeoutError, httpx2.TimeoutException)
_STATUS_ERRORS = {
    400: openai.BadRequestError,
    404: openai.NotFoundError,
    422: openai.UnprocessableEntityError,
}


class Connection:
    """Posts to one base URL, with the SDK's headers, errors and response types.

    The SDK's own request path costs more CPU than all the rest of an episode, so a plain request goes
    around it. A proxy, a redirect or a client that an agent swapped in takes the SDK's path.
    """

    def __init__(self, base_url: str, credential: Credential, timeout: float) -> None:
        self._credential = credential
        connect_timeout = min(timeout, backoff.CONNECT_TIMEOUT)
        self.client = openai.OpenAI(
            base_url=base_url,
            api_key=credential.key or credential.token,
            timeout=httpx2.Timeout(timeout, connect=connect_timeout),
            http_client=_http_client(),
        )
        url = self._url = self.client.base_url
        proxied = {url.scheme, "all"} & getproxies().keys() and not proxy_bypass(url.host)
        self._bypassed = None if proxied else self.client
        # The X-Stainless headers only describe the SDK.
        self._headers = {"Accept-Encoding": "gzip"} | {
            name: value
            for name, value in self.client.default_headers.items()
            if isinstance(value, str) and not name.lower().startswith(("x-stainless", "authorization"))
        }
        kind = partial(HTTPSConnection, context=_tls()) if url.scheme == "https" else HTTPConnection
        self._direct = KeepAlive(partial(kind, url.netloc.decode(), timeout=connect_timeout), timeout)

    def post(self, path: str, body: Json) -> bytes:
        """One attempt. It raises `Failure`, or the SDK's error if the request itself is at fault."""
        content, response = _encoded(body), None
        try:
            if self.client is self._bypassed:
                headers = self._headers | {"Authorization": f"Bearer {self._credential.token()}"}
                target = self._url.raw_path.decode() + path
                reply, answer = self._direct.post(target, content, headers)
                if reply.status == 200 and "Content-Encoding" not in reply.headers:
                    return answer
                response = self._as_the_sdk_has_it(reply, answer, path)
            if not response or response.has_redirect_location:
                response = self._send_through_client(path, content)
        except SignInError as error:
            raise Failure(Fault.SIGN_IN, str(error)) from None
        except _BROKEN as error:
            raise _connection_failure(error) from None
        if response.is_success:
            return response.content
        raise self._refusal(response)

    def _as_the_sdk_has_it(self, reply: HTTPResponse, body: bytes, path: str) -> httpx2.Response:
        """This also decompresses the body."""
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in reply.getheaders()]
        request = httpx2.Request("POST", self._url.join(path))
        return httpx2.Response(reply.status, headers=headers, content=body, request=request)

    def _send_through_client(self, path: str, content: bytes) -> httpx2.Response:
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
    client = openai.DefaultHttpxClient(verify=_tls())
    # STATE-Bench's clients have no `close`. A twin outlives this client, to close the sockets they share.
    weakref.finalize(client, copy(client).close).atexit = False
    return client


def _encoded(body: Json) -> bytes:
    given = {name: value for name, value in body.items() if not isinstance(value, _ABSENT)}
    try:
        return _FAST_JSON.to_json(given, by_alias=True, exclude_unset=True, fallback=as_sent)
    except (PydanticSerializationError, TypeError):
        text = json.dumps(given, ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=as_sent)
        return text.encode(errors="backslashreplace")  # A lone surrogate becomes its JSON escape.


def _connection_failure(error: Exception) -> Failure:
    cause = next((link for link in causes(error) if isinstance(link, httpx2.RequestError)), error)
    if isinstance(cause, _UNREACHABLE):
        fault = Fault.UNREACHABLE
    else:
        fault = Fault.TIMEOUT if isinstance(cause, _TIMED_OUT) else Fault.FAILING
    said = next((link for link in causes(cause) if isinstance(link, OSError)), cause)
    return Failure(fault, str(said) or type(said).__name__)
