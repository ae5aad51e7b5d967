"""Posts a request through the openai SDK. That takes a second to load, so only first use imports this module."""

import json
import weakref
from copy import copy

import httpx2
import openai

from pytest_statebench.clients import backoff
from pytest_statebench.clients.credentials import Credential, SignInError
from pytest_statebench.clients.errors import causes
from pytest_statebench.clients.failures import Failure, Trouble, diagnose, json_or_text
from pytest_statebench.clients.items import as_sent
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.records.transcript import Json

# The SDK's own limits would queue requests above 1,000, and reconnect for those above 100.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
_UNREACHABLE = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class Connection:
    """Holds the SDK client for one base URL. An agent may replace it."""

    _sdk = openai.OpenAI

    def __init__(self, base_url: str, credential: Credential, timeout: float) -> None:
        self._credential = credential
        http_client = openai.DefaultHttpxClient(limits=_LIMITS)
        # STATE-Bench's clients have no `close`. A twin outlives this client, to close the sockets they share.
        weakref.finalize(http_client, copy(http_client).close).atexit = False
        self.client = self._own_client = self._sdk(
            base_url=base_url,
            api_key=credential.key or credential.token,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, backoff.CONNECT_TIMEOUT)),
            http_client=http_client,
        )

    def post(self, path: str, body: Json) -> bytes:
        """Make one attempt and return the reply's body. Raises `Failure` unless the server accepts it."""
        client, content = self.client, encoded(body)
        url = f"{str(client.base_url).rstrip('/')}/{path}"  # The SDK is slow to join these.
        try:
            return client.post(
                url, cast_to=httpx2.Response, content=content, options=self._options(client)
            ).content
        except SignInError as error:
            raise Failure(Trouble.SIGN_IN, str(error)) from None
        except openai.APIConnectionError as error:
            raise no_reply(error) from None
        except openai.APIStatusError as error:
            raise self._refusal(error) from None

    def _options(self, client: openai.OpenAI) -> openai.RequestOptions:
        if client is not self._own_client:
            return {"max_retries": 0, "security": {"bearer_auth": True}}
        # Left to the SDK, an Authorization in OPENAI_CUSTOM_HEADERS would go to every server in place of its key.
        headers = {"Authorization": f"Bearer {self._credential.token()}"}
        return {"max_retries": 0, "security": {}, "headers": headers}

    def _refusal(self, error: openai.APIStatusError) -> Failure:
        response = error.response
        failure = diagnose(response.status_code, json_or_text(response.content), response.headers)
        if failure.trouble is Trouble.BAD_REQUEST:
            # The caller gets the SDK's error, less any key that the server has echoed.
            body = json_or_text(self._credential.redact(json.dumps(error.body)))
            message = self._credential.redact(error.message)
            failure.sdk_error = type(error)(message, response=response, body=body)
        return failure


def encoded(body: Json) -> bytes:
    """The SDK's own encoding would refuse a lone surrogate, which a model may write. Here it is escaped."""
    given = {
        name: value for name, value in body.items() if not isinstance(value, openai.NotGiven | openai.Omit)
    }
    try:
        text = json.dumps(given, ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=as_sent)
    except (TypeError, ValueError, RecursionError) as error:
        raise AgentError(f"the request is not JSON: {error}") from None
    return text.encode(errors="backslashreplace")


def no_reply(error: Exception) -> Exception:
    cause = error.__cause__ or error
    if isinstance(cause, httpx2.LocalProtocolError):  # Its message quotes the header, which may be a secret.
        variables = "OPENAI_ORG_ID, OPENAI_PROJECT_ID, OPENAI_CUSTOM_HEADERS or ANTHROPIC_CUSTOM_HEADERS"
        return InfrastructureError(f"a header is not valid; check {variables} for a line break", fatal=True)
    if isinstance(cause, _UNREACHABLE):
        trouble = Trouble.UNREACHABLE
    else:
        trouble = Trouble.TIMEOUT if isinstance(cause, httpx2.TimeoutException) else Trouble.FAILING
    said = next((link for link in causes(cause) if isinstance(link, OSError)), cause)
    return Failure(trouble, str(said) or type(said).__name__)
