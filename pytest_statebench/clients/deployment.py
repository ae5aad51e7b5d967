"""Tracks the load and the health of each model on each server."""

import os
import re
import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pytest_statebench.clients.adapting import Adaptation
from pytest_statebench.clients.config import ClientConfig
from pytest_statebench.clients.credentials import Credential
from pytest_statebench.clients.failures import Failure
from pytest_statebench.clients.tape import refuse_in_replay
from pytest_statebench.errors import InfrastructureError

if TYPE_CHECKING:
    from pytest_statebench.clients.connection import Connection

_NETWORK_VARIABLES = r"SSL_CERT_(FILE|DIR)|SSLKEYLOGFILE|(?i:(https?|all|no)_proxy)"
_opening = threading.Lock()


class Server:
    """Opens, on first use, the one connection that the deployments at a base URL share."""

    def __init__(self, url: str, credential: Credential, timeout: float, provider: str) -> None:
        self._provider = provider
        self.host = urlsplit(url).netloc
        self._settings = (url, credential, timeout)
        self.connection: Connection | None = None

    def connect(self) -> "Connection":
        refuse_in_replay()
        if self.connection is None:
            with _opening:
                self.connection = self.connection or self._open()
        return self.connection

    def _open(self) -> "Connection":
        from pytest_statebench.clients.connection import Connection

        try:
            if self._provider == "anthropic":
                from pytest_statebench.clients.anthropic_connection import AnthropicConnection

                return AnthropicConnection(*self._settings)
            return Connection(*self._settings)
        except Exception as error:
            # Its words are left out, as a proxy's URL may hold a password.
            message = f"no connection to {self.host} can be set up ({type(error).__name__})"
            suspects = [name for name in sorted(os.environ) if re.fullmatch(_NETWORK_VARIABLES, name)]
            fix = f"; check {', '.join(suspects)}" if suspects else ""
            raise InfrastructureError(message + fix, fatal=True) from None


@dataclass(eq=False)
class Deployment:
    server: Server
    name: str
    load: int = 0
    """Requests in flight, and blocks that have pinned it."""
    has_answered: bool = False
    """It has answered, if only with a request to wait, so its outages deserve patience."""
    chains: bool = False
    """It has continued a response."""
    adaptations: set[Adaptation] = field(default_factory=set)
    """The forms in which it takes requests."""
    failed_attempts: int = 0
    """Failed attempts since its last answer."""
    failed_requests: int = 0
    """Requests that gave up on it since its last answer."""
    cooldown_until: float = 0.0
    """Until then, on the monotonic clock, the pool's other members come first."""
    refusals: dict[str, Failure] = field(default_factory=dict)
    """Why requests with a certain setting are no longer sent. The key "" stands for all requests."""

    def __str__(self) -> str:
        return f"{self.name} at {self.server.host}"

    def note_answer(self) -> None:
        self.has_answered, self.failed_attempts, self.failed_requests, self.cooldown_until = True, 0, 0, 0.0

    def refusal(self, settings: list[str]) -> Failure | None:
        return next(filter(None, map(self.refusals.get, ["", *settings])), None)


def deployments_of(config: ClientConfig, credential: Credential) -> list[Deployment]:
    urls = [config.base_url(target) for target in config.targets]
    servers = {url: Server(url, credential, config.timeout, config.provider) for url in urls}
    return [Deployment(servers[url], target.name) for url, target in zip(urls, config.targets, strict=True)]
