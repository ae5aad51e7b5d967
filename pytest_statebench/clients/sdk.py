"""What takes the openai SDK itself. It needs a second or two to load, so only first use imports this module."""

import ssl
import weakref
from copy import copy

import httpx2
import openai

from pytest_statebench.clients.credentials import Credential

_STATUS_ERRORS = {
    400: openai.BadRequestError,
    422: openai.UnprocessableEntityError,
}


def new_client(
    url: httpx2.URL, credential: Credential, timeout: httpx2.Timeout, tls: ssl.SSLContext
) -> openai.OpenAI:
    http_client = openai.DefaultHttpxClient(verify=tls)
    # STATE-Bench's clients have no `close`. A twin outlives this client, to close the sockets they share.
    weakref.finalize(http_client, copy(http_client).close).atexit = False
    key = credential.key or credential.token
    return openai.OpenAI(base_url=url, api_key=key, timeout=timeout, http_client=http_client)


def post(client: openai.OpenAI, path: str, content: bytes) -> httpx2.Response:
    """One attempt, whatever its status. Raises ConnectionError when there is no reply."""
    options: openai.RequestOptions = {"max_retries": 0, "security": {"bearer_auth": True}}
    try:
        return client.post(path, cast_to=httpx2.Response, content=content, options=options)
    except openai.APIStatusError as error:
        return error.response
    except openai.APIConnectionError as error:
        raise ConnectionError(str(error)) from error


def status_error(response: httpx2.Response, message: str, body: object) -> openai.APIStatusError:
    kind = _STATUS_ERRORS.get(response.status_code, openai.APIStatusError)
    return kind(f"Error code: {response.status_code} - {message}", response=response, body=body)
