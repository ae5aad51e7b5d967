"""What the five fixtures ask of a run, or of an ordinary test's stage."""

from typing import Protocol

from pytest_statebench.domains.environment import Environment
from pytest_statebench.judges import Judge
from pytest_statebench.records.task import Task
from pytest_statebench.simulators import Simulator


class Parts(Protocol):
    def task(self) -> Task: ...

    def env(self, task: Task) -> Environment: ...

    def simulator(self, task: Task) -> Simulator: ...

    def judge(self) -> Judge: ...

    def agent(self) -> object: ...
