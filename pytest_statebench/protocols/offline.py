"""A scripted customer and a rule judge: free, and the same every time."""

from collections.abc import Collection, Iterable, Iterator
from typing import NoReturn

from pytest_statebench.data.domain import Domain
from pytest_statebench.data.lock import Lock
from pytest_statebench.errors import BenchError
from pytest_statebench.judges import Judge
from pytest_statebench.judges.rules import VERSION, RuleJudge, background_of
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.script import Extras
from pytest_statebench.records.task import Task
from pytest_statebench.records.usage import Role
from pytest_statebench.simulators import Simulator
from pytest_statebench.simulators.scripted import ScriptedCustomer


class Offline(EvalProtocol):
    name = "offline"
    simulator_name = "scripted"
    judge_name = "rules"

    def __init__(self, domain: Domain, lock: Lock, roles: Collection[Role], effort: str | None) -> None:
        super().__init__(domain, lock, roles, effort)
        self.judge_effort = None
        self.judge_version = VERSION if "judge" in roles else None
        self._background = background_of(domain.world)

    def validate(self, task_ids: Iterable[str]) -> None:
        self.domain.validate(task_ids, self._lacks)

    def _lacks(self, task: Task) -> Iterator[str]:
        lacks = {}
        if "simulator" in self.roles and task.extra.get("customer_script") is None:
            lacks["customer_script"] = "no customer_script"
        if "judge" in self.roles and isinstance(checks := task.extra.get("checks", {}), dict):
            unchecked = (name for name in task.requirement_ids if name not in checks)
            lacks |= {f"checks.{name}": f"no check for its requirement {name!r}" for name in unchecked}
        for key, lack in lacks.items():
            if self.domain.folder.upstream:
                _refuse(task, lack)  # None of STATE-Bench's tasks has them, so a list would not help.
            yield f"{key}: is missing, and the offline protocol needs it. Add it, or use the live protocol"

    def simulator(self, task: Task) -> Simulator:
        script = Extras.of(task, "customer_script").customer_script
        if script is None:
            _refuse(task, "no customer_script")
        return ScriptedCustomer(script, self.domain.max_turns, self._background)

    def judge(self) -> Judge:
        return RuleJudge(self._background)


def _refuse(task: Task, lack: str) -> NoReturn:
    raise BenchError(
        f"task {task.task_id} has {lack}, which the offline protocol needs. Use the live protocol: set the "
        "STATE_BENCH_EVAL_* variables, so that models play the customer and the judges"
    )
