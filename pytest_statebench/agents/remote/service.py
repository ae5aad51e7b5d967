"""Where a service is, and what lets us in. No message quotes the URL, which may hold a secret."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass
from typing import Any, Self

import httpx2

from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest
from pytest_statebench.redaction import Secret, keep_service_secret, redact_echoes

TOKEN_VARIABLE = "STATE_BENCH_AGENT_TOKEN"


@dataclass(frozen=True, repr=False)
class Service:
    is_a2a: bool
    url: httpx2.URL
    """Without its user name and password, which are in `authorization`."""
    authorization: str | None
    secrets: frozenset[Secret]
    client: httpx2.AsyncClient
    """Made beforehand, since it reads the environment, which pytest changes while episodes run."""

    @classmethod
    def parse(cls, text: str) -> Self:
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        secrets = keep_service_secret(text, token)
        is_a2a = text.lower().startswith("a2a+")
        if not (url := http_url(text[4:] if is_a2a else text)):
            raise BenchError(
                "the agent's URL cannot be read; write it as http://host:port/path or https://host/path, "
                "with a2a+ in front for an A2A agent"
            )
        if token and url.userinfo:
            raise BenchError(f"the agent's URL has a login, and {TOKEN_VARIABLE} is set too; drop one")
        if not re.fullmatch(r"[!-~]*", token):
            raise BenchError(
                f"{TOKEN_VARIABLE} holds a space, a line break or a non-ASCII character; give the token alone"
            )
        login = b64encode(f"{url.username}:{url.password}".encode()).decode()
        authorization = f"Bearer {token}" if token else f"Basic {login}" if url.userinfo else None
        bare = url.copy_with(username="", password="", fragment=None)
        return cls(is_a2a, bare, authorization, secrets, _client())

    @property
    def name(self) -> str:
        return "A2A agent" if self.is_a2a else "HTTP agent"

    @property
    def digest(self) -> str:
        """Of the host, the port and the path. A new password does not make it another agent."""
        return digest(self.url.netloc + self.url.path.rstrip("/").encode())

    def owns(self, url: httpx2.URL) -> bool:
        """Whether `url` has the origin that the user named, which alone gets the credentials."""
        return (url.scheme, url.netloc) == (self.url.scheme, self.url.netloc)

    def cleared(self, value: Any) -> Any:
        """What the service sent, without its own keys or an `mcp_url`, before any tool, model or file has it."""
        return redact_echoes(value, self.secrets)


def http_url(text: str) -> httpx2.URL | None:
    try:
        url = httpx2.URL(text)
        usable = url.scheme in ("http", "https") and url.host and (url.port is None or 0 < url.port < 2**16)
    except (httpx2.InvalidURL, ValueError):
        return None
    return url if usable and " " not in text else None


def _client() -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0))
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        raise BenchError(
            f"no request can be made ({type(error).__name__}); check the proxy variables and SSL_CERT_FILE"
        ) from None
