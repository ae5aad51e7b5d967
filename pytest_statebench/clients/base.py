"""The base class of every agent's client."""

from typing import Self


class BaseLLMClient:
    """One client serves all episodes and threads. Its request methods are between it and its agent."""

    @classmethod
    def from_env(cls) -> Self:
        """Build the client. Called once for a run."""
        return cls()

    @property
    def provider_name(self) -> str:
        return type(self).__name__

    @property
    def model_name(self) -> str | None:
        """The name that results record, if the client knows it."""
        return None
