"""The clients' errors, and the rule that tells any provider's outage from an agent's bug."""

import errno
from collections.abc import Iterator, Mapping
from traceback import walk_tb

from pytest_statebench.errors import AgentError, InfrastructureError

QUOTA_CODES = frozenset(
    {"insufficient_quota", "credit_balance_exhausted", "billing_not_active"}
    | {f"{scope}_spend_limit_exceeded" for scope in ("organization", "project", "api_key")}
)
MODEL_CODES = frozenset({"model_not_found", "DeploymentNotFound"})
FILTER_CODES = frozenset({"content_filter", "content_policy_violation"})

# Classes are matched by name, with their bases, so that no provider's library has to be imported.
_CONNECTION_ERRORS = {
    *("ConnectionError", "gaierror", "SSLError", "IncompleteRead"),  # the standard library, and others
    *("APIConnectionError", "APITimeoutError"),  # openai, anthropic, litellm
    *("ConnectError", "ConnectTimeout", "ReadTimeout", "RemoteProtocolError", "ProxyError"),  # httpx
    *("ChunkedEncodingError", "NewConnectionError", "ConnectTimeoutError", "ReadTimeoutError"),  # urllib3
    *("ClientConnectionError", "ClientPayloadError"),  # aiohttp
    *("EndpointConnectionError", "ConnectionClosedError"),  # botocore
    *("ServiceRequestError", "ServiceResponseError"),  # azure-core
}
_COMMON_NAMES = {"Timeout", "TimeoutException", "NetworkError", "ProtocolError", "TransportError"}
"""These count only in a library that speaks to the network."""
_NETWORK_LIBRARIES = {
    *("socket", "ssl", "http", "urllib", "urllib3", "requests", "aiohttp", "google"),
    *("httpx", "httpx2", "httpcore", "httpcore2"),
}
_NO_ROUTE = (errno.ETIMEDOUT, errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)


class ContentFilterError(InfrastructureError):
    """The provider's content filter blocked a request or its reply."""


class ConnectionFailure(InfrastructureError):
    """A library other than our client could not get through to its server."""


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
    name, status = type(error).__name__, _status(error)
    labels = (_dig(error, "code"), _dig(error, "type"), _dig(error, "response", "Error", "Code"))
    codes = {label for label in labels if isinstance(label, str)}
    if status and codes & FILTER_CODES:
        return ContentFilterError(f"{name}: a content filter blocked the request")
    if status == 402 or (status and codes & QUOTA_CODES):
        return InfrastructureError(f"{name}: HTTP {status}; the account's quota is spent", fatal=True)
    if status and codes & MODEL_CODES:
        return InfrastructureError(f"{name}: HTTP {status}; check the model's name", fatal=True)
    if status in (401, 403):
        return InfrastructureError(f"{name}: HTTP {status}; check the key and its rights", fatal=True)
    if status in (408, 429) or status >= 500 or "ThrottlingException" in codes:
        return InfrastructureError(f"{name}: HTTP {status}")
    if _is_connection_error(error):
        return ConnectionFailure(f"{name}: the connection failed or timed out")
    return None


def _status(error: Exception) -> int:
    """The HTTP error status, wherever the library keeps it, or 0."""
    places = (
        *(["status_code"], ["status"], ["http_status"], ["code"]),
        *(["response", "status_code"], ["response", "status"]),
        ["response", "ResponseMetadata", "HTTPStatusCode"],
    )
    found = (_dig(error, *place) for place in places)
    return next((int(status) for status in found if isinstance(status, int) and 400 <= status < 600), 0)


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
    if isinstance(error, TimeoutError):
        # Sockets raise the same class as an agent's own deadline does; only the place differs.
        modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
        if modules and _is_network_library(modules[-1]):
            return True
    return any(
        kind.__name__ in _CONNECTION_ERRORS
        or (kind.__name__ in _COMMON_NAMES and _is_network_library(kind.__module__))
        for kind in type(error).__mro__
    )


def _is_network_library(module: str) -> bool:
    return module.partition(".")[0] in _NETWORK_LIBRARIES
