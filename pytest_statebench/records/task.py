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


Text = Annotated[str, AfterValidator(_not_blank), Field(json_schema_extra={"pattern": r"\S"})]


def _empty_if_null(value: object) -> object:
    return [] if value is None else value


_Texts = Annotated[list[str], BeforeValidator(_empty_if_null, json_schema_input_type=list[str] | None)]
_Objects = Annotated[list[Json], BeforeValidator(_empty_if_null)]


class CustomerBrief(BaseModel):
    """What a model-driven customer is told."""

    user_sim_context: Text = Field(description="The customer's situation, and what they want.")
    known_info: _Texts = Field(default=[], description="What they can tell the agent.")
    unknown_info: _Texts = Field(default=[], description="What they have to learn from the agent.")
    task_rules: _Texts = Field(default=[], description="How they behave, and when they end the conversation.")


class Task(BaseModel):
    """STATE-Bench's task format. Other keys are kept in `model_extra`.

    Requirements stay as written, because judges and results quote them key for key.
    """

    model_config = ConfigDict(frozen=True, extra="allow")

    task_id: Text = Field(description="The file's name, without .json.")
    user_id: Text = Field(description="The customer, who must be in the database.")
    now: Annotated[str, AfterValidator(check_clock)] = Field(
        default="2026-06-15T10:00:00", description="The clock: an ISO time without a zone."
    )
    task_type: str | None = Field(default=None, description="A label that the report groups by.")
    opening_message: Text = Field(description="The customer's first words.")
    task_summary: Text = Field(description="For the judges only: it gives away the solution.")
    user_simulator: CustomerBrief
    task_requirements: _Objects = []
    state_requirements: _Objects = []
    task_env_path: Text = Field(description="From the data folder: domains/<domain>/task_envs/<name>.json.")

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
