"""What the adapters of all frameworks share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from pytest_statebench.agents.usage import ReportingAgent
from pytest_statebench.records.transcript import Json


class Description(NamedTuple):
    identity: Json
    definitions: Sequence[object] = ()


class FrameworkAgent(ReportingAgent):
    def __init__(self, agent: Any, label: str | None) -> None:
        super().__init__(label)
        self.inner = agent

    @classmethod
    @abstractmethod
    def describe(cls, agent: Any) -> Description: ...
