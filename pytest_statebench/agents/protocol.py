"""All that an episode asks of an agent, and all that it offers one. Every kind of agent is wrapped into this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from pytest_statebench.agents.base import AgentToolCallRequest
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import Json, Transcript
from pytest_statebench.records.usage import Spend, TokenUsage

Handler = Callable[[Json], Any]


class Seat(Protocol):
    """An episode, from the agent's side. It hands out copies."""

    @property
    def system_prompt(self) -> str: ...

    @property
    def message(self) -> str:
        """The customer's newest words."""
        ...

    @property
    def conversation(self) -> Transcript: ...

    @property
    def tools(self) -> list[Json]: ...

    def call(self, name: str, arguments: Json) -> Any:
        """Run one tool."""
        ...

    def step(self, text: str, calls: Sequence[AgentToolCallRequest]) -> list[Json]:
        """Run the calls of one model reply, and return their records. A turn has a limited number of these."""
        ...

    def add_memory_tool(self, name: str, handler: Handler | None) -> Handler:
        """Offer a tool of the agent's own, and get it back in a form that is recorded and may only read."""
        ...

    def report(self, calls: list[Json]) -> None:
        """Give the agent's own account of this turn's calls, which may include tools that only it knows."""
        ...


class Agent(ABC):
    """Only `respond` has to be written. The first two methods run on the agent's thread, against its clock."""

    remote = False
    """It runs elsewhere, so we cannot tell when its code has changed."""

    @abstractmethod
    def respond(self, seat: Seat) -> str:
        """Take one turn, and return what to say to the customer."""

    def reflect(self, get_result: Callable[[], Result]) -> Json:
        """Look back on the finished conversation, and return any keys to add to its file."""
        return {}

    def usage(self, metered: Spend) -> tuple[TokenUsage, Spend]:
        """What the episode used, given what the built-in client saw of it."""
        return TokenUsage.of(metered.calls), metered

    def close(self) -> None:  # noqa: B027  (Most hold nothing.)
        """The episode is over, though `respond` may still hang. Called from another thread, and must not wait."""
