"""Supplies a client's bearer token, and keeps it out of messages."""

import re
import threading
from collections import deque
from collections.abc import Callable

from pytest_statebench.clients.config import ClientConfig
from pytest_statebench.redaction import keep_secret

AZURE_SCOPE = "https://ai.azure.com/.default"


class SignInError(Exception):
    """azure-identity gave no token."""


def azure_token_provider() -> Callable[[], str]:
    """A function that returns a token, renewing it before it expires."""
    from azure import identity

    chain = identity.ChainedTokenCredential(
        identity.AzureCliCredential(),
        identity.AzureDeveloperCliCredential(),
        identity.DefaultAzureCredential(),
    )
    return identity.get_bearer_token_provider(chain, AZURE_SCOPE)


class Credential:
    def __init__(self, config: ClientConfig) -> None:
        # The SDK insists on a key, even for a server that wants none.
        self.key = config.key or (None if config.provider == "azure_openai" else "unused")
        self._secrets = deque([config.key] if config.key else [], maxlen=4)
        self._provider: Callable[[], str] | None = None
        self._failures: list[str] = []
        self._lock = threading.Lock()

    def token(self) -> str:
        return self.key or self._sign_in()

    def redact(self, text: str) -> str:
        for secret in tuple(self._secrets):
            # A placeholder such as "x" must not eat into words.
            pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            text = re.sub(pattern, "[key]", text)
        return text

    def _sign_in(self) -> str:
        """Signing in starts a process, so threads that wait together share one result, good or bad."""
        known = len(self._failures)
        with self._lock:
            if len(self._failures) == known:
                try:
                    self._provider = self._provider or azure_token_provider()
                    token = self._provider()
                except Exception as error:
                    self._failures.append(type(error).__name__)
                else:
                    if token not in self._secrets:
                        self._secrets.append(token)
                        keep_secret(token)
                    return token
            raise SignInError(self._failures[-1])
