"""The customer's side of a conversation."""

from typing import Protocol

from pytest_statebench.records.transcript import Transcript


class Simulator(Protocol):
    def respond(self, conversation: Transcript) -> str:
        """The customer's next message. One that contains `[TASK_DONE]` ends the conversation."""
        ...
