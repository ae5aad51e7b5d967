"""A domain whose tools, prompts and scorer are a checkout's."""

import locale
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_statebench.data.domain import Domain
from pytest_statebench.data.faults import format_faults
from pytest_statebench.data.folder import CUSTOMER_PROMPT, JUDGE_PROMPTS
from pytest_statebench.domains.environment import Environment
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_bytes, read_json, read_text
from pytest_statebench.protocols.official.checkout import Checkout, unusable
from pytest_statebench.protocols.official.environment import CheckoutEnvironment
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json, plain
from pytest_statebench.scoring.requirements import parse_requirements
from pytest_statebench.scoring.state import StateVerdict, check_state


class CheckoutDomain(Domain):
    trusts_reported_calls = True

    def __init__(self, tasks: Domain, checkout: Checkout) -> None:
        super().__init__(tasks.world, tasks.folder)
        self.checkout = checkout
        try:
            # This imports the domain's code, which must not first happen on an episode's thread.
            self.config = checkout.domain.get_domain_config(self.name)
        except Exception as error:
            raise unusable(checkout.root, f"cannot load the domain {self.name}", error) from error
        self.max_turns = self.config.max_agent_turns
        for name in (CUSTOMER_PROMPT, *JUDGE_PROMPTS):
            _require_legible(self.folder.prompts / name)

    def environment(self, task: Task, now: str | None = None) -> Environment:
        theirs = self.config.environment_class(self._data(task).deep_copy(), now=now or task.now)
        return CheckoutEnvironment(theirs, self.config.tool_schemas, self.checkout.schemas.StateDiff)

    def system_prompt(self, task: Task) -> str:
        return str(self.config.agent_system_prompt.format(now=task.now, user_id=task.user_id))

    def customer_prompt(self, task: Task) -> str:
        return str(self.config.build_simulator_prompt(self.their_task(task), self._data(task), task.user_id))

    def ends_conversation(self, reply: str) -> bool:
        return bool(self.config.check_termination and self.config.check_termination(reply))

    def check_state(self, task: Task, diff: StateDiff) -> StateVerdict:
        """The verdict is the checkout's. Our own check only puts it into words."""
        # Their scorer reads this file again, and carries on in silence if it is not there.
        _require_legible(self.database_path(task))
        theirs = self.checkout.scoring.evaluate_state_requirements(
            self.their_task(task), self.their_diff(diff)
        )
        ours = check_state(parse_requirements(task), self.environment(task).snapshot(), diff, strict=False)
        met = theirs.score == 1
        problems = [] if met else ours.problems or [theirs.reasoning]
        return StateVerdict(met, theirs.reasoning, plain(theirs.details), problems, ours.overlooked)

    def _file_faults(self, document: Json) -> Iterator[str]:
        """Our world has no say in what the checkout's tables and tools are called."""
        return format_faults(document)

    def _database_faults(self, path: Path, task: Task) -> Iterator[str]:
        if self.database_path(task).resolve().parent != self.folder.databases.resolve():
            yield f"{path}: task_env_path is outside {self.folder.databases}"
            return
        try:
            self.system_prompt(task)
            self.customer_prompt(task)
            self.check_state(task, StateDiff())
        except BenchError:
            raise
        except Exception as error:
            raise unusable(self.checkout.root, f"cannot set up the task {task.task_id}", error) from error

    def their_task(self, task: Task) -> Any:
        """`task` as a `TaskDefinition`, with the keys of its file that our `Task` does not keep."""
        written, ours = read_json(self._all_ids[task.task_id]), task.model_dump(exclude_unset=True)
        ours["user_simulator"] = written["user_simulator"] | ours["user_simulator"]
        # Absolute, because their scorer tries a relative path in the working directory first.
        ours["task_env_path"] = str(self.database_path(task))
        return self.checkout.schemas.TaskDefinition.from_dict(ours)

    def their_diff(self, diff: StateDiff) -> Any:
        return self.checkout.schemas.StateDiff(**plain(diff.to_dict()))

    def _data(self, task: Task) -> Any:
        return self.config.env_data_class.from_dict(self.database(task))


def _require_legible(path: Path) -> None:
    """The checkout opens some files itself, in the locale's encoding. A misread one can flip a verdict."""
    text, encoding = read_text(path), locale.getpreferredencoding(do_setlocale=False)
    if read_bytes(path).startswith(b"\xef\xbb\xbf"):
        raise BenchError(f"{path} starts with a byte order mark, which STATE-Bench cannot read; remove it")
    if text.encode().decode(encoding, "replace") != text:
        raise BenchError(
            f"STATE-Bench's code would read {path} as {encoding}, but it is UTF-8; "
            "set PYTHONUTF8=1 in the environment and run again"
        )
