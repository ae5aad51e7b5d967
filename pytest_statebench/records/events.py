"""What happened in an episode, in order."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from pytest_statebench.records.transcript import Json, Transcript, assistant_item, call_record, user_item
from pytest_statebench.records.usage import ModelCall, Role


class _Event(BaseModel):
    kind: str
    turn: int | None = None
    """The agent's turn, from 1, which the customer's message opens. Null for a judge."""
    step: int | None = None
    """Within the turn: 0 for the customer, then one for each time that the agent decides what to do."""


class Said(_Event):
    kind: Literal["said"] = "said"
    role: Role
    text: str
    aside: bool = False
    """It was written beside a tool call, and the customer did not hear it."""
    calls: list[Json] = Field(default=[], exclude=True)
    """For the words that end a turn: that turn's calls, as the judges are shown them."""


class ToolCalled(_Event):
    kind: Literal["tool_called"] = "tool_called"
    name: str
    arguments: Any
    ran: bool = True
    """False for a call of no tool, or one with unusable arguments. `conversation` does not have those."""
    result: Any = Field(default=None, exclude=True)

    def record(self) -> Json:
        return call_record(self.name, self.arguments, self.result)


class ModelCalled(_Event):
    kind: Literal["model_called"] = "model_called"
    role: Role
    call: ModelCall
    reasoning: str = ""


class Thought(_Event):
    """Reasoning that was found in a message, which the other party did not hear."""

    kind: Literal["thought"] = "thought"
    role: Role
    reasoning: str


class Adapted(_Event):
    """From here on the role's requests went in another form, because the server wants it so."""

    kind: Literal["adapted"] = "adapted"
    role: Role
    change: str


class Failed(_Event):
    kind: Literal["failed"] = "failed"
    role: Role | Literal["harness"]
    message: str


Event = Annotated[Said | ToolCalled | ModelCalled | Thought | Adapted | Failed, Field(discriminator="kind")]


def transcript_of(events: list[Event]) -> Transcript:
    """The finished turns."""
    return [
        assistant_item(event.text, event.calls) if event.role == "agent" else user_item(event.text)
        for event in events
        if isinstance(event, Said) and not event.aside
    ]
