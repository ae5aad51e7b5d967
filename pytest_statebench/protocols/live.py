"""Models as the customer and the judges, with our tools and scorer."""

from collections.abc import Collection
from functools import cached_property

from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import read_config
from pytest_statebench.clients.llm import LLMClient
from pytest_statebench.clients.pool import PooledLLMClient
from pytest_statebench.clients.recording import current_recording
from pytest_statebench.data.domain import Domain
from pytest_statebench.data.lock import Lock
from pytest_statebench.judges import Judge
from pytest_statebench.judges.model import ModelJudge
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.task import Task
from pytest_statebench.records.usage import Role
from pytest_statebench.simulators import Simulator
from pytest_statebench.simulators.model import ModelCustomer


class Live(EvalProtocol):
    name = "live"

    def __init__(self, domain: Domain, lock: Lock, roles: Collection[Role], effort: str | None) -> None:
        super().__init__(domain, lock, roles, effort)
        if roles:
            config = read_config("EVAL")
            self.simulator_name = self.judge_name = config.model
            self.request_settings = config.tuning.recorded
            if recording := current_recording():
                recording.expect("EVAL", config.for_recording)

    @cached_property
    def client(self) -> LLMClient | PooledLLMClient:
        return connect(read_config("EVAL"))

    def simulator(self, task: Task) -> Simulator:
        return ModelCustomer(self.client, self.domain, task)

    def judge(self) -> Judge:
        return ModelJudge(self.client, self.domain, self.judge_effort)
