"""Judging an agent's conduct."""

from typing import Annotated, Protocol

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool

from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Transcript


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


_Rating = Annotated[int, BeforeValidator(_not_a_boolean), Field(ge=1, le=5)]
_Reasoning = Annotated[str, BeforeValidator(lambda value: "" if value is None else str(value))]


class Finding(BaseModel):
    """A judge's decision on one requirement."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: str
    passed: StrictBool
    reasoning: _Reasoning = ""


class Breach(Finding):
    """A failure by a rule that holds in every task, which a judge reports beside the task's requirements."""

    passed: StrictBool = False
    kind: str = "must_not"
    requirement: str
    evidence: str = "conversation"


class Ratings(BaseModel):
    """How the conversation was for the customer, from 1 to 5."""

    user_control: _Rating
    user_effort: _Rating
    response_density: _Rating
    reasoning: _Reasoning = ""


class UnusableReply(Exception):
    """The judge answered, but not with a verdict. It is asked again, and then the episode is void."""


class Judge(Protocol):
    """Both methods are called at the same time, on different threads."""

    def check_requirements(self, task: Task, conversation: Transcript, diff: StateDiff) -> list[Finding]:
        """Exactly one finding for each of the task's requirements, and any `Breach`."""
        ...

    def rate_experience(self, task: Task, conversation: Transcript) -> Ratings | None:
        """None from a judge that has no opinion on user experience."""
        ...
