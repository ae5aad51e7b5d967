"""What a protocol supplies."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable

from pytest_statebench.clients import mode
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.lock import Lock
from pytest_statebench.judges import Judge
from pytest_statebench.records.provenance import RequestSettings
from pytest_statebench.records.task import Task
from pytest_statebench.records.usage import Role
from pytest_statebench.simulators import Simulator


class EvalProtocol(ABC):
    """The locked side of an episode, for one domain: its tasks and tools, its customer and its judges."""

    name: str
    simulator_name: str | None = None
    judge_name: str | None = None
    """The models that play the two roles, or what stands in for them."""
    judge_version: int | None = None
    request_settings: RequestSettings | None = None
    """What the user has set for the requests of both."""

    def __init__(self, domain: Domain, lock: Lock, roles: Collection[Role], effort: str | None) -> None:
        """Only `roles` will be asked for, so only they have to be configured."""
        self.domain = domain
        self.lock = lock
        self.roles = roles
        self.judge_effort: str | None = effort or lock.judge_effort
        self.take_effect()

    def take_effect(self) -> None:
        """Called before each episode too, as the process may have opened another protocol since."""
        mode.exact = self.name == "official"

    def validate(self, task_ids: Iterable[str]) -> None:
        """Raise BenchError with every reason why the tasks cannot be played and scored under this protocol."""
        self.domain.validate(task_ids)

    @abstractmethod
    def simulator(self, task: Task) -> Simulator: ...

    @abstractmethod
    def judge(self) -> Judge: ...
