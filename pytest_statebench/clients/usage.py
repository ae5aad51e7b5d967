"""Reads token counts, in the form of the Responses API, of Chat Completions or of Anthropic."""

from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import ModelCall

_Count = NonNegativeInt | None


def _at(*paths: str) -> Any:
    return Field(None, validation_alias=AliasChoices(*(AliasPath(*path.split(".")) for path in paths)))


class _Usage(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    read: NonNegativeInt = Field(validation_alias=AliasChoices("input_tokens", "prompt_tokens"))
    written: _Count = _at("output_tokens", "completion_tokens")
    cached: _Count = _at("input_tokens_details.cached_tokens", "prompt_tokens_details.cached_tokens")
    stored: _Count = _at(
        "input_tokens_details.cache_write_tokens", "prompt_tokens_details.cache_write_tokens"
    )
    stored_for_an_hour: _Count = _at("cache_creation.ephemeral_1h_input_tokens")
    reasoning: _Count = _at(
        "output_tokens_details.reasoning_tokens",
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.thinking_tokens",
    )
    prompt_tokens: _Count = None
    total_tokens: _Count = None
    cache_read_input_tokens: _Count = None
    cache_creation_input_tokens: _Count = None

    def as_call(self) -> ModelCall:
        read, written = self.read, self.written or 0
        cache = (self.cache_read_input_tokens or 0) + (self.cache_creation_input_tokens or 0)
        # Anthropic's input leaves the cache out. Gateways repeat its fields beside a count that may not.
        if (self.total_tokens or self.prompt_tokens) in (None, read + cache + written):
            read += cache
        # Gemini and Grok bill reasoning that only the total includes.
        hidden = max((self.total_tokens or 0) - read - written, 0)
        return ModelCall(
            input_tokens=read,
            cached_input_tokens=self.cached or self.cache_read_input_tokens or 0,
            cache_write_tokens=self.stored or self.cache_creation_input_tokens or 0,
            cache_write_1h_tokens=self.stored_for_an_hour or 0,
            output_tokens=written + hidden,
            reasoning_output_tokens=max(self.reasoning or 0, hidden),
        )


def _read(usage: object) -> _Usage | None:
    try:
        return _Usage.model_validate(usage)
    except ValidationError:
        return None


def model_call(body: Json, deployment: str) -> ModelCall:
    """The call that a reply to the built-in client stands for."""
    named, usage = body.get("model"), _read(body.get("usage"))
    call = usage.as_call() if usage and usage.written is not None else ModelCall(counted=False)
    model = named if named and isinstance(named, str) else deployment
    return call.model_copy(update={"model": model, "deployment": deployment})


def reported_call(usage: object, category: str) -> ModelCall:
    """The call behind an object or a dict that an agent reports. An embedding's has no output."""
    counts = _read(usage)
    call = counts.as_call() if counts else ModelCall(counted=False)
    return call.model_copy(update={"category": category})


def responses_usage(call: ModelCall) -> Json:
    return {
        "input_tokens": call.input_tokens,
        "input_tokens_details": {
            "cached_tokens": call.cached_input_tokens,
            "cache_write_tokens": call.cache_write_tokens,
        },
        "output_tokens": call.output_tokens,
        "output_tokens_details": {"reasoning_tokens": call.reasoning_output_tokens},
        "total_tokens": call.input_tokens + call.output_tokens,
    }
