"""One episode's requests to its service: when one may be sent again, and whose fault a bad answer is."""

from collections.abc import Callable
from contextlib import ExitStack, aclosing
from typing import Any, NamedTuple

import httpx2

from pytest_statebench import clock
from pytest_statebench.agents.remote.background import Stopwatch
from pytest_statebench.agents.remote.service import TOKEN_VARIABLE, Service
from pytest_statebench.clients import backoff
from pytest_statebench.clients.errors import ConnectionFailure, causes
from pytest_statebench.clients.failures import json_or_text, retry_after
from pytest_statebench.errors import AgentError, InfrastructureError
from pytest_statebench.redaction import redact

MAX_REPLY_BYTES = 4 * 2**20
# The episode's clock limits a reply. Connecting gets long, since on a busy machine it is we who are slow.
_TIMEOUT = httpx2.Timeout(None, connect=15)


class _Answer(NamedTuple):
    status: int
    headers: httpx2.Headers
    body: bytes


class _Broken(NamedTuple):
    cause: str
    sent: bool


class Link:
    """Use it on the background loop."""

    def __init__(self, service: Service, stopwatch: Stopwatch) -> None:
        self._service, self._stopwatch = service, stopwatch
        self.unanswered = False
        """The service may have worked on the latest step, and has not said what that cost."""

    async def send(self, request: httpx2.Request, has_acted: Callable[[], bool] = lambda: False) -> Any:
        """The reply's JSON, or else its text. `has_acted` tells whether the service has used a tool meanwhile."""
        self._sign(request)
        began, tries = clock.now(), 0
        while True:
            tries += 1
            outcome, pause = await self._attempt(request), backoff.pause_after(tries)
            if isinstance(outcome, _Broken):
                if outcome.sent:
                    raise ConnectionFailure(
                        f"the service broke off in the middle of a step ({outcome.cause}); see its log"
                    )
                is_late = clock.now() + pause - began > backoff.UNREACHABLE_SECONDS
                if tries >= (backoff.FEW_TRIES if is_late else backoff.TRIES):
                    raise InfrastructureError(
                        f"the service cannot be reached ({outcome.cause}); check its URL and that it is up",
                        fatal=True,
                    )
            elif (asked := _asks_again(outcome)) is None or has_acted() or tries >= backoff.TRIES:
                return self._read(request, outcome)
            else:
                pause, began, self.unanswered = max(pause, asked), clock.now() + max(pause, asked), False
            await self._stopwatch.pause(pause)

    def _sign(self, request: httpx2.Request) -> None:
        service = self._service
        if service.owns(request.url):
            if service.url.query and not request.url.query:
                request.url = request.url.copy_with(query=service.url.query)
            if service.authorization:
                request.headers["Authorization"] = service.authorization
        request.extensions["timeout"] = _TIMEOUT.as_dict()
        # A connection that was kept could close just as it is used, and nothing would tell that from a crash.
        request.headers["Connection"] = "close"

    async def _attempt(self, request: httpx2.Request) -> _Answer | _Broken:
        """A failure is returned, so that no error of ours has the library's, and its URL, as its context."""
        sent, body = False, bytearray()

        async def trace(event: str, info: dict[str, Any]) -> None:
            nonlocal sent
            # A proxy's CONNECT is traced too.
            if event.endswith("send_request_headers.started") and info["request"].method != b"CONNECT":
                sent = True
                self.unanswered |= request.method == "POST"
                connecting.close()

        request.extensions["trace"] = trace
        with ExitStack() as connecting:
            connecting.enter_context(self._stopwatch.stopped())
            try:
                async with aclosing(await self._service.client.send(request, stream=True)) as response:
                    async for part in response.aiter_bytes():
                        body += part
                        if len(body) > MAX_REPLY_BYTES:
                            break
            except (httpx2.RequestError, OSError) as error:
                *_, deepest = filter(None, [type(error).__name__, *map(str, causes(error))])
                return _Broken(deepest, sent)
        return _Answer(response.status_code, response.headers, bytes(body))

    def _read(self, request: httpx2.Request, answer: _Answer) -> Any:
        status = answer.status
        if status >= 300:
            detail = self._service.cleared(answer.body[:4000].decode(errors="replace"))
            raise self._refusal(request, status, f"the service answered {status}{quoted(detail)}")
        if len(answer.body) > MAX_REPLY_BYTES:
            raise AgentError(f"the service's reply is over the limit of {MAX_REPLY_BYTES // 2**20} MiB")
        return json_or_text(answer.body)

    def _refusal(self, request: httpx2.Request, status: int, said: str) -> Exception:
        if status in (401, 403):
            fix = f"check {TOKEN_VARIABLE}"
            if not self._service.owns(request.url):
                fix = "its card names another host, port or scheme, to which no credentials are sent"
        elif status == 407:
            fix = "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
        elif status in (404, 405, 501):
            fix = "check the agent's URL"
        elif status < 400:
            fix = "no redirect is followed, so give the final URL"
        else:
            return (ConnectionFailure if status == 429 or status > 500 else AgentError)(said)
        self.unanswered = False
        # What refuses a key may quote a part of it, which no redaction would recognise.
        return InfrastructureError(
            f"{'the service answered 401' if status == 401 else said}; {fix}", fatal=True
        )


def quoted(said: object) -> str:
    """A service's words, to follow ours on one line."""
    text = " ".join(redact(str(said)[:4000]).split())
    text = "".join(filter(str.isprintable, text if len(text) <= 300 else f"{text[:300]}..."))
    return text and f" ({text})"


def _asks_again(answer: _Answer) -> float | None:
    """The seconds after which the service wants the step again. A bare 503 may come of work half done."""
    seconds = retry_after(answer.headers) if answer.status in (429, 503) else None
    return None if seconds is None or seconds > backoff.MAX_RETRY_AFTER else seconds
