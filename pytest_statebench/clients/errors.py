"""The clients' errors, and the rule that tells any provider's outage from an agent's bug."""

import errno
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from traceback import walk_tb

from pytest_statebench.clients.failures import MODEL_CODES, Trouble, diagnose, json_or_text
from pytest_statebench.errors import AgentError, InfrastructureError

# Classes are matched by name, with their bases, so that no provider's library has to be imported.
_CONNECTION_ERRORS = {
    *(
        "ConnectionError",
        "gaierror",
        "SSLError",
        "IncompleteRead",
        "URLError",
    ),  # the standard library, and others
    *("APIConnectionError", "APITimeoutError"),  # openai, anthropic, litellm
    *("ConnectError", "ConnectTimeout", "ReadTimeout", "RemoteProtocolError", "ProxyError"),  # httpx
    *("ChunkedEncodingError", "NewConnectionError", "ConnectTimeoutError", "ReadTimeoutError"),  # urllib3
    *("ClientConnectionError", "ClientPayloadError"),  # aiohttp
    *("EndpointConnectionError", "ConnectionClosedError"),  # botocore
    *("ServiceRequestError", "ServiceResponseError"),  # azure-core
}
_COMMON_NAMES = {
    *("Timeout", "TimeoutException", "NetworkError", "ProtocolError", "TransportError", "HTTPException"),
    *("InvalidURL", "TooManyRedirects", "DecodingError", "ContentDecodingError"),
}
"""These count only in a library that speaks to the network."""
_NETWORK_LIBRARIES = {
    *("socket", "ssl", "http", "urllib", "urllib3", "requests", "aiohttp", "google"),
    *("httpx", "httpx2", "httpcore", "httpcore2"),
}
_SET_UP_WORDS = {"ssl", "tls", "cert", "proxy", "proxies"}
_NO_ROUTE = (errno.ETIMEDOUT, errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)


class ContentFilterError(InfrastructureError):
    """The provider's content filter blocked a request or its reply."""


class ConnectionFailure(InfrastructureError):
    """A library other than our client could not get a request through. Several in a row stop the run."""


class UnsupportedReasoningEffortError(InfrastructureError):
    """The model does not take the reasoning effort that was asked for."""

    def __init__(self, *args: object, fatal: bool = True) -> None:
        super().__init__(*args, fatal=fatal)


class ContextOverflowError(AgentError):
    """The conversation no longer fits the model's context window."""


def as_outage(error: BaseException) -> InfrastructureError | None:
    """The outage behind `error`, or None if it is an ordinary exception.

    The message quotes nothing from a provider's exception, which may hold a key that we do not know.
    """
    return next(filter(None, map(_outage, causes(error))), None)


def causes(error: BaseException) -> Iterator[BaseException]:
    """`error`, then everything that a traceback would show with it."""
    pending, seen = [error], set()
    for link in pending:
        if id(link) not in seen:
            seen.add(id(link))
            yield link
            pending += link.exceptions if isinstance(link, BaseExceptionGroup) else ()
            behind = link.__cause__ if link.__suppress_context__ else link.__context__
            pending += [] if behind is None else [behind]


def _outage(error: BaseException) -> InfrastructureError | None:
    if isinstance(error, InfrastructureError):
        return error
    if not isinstance(error, Exception):
        return None
    name = type(error).__name__
    if _dig(error, "response", "Error", "Code") == "ThrottlingException":  # botocore
        return InfrastructureError(f"{name}: over the rate limit")
    if status := _status(error):
        return _refusal(name, status, error)
    if name == "OpenAIError" and "api_key" in str(error):
        return InfrastructureError(f"{name}: the client has no key", fatal=True)
    if _is_connection_error(error):
        return ConnectionFailure(f"{name}: the connection failed or timed out")
    if any(_handles_transport(module, function) for module, function in _frames(error)):
        return ConnectionFailure(f"{name}: bad TLS or proxy settings, or a reply that is not JSON")
    return None


def _refusal(name: str, status: int, error: Exception) -> InfrastructureError | None:
    """Another client's error reply, read as the built-in client reads its own."""
    trouble, said = diagnose(status, _body(error), {}).trouble, f"{name}: HTTP {status}"
    if trouble in (Trouble.BAD_REQUEST, Trouble.OVERFLOW, Trouble.BAD_CALL):
        return None
    if trouble is Trouble.FILTERED:
        return ContentFilterError(f"{name}: a content filter blocked the request")
    if trouble in (Trouble.THROTTLED, Trouble.FAILING):
        return InfrastructureError(said)
    lasting = (Trouble.QUOTA, Trouble.KEY, Trouble.PROXY, Trouble.NO_TOOLS, Trouble.UNAVAILABLE)
    if trouble in lasting or str(_dig(error, "code")) in MODEL_CODES:
        return InfrastructureError(f"{said}; the model {trouble.value}", fatal=True)
    # An agent's own exception may carry a number such as 404 with no server behind it.
    from_server = any(_dig(error, part) is not None for part in ("response", "headers", "body"))
    return ConnectionFailure(f"{said}; the model {trouble.value}") if from_server or status >= 500 else None


def _status(error: Exception) -> int:
    """The HTTP error status, wherever the library keeps it, or 0."""
    places = (
        *(["status_code"], ["status"], ["http_status"], ["code"]),
        *(["response", "status_code"], ["response", "status"]),
        ["response", "ResponseMetadata", "HTTPStatusCode"],
    )
    found = (_dig(error, *place) for place in places)
    return next((int(status) for status in found if isinstance(status, int) and 300 <= status < 600), 0)


def _body(error: Exception) -> object:
    """What the server said, wherever the library keeps it."""
    body = _dig(error, "body") or _dig(error, "response", "text")
    if _dig(error, "fp", "length") != 0 and callable(peek := _dig(error, "fp", "peek")):
        with suppress(Exception):
            body = peek()  # urllib leaves the reply unread, and the next look must find it so too.
    if isinstance(body, str | bytes):
        return json_or_text(body)
    if isinstance(body, dict | list):
        return body
    return {part: _dig(error, part) for part in ("code", "type")} | {"message": _dig(error, "args")}


def _dig(value: object, *names: str) -> object:
    try:
        for name in names:
            value = value[name] if isinstance(value, Mapping) else getattr(value, name)
    except Exception:  # Some libraries' properties raise when there was no response.
        return None
    return value


def _is_connection_error(error: Exception) -> bool:
    if isinstance(error, OSError) and error.errno in _NO_ROUTE:
        return True
    # Sockets raise the same class as an agent's own deadline does; only the place differs.
    if isinstance(error, TimeoutError) and any(
        _is_network_library(module) for module, _ in _frames(error)[-1:]
    ):
        return True
    return any(
        kind.__name__ in _CONNECTION_ERRORS
        or (kind.__name__ in _COMMON_NAMES and _is_network_library(kind.__module__))
        for kind in type(error).__mro__
    )


def _frames(error: Exception) -> list[tuple[str, str]]:
    """The module and the function of each frame that `error` has left, outermost first."""
    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    return [(frame.f_globals.get("__name__", ""), frame.f_code.co_name) for frame in frames]


def _handles_transport(module: str, function: str) -> bool:
    """Whether it loads certificates, sets up a proxy or parses a reply. Those raise built-in classes."""
    words = re.split(r"[._]", f"{module}.{function}")
    return _is_network_library(module) and (function == "json" or not _SET_UP_WORDS.isdisjoint(words))


def _is_network_library(module: str) -> bool:
    return module.partition(".")[0] in _NETWORK_LIBRARIES
