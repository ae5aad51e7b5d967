"""A task file."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pytest_statebench.records.transcript import Json


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def check_clock(text: str) -> str:
    if datetime.fromisoformat(text).tzinfo:
        raise ValueError("must be an ISO time without a zone, such as 2026-06-15T10:00:00")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]
_NULL_IS_EMPTY = BeforeValidator(lambda value: [] if value is None else value)


class CustomerBrief(BaseModel):
    """What a model-driven customer is told."""

    user_sim_context: Text
    known_info: Annotated[list[str], _NULL_IS_EMPTY] = []
    unknown_info: Annotated[list[str], _NULL_IS_EMPTY] = []
    task_rules: Annotated[list[str], _NULL_IS_EMPTY] = []


class Task(BaseModel):
    """STATE-Bench's task format. Other keys are kept in `model_extra`.

    Requirements stay as written, because judges and results quote them key for key.
    """

    model_config = ConfigDict(frozen=True, extra="allow")

    task_id: Text
    user_id: Text
    now: Annotated[str, AfterValidator(check_clock)] = "2026-06-15T10:00:00"
    task_type: str | None = None
    opening_message: Text
    task_summary: Text = Field(description="For the judges only: it gives away the solution.")
    user_simulator: CustomerBrief
    task_requirements: Annotated[list[Json], _NULL_IS_EMPTY] = []
    state_requirements: Annotated[list[Json], _NULL_IS_EMPTY] = []
    task_env_path: Text

    @property
    def requirement_ids(self) -> list[str]:
        return [str(requirement["id"]) for requirement in self.task_requirements]

    @property
    def extra(self) -> dict[str, Any]:
        return self.model_extra or {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "task_info" in self.extra:
            raise ValueError("task_info is a retired key; move its text to task_summary")
        if not all("id" in requirement for requirement in self.task_requirements):
            raise ValueError("task_requirements: every requirement needs an id")
        if repeated := [name for name, count in Counter(self.requirement_ids).items() if count > 1]:
            raise ValueError(f"task_requirements: the id {repeated[0]!r} is used more than once")
        return self
