"""One model on one server, and what has been learned about it."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pytest_statebench.clients.config import ClientConfig
from pytest_statebench.clients.credentials import Credential
from pytest_statebench.clients.failures import Failure

if TYPE_CHECKING:
    from pytest_statebench.clients.connection import Connection

_opening = threading.Lock()


class Server:
    """A base URL, and the connection that its deployments share."""

    def __init__(self, url: str, credential: Credential, timeout: float) -> None:
        self.host = urlsplit(url).netloc
        self._settings = (url, credential, timeout)
        self._connection: Connection | None = None

    def connect(self) -> "Connection":
        if self._connection is None:
            with _opening:
                from pytest_statebench.clients.connection import Connection

                self._connection = self._connection or Connection(*self._settings)
        return self._connection


@dataclass(eq=False)
class Deployment:
    server: Server
    name: str
    load: int = 0
    """Requests in flight, and blocks that have pinned it."""
    alive: bool = False
    """It has answered, if only with a request to wait, so its outages deserve patience."""
    chains: bool = False
    """It has continued a response."""
    failures: int = 0
    """Failed attempts since its last answer."""
    strikes: int = 0
    """Requests that gave up on it since its last answer."""
    resting_until: float = 0.0
    """Until then, on the monotonic clock, the pool's other members come first."""
    refusals: dict[str, Failure] = field(default_factory=dict)
    """Why requests with a certain setting are no longer sent. The key "" stands for all requests."""

    def __str__(self) -> str:
        return f"{self.name} at {self.server.host}"

    def note_answer(self) -> None:
        self.alive, self.failures, self.strikes, self.resting_until = True, 0, 0, 0.0

    def refusal(self, settings: list[str]) -> Failure | None:
        return next(filter(None, map(self.refusals.get, ["", *settings])), None)


def deployments_of(config: ClientConfig, credential: Credential) -> list[Deployment]:
    urls = [config.base_url(target) for target in config.targets]
    servers = {url: Server(url, credential, config.timeout) for url in urls}
    return [Deployment(servers[url], target.name) for url, target in zip(urls, config.targets, strict=True)]
