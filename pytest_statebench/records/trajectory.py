"""An episode as an agent's `ingest_trajectory` sees it."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from pytest_statebench.files import write_json
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.result import Result
from pytest_statebench.records.transcript import EfficiencyMetrics, Json, Transcript
from pytest_statebench.records.usage import TokenUsage


@dataclass
class Trajectory:
    """A copy. Only `metadata`, `error` and the cost in `token_usage` find their way into the results."""

    task_id: str
    user_id: str
    task_summary: str | None
    conversation: Transcript
    state_diff: StateDiff | None = None
    state_requirements_score: Any = None
    task_requirements_score: Any = None
    task_completion_pass: int | None = None
    ux_quality: Any = None
    efficiency: EfficiencyMetrics | None = None
    token_usage: TokenUsage | None = None
    metadata: Json = field(default_factory=dict)
    error: str | None = None

    def to_dict(self) -> Json:
        """The unscored file in STATE-Bench's form."""
        result = Result(
            task_id=self.task_id,
            user_id=self.user_id,
            task_summary=self.task_summary,
            conversation=self.conversation,
            state_diff=self.state_diff or StateDiff(),
            error=self.error,
            **(self.efficiency.to_dict() if self.efficiency else {}),
            **(self.token_usage.result_keys() if self.token_usage else {}),
        )
        return result.to_dict() | self.metadata

    def save(self, path: str | PathLike[str]) -> None:
        write_json(Path(path), self.to_dict())
