"""An episode as a test or a check sees it."""

from copy import deepcopy
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from pytest_statebench.files import write_json
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.result import Result, Verdict
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json, Transcript, calls_in
from pytest_statebench.redaction import printable, redact_document, redact_keys
from pytest_statebench.results.dialogue import dialogue
from pytest_statebench.results.summary import explain


@dataclass(init=False)
class PlayResult:
    """What `play` returns, and what a check is given.

    A snapshot shows the fields, so they hold nothing that varies when the agent does the same again.
    """

    task_id: str
    verdict: Verdict | None
    reasons: list[str]
    """A line for each thing that failed it."""
    scores: dict[str, float]
    """The numbers that checks returned, by the check's name."""
    conversation: Transcript
    diff: StateDiff

    def __init__(self, result: Result, task: Task, setting: Json | None = None) -> None:
        """`setting` is the database and the clock of a play with no task file."""
        self._result, self._task, self._setting = result, task, setting
        self.task_id, self.verdict = task.task_id, result.verdict
        self.reasons, self.scores = _reasons(result), result.check_scores
        self.conversation, self.diff = deepcopy((result.conversation, result.state_diff))

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        """So that `assert result` cannot pass for an episode that failed."""
        return self.passed

    @property
    def calls(self) -> list[Json]:
        """Every tool call in order, as `{name, arguments, result}`."""
        return calls_in(self.conversation)

    @property
    def replies(self) -> list[str]:
        """What the agent said in each turn."""
        return [item["content"] for item in self.conversation if item["role"] == "assistant"]

    @property
    def task(self) -> Task:
        """Answers included."""
        return self._task.model_copy(deep=True)

    @property
    def explanation(self) -> str:
        """The verdict with its reasons, and then the conversation."""
        why = "passed" if self.passed else explain(self._result)
        return printable("\n".join([f"{self.task_id}: {why}", "", *dialogue(self._result)]))

    def to_dict(self) -> Json:
        """The trajectory file, which also has the events, the tokens and the cost."""
        setting = {"setting": redact_keys(self._setting)} if self._setting else {}
        return deepcopy(redact_document(self._result.to_dict()) | setting)

    def save(self, path: str | PathLike[str]) -> None:
        write_json(Path(path).expanduser(), self.to_dict())


def _reasons(result: Result) -> list[str]:
    if result.fault:
        reasons = [f"agent fault: {result.fault.message}"]
    else:
        reasons = [
            *(f"state: {problem}" for problem in result.state_problems),
            *(f"conduct: {item.get('id')}: {item.get('requirement')}" for item in result.missed_requirements),
            *(f"check: {name}: {reason}" for name, reason in result.failed_checks.items()),
        ]
    return [reason.partition("\n")[0] for reason in reasons]
