"""The connection to a server."""

import json
import os
import re
import ssl
import sys
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING
from urllib.request import getproxies, proxy_bypass

import httpx2
from pydantic_core import PydanticSerializationError, SchemaSerializer, core_schema

from pytest_statebench.clients import backoff
from pytest_statebench.clients.credentials import Credential, SignInError
from pytest_statebench.clients.errors import causes
from pytest_statebench.clients.failures import Failure, Fault, diagnose, error_body
from pytest_statebench.clients.items import as_sent
from pytest_statebench.clients.keepalive import HttpReply, KeepAlive, NoConnection
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.records.transcript import Json

if TYPE_CHECKING:
    from openai import OpenAI

_FAST_JSON = SchemaSerializer(core_schema.any_schema())
_HEADER_VARIABLES = {"OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS"}
_BROKEN = (NoConnection, OSError, httpx2.DecodingError)
_UNREACHABLE = (NoConnection, httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_TIMED_OUT = (TimeoutError, httpx2.TimeoutException)


class Connection:
    """Posts to one base URL, with the SDK's headers and errors.

    The SDK's own request path costs more CPU than all the rest of an episode, so a plain request goes
    around it. A proxy, a redirect or a client that an agent swapped in takes the SDK's path.
    """

    def __init__(self, base_url: str, credential: Credential, timeout: float) -> None:
        self._credential = credential
        connect_timeout = min(timeout, backoff.CONNECT_TIMEOUT)
        self._timeout = httpx2.Timeout(timeout, connect=connect_timeout)
        url = self._url = httpx2.URL(f"{base_url.removesuffix('/')}/")
        proxied = {url.scheme, "all"} & getproxies().keys() and not proxy_bypass(url.host)
        self._route = self._own_client if proxied else None
        self._headers = self._plain_headers()
        self._prefix = url.raw_path.decode()
        tls, port = (_tls(), 443) if url.scheme == "https" else (None, 80)
        self._direct = KeepAlive((url.raw_host.decode(), url.port or port), tls, connect_timeout, timeout)

    @property
    def client(self) -> "OpenAI":
        return self._route or self._own_client

    @client.setter
    def client(self, client: "OpenAI") -> None:
        self._route = client

    def post(self, path: str, body: Json) -> bytes:
        """One attempt. It raises `Failure` unless the server accepts the request."""
        content, response = _encoded(body), None
        try:
            if not self._route:
                headers = self._headers | {"Authorization": f"Bearer {self._credential.token()}"}
                reply = self._direct.post(self._prefix + path, content, headers)
                if reply.status == 200 and not reply.has(b"content-encoding"):
                    return bytes(reply.body)
                response = self._as_the_sdk_has_it(reply, path)
            if not response or response.has_redirect_location:
                from pytest_statebench.clients import sdk

                response = sdk.post(self.client, path, content)
        except SignInError as error:
            raise Failure(Fault.SIGN_IN, str(error)) from None
        except _BROKEN as error:
            raise _connection_failure(error) from None
        if response.is_success:
            return response.content
        raise self._refusal(response)

    @cached_property
    def _own_client(self) -> "OpenAI":
        from pytest_statebench.clients import sdk

        return sdk.new_client(self._url, self._credential, self._timeout, _tls())

    def _plain_headers(self) -> dict[str, str]:
        """The SDK's, less the key and the X-Stainless ones, which only describe the SDK."""
        headers = {
            "Host": self._url.netloc.decode(),
            "Accept": "application/json",
            "Accept-Encoding": "gzip",
            "Content-Type": "application/json",
            "User-Agent": f"OpenAI/Python {version('openai')}",
        }
        if _HEADER_VARIABLES.isdisjoint(os.environ):
            return headers
        given = {
            name: value.strip()
            for name, value in self.client.default_headers.items()
            if isinstance(value, str) and not name.lower().startswith(("x-stainless", "authorization"))
        }
        if any(re.search("[\r\n]", name + value) for name, value in given.items()):
            names = " or ".join(sorted(_HEADER_VARIABLES & os.environ.keys()))
            raise InfrastructureError(f"{names} puts a line break in a header; paste it again", fatal=True)
        replaced = set(map(str.lower, given))
        return {name: value for name, value in headers.items() if name.lower() not in replaced} | given

    def _as_the_sdk_has_it(self, reply: HttpReply, path: str) -> httpx2.Response:
        """This also decompresses the body."""
        request = httpx2.Request("POST", self._url.join(path))
        return httpx2.Response(
            reply.status, headers=reply.headers, content=bytes(reply.body), request=request
        )

    def _refusal(self, response: httpx2.Response) -> Failure:
        body = error_body(response.content)
        failure = diagnose(response.status_code, body, response.headers)
        if failure.fault is not Fault.BAD_REQUEST:
            return failure
        from pytest_statebench.clients import sdk

        error = body.get("error", body) if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {}
        said = self._credential.redact(str(fields.get("message", error)))
        shown = fields | {"message": said} if "message" in fields else said
        failure.sdk_error = sdk.status_error(response, said, shown)
        return failure


def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _encoded(body: Json) -> bytes:
    # Nobody can hold the SDK's marks for an absent argument before it has defined them.
    absent = tuple(getattr(sys.modules.get("openai"), name, ()) for name in ("NotGiven", "Omit"))
    given = {name: value for name, value in body.items() if not isinstance(value, absent)}
    try:
        return _FAST_JSON.to_json(given, by_alias=True, exclude_unset=True, fallback=as_sent)
    except (PydanticSerializationError, TypeError):
        try:
            text = json.dumps(given, ensure_ascii=False, allow_nan=False, default=as_sent)
        except (TypeError, ValueError, RecursionError) as error:
            raise AgentError(f"the request is not JSON: {error}") from None
        return text.encode(errors="backslashreplace")  # A lone surrogate becomes its JSON escape.


def _connection_failure(error: Exception) -> Failure:
    cause = next((link for link in causes(error) if isinstance(link, httpx2.RequestError)), error)
    if isinstance(cause, _UNREACHABLE):
        fault = Fault.UNREACHABLE
    else:
        fault = Fault.TIMEOUT if isinstance(cause, _TIMED_OUT) else Fault.FAILING
    said = next((link for link in causes(cause) if isinstance(link, OSError)), cause)
    return Failure(fault, str(said) or type(said).__name__)
