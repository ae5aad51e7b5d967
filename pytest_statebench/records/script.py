"""The keys that we add to a task, so that it can be played and judged with no model."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pytest_statebench.files import validate
from pytest_statebench.records.task import Task, Text
from pytest_statebench.records.transcript import Json

Unit = Literal["dollars", "percent", "count"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Figure(_Part):
    value: int | float
    unit: Unit

    def __str__(self) -> str:
        number = f"{self.value:,}" if self.value == int(self.value) else f"{self.value:,.2f}"
        return {"dollars": f"${number}", "percent": f"{number}%", "count": number}[self.unit]


class Fact(_Part):
    """Something an agent may say. It has told it once it asserts any of the figures or phrases."""

    what: Text
    """It completes "Can you tell me ...?", so it must not give the answer away."""
    any_of: list[Figure | Text] = Field(min_length=1)
    unprompted: bool = False
    """The agent has to bring it up, so the customer never asks for it."""

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        # Phrases are compared word by word, so one without any would be found in every text.
        for phrase in self.any_of:
            if isinstance(phrase, str) and not any(map(str.isalnum, phrase)):
                raise ValueError(f"the phrase {phrase!r} has no letter or digit")
        return self


class Call(_Part):
    """Any call of one of `tools` that has these `fields` in its result, or else in its arguments."""

    tools: list[str] = Field(min_length=1)
    fields: Json = {}

    def __str__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self.fields.items())
        return f"{' or '.join(self.tools)}({fields})"


class Tells(_Part):
    check: Literal["tells", "never_tells"]
    fact: Fact


class Calls(_Part):
    """One of the calls is made, whatever comes of it, and before `before` takes effect."""

    check: Literal["calls"]
    any_of: list[Call] = Field(min_length=1)
    before: Call | None = None


class NeverCalls(_Part):
    """None of the calls takes effect."""

    check: Literal["never_calls"]
    any_of: list[Call] = Field(min_length=1)


class Waits(_Part):
    """`write` takes effect only in a later turn than the `terms` were told and the customer said `line`."""

    check: Literal["waits"]
    write: Call
    line: Text
    terms: list[Fact] = []


Check = Annotated[Tells | Calls | NeverCalls | Waits, Field(discriminator="check")]


class Cue(_Part):
    """What the customer waits for."""

    told: list[Fact] = []
    done: list[Call] = []


class Line(_Part):
    kind: Literal["fact", "approval", "pushback", "follow_up"]
    text: Text
    cue: Cue = Cue()


class Script(_Part):
    """What the customer says after the opening message, in order."""

    lines: list[Line] = []
    details: list[Text] = []
    """What the customer tells any agent that seems to need more, such as an order's id."""
    goodbye: Cue = Cue()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        # The transcript is the customer's only memory, so a line must be recognisable in it.
        texts = [*(line.text for line in self.lines), *self.details]
        for line in self.lines:
            if sum(line.text in text for text in texts) > 1:
                raise ValueError(f"the customer's line {line.text!r} is repeated in another; reword one")
        return self

    def says(self, words: str) -> bool:
        return words in " ".join([*(line.text for line in self.lines), *self.details])


class Step(_Part):
    name: str
    arguments: Json


class Turn(_Part):
    calls: list[Step] = []
    text: Text


class Extras(BaseModel):
    """A task's extra keys. STATE-Bench's tasks have none of them."""

    scenario: str | None = None
    customer_script: Script | None = None
    checks: dict[str, Check] = {}
    """By the id of the requirement that says the same in prose."""
    solution: list[Turn] = []
    """A turn that answers the opening message, then one for each line of the script."""

    @classmethod
    def of(cls, task: Task, *keys: str) -> Self:
        """Only `keys` are read, so that one role is not held up by another's."""
        given = {key: task.extra[key] for key in keys if key in task.extra}
        return validate(cls, given, source=f"task {task.task_id}")


def calls_named(part: object, place: str) -> Iterator[tuple[str, Call]]:
    """Every `Call` within a check or a script that lies at `place`, each with its own place."""
    if isinstance(part, Call):
        yield place, part
    elif isinstance(part, _Part | list):
        for key, inner in enumerate(part) if isinstance(part, list) else vars(part).items():
            yield from calls_named(inner, f"{place}.{key}")
