"""An agent that is a function of its turn."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, ValidationError, model_validator

from pytest_statebench.agents.loop import resolved
from pytest_statebench.agents.protocol import Seat
from pytest_statebench.agents.usage import ReportingAgent
from pytest_statebench.errors import AgentError
from pytest_statebench.files import explain
from pytest_statebench.records.transcript import Json, Transcript
from pytest_statebench.records.usage import ModelCall


class Usage(BaseModel):
    """One model call, as a function or a service reports it."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: str | None = None
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    cached_input_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None
    reasoning_output_tokens: NonNegativeInt | None = None
    cost_usd: NonNegativeFloat | None = None

    @model_validator(mode="after")
    def _cached_is_part_of_input(self) -> Self:
        if (self.cached_input_tokens or 0) + (self.cache_write_tokens or 0) > (self.input_tokens or 0):
            raise ValueError("input_tokens must include the tokens that the cache read and wrote")
        return self

    @classmethod
    def read(cls, values: object) -> ModelCall:
        try:
            usage = cls.model_validate(values)
        except ValidationError as error:
            raise AgentError(f"the agent's usage cannot be read: {explain(error)}") from None
        counted = None not in (usage.input_tokens, usage.output_tokens)
        return ModelCall(**usage.model_dump(exclude_none=True), counted=counted)


class Turn:
    """One turn of a conversation, as a function agent gets it. The function returns what to say."""

    def __init__(self, seat: Seat, state: Json, on_usage: Callable[[ModelCall], None]) -> None:
        self._seat, self._on_usage = seat, on_usage
        self.system_prompt: str = seat.system_prompt
        self.message: str = seat.message
        """The customer's newest words."""
        self.state = state
        """The agent's own notes. They last for this episode."""

    @property
    def conversation(self) -> Transcript:
        """A copy of the transcript, which ends with `message`."""
        return self._seat.conversation

    @property
    def tools(self) -> list[Json]:
        """The schemas of the domain's tools, in the form of the Responses API."""
        return self._seat.tools

    def call(self, name: str, arguments: Json | None = None) -> Any:
        """Run one of the domain's tools, from sync or async code. One that refuses gives `{"error": ...}`."""
        return self._seat.call(name, {} if arguments is None else arguments)

    def add_usage(
        self,
        *,
        model: str | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cached_input_tokens: int | None = None,
        cache_write_tokens: int | None = None,
        reasoning_output_tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> None:
        """Report one model call. It is priced by its model and tokens, unless `cost_usd` is given."""
        usage = {
            "model": model,
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
            "cached_input_tokens": cached_input_tokens,
            "cache_write_tokens": cache_write_tokens,
            "reasoning_output_tokens": reasoning_output_tokens,
            "cost_usd": cost_usd,
        }
        self._on_usage(Usage.read(usage))


class FunctionAgent(ReportingAgent):
    def __init__(self, function: Callable[[Turn], object], label: str | None) -> None:
        super().__init__(label)
        self._function = function
        self._state: Json = {}

    def take_turn(self, seat: Seat) -> str:
        text = resolved(self._function(Turn(seat, self._state, self.add_call)))
        if not isinstance(text, str):
            raise AgentError(f"the agent must return what it says as a str, not {type(text).__name__}")
        return str(text)
