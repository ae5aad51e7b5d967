"""Reads a 200 reply: counts its tokens, and checks that it really is an answer."""

import re
from dataclasses import dataclass
from typing import Any, Self

from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    Field,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from pytest_statebench.clients.chat import as_response
from pytest_statebench.clients.failures import Failure, Trouble, diagnose, json_or_text
from pytest_statebench.clients.meter import Meter
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import ModelCall

CUT_OFF = "a reply was cut off at the token cap"


def _detail(name: str, *groups: str) -> Any:
    paths = (AliasPath(f"{group}_tokens_details", name) for group in groups)
    return Field(None, validation_alias=AliasChoices(*paths))


class _Usage(BaseModel):
    """Token counts, under either API's names."""

    read: NonNegativeInt = Field(validation_alias=AliasChoices("input_tokens", "prompt_tokens"))
    written: NonNegativeInt = Field(validation_alias=AliasChoices("output_tokens", "completion_tokens"))
    cached: NonNegativeInt | None = _detail("cached_tokens", "input", "prompt")
    reasoning: NonNegativeInt | None = _detail("reasoning_tokens", "output", "completion")


class _Part(BaseModel):
    type: str
    text: str | None = None
    refusal: str | None = None


class _Item(BaseModel):
    type: str
    content: list[_Part] | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        needed = {"message": (self.content,), "function_call": (self.call_id, self.name, self.arguments)}
        if None in needed.get(self.type, ()):
            raise ValueError("a field is missing")
        return self


class _Ending(BaseModel):
    reason: str | None = None


class _Response(BaseModel):
    status: str | None = None
    incomplete_details: _Ending | None = None
    output: list[_Item]


@dataclass(frozen=True)
class ModelReply:
    body: Json
    """In the Responses API's form, with any refusal as text."""
    text: str
    refused: bool
    cut_off: bool


def read_reply(content: bytes, api: str, deployment: str, meter: Meter) -> ModelReply:
    """Put the reply on the meter, then check it. What is no answer raises `Failure`."""
    body = json_or_text(content)
    call = _model_call(body if isinstance(body, dict) else {}, deployment)
    meter.answered(call)
    if not isinstance(body, dict):
        raise Failure(Trouble.MALFORMED, "a web page" if content.lstrip().startswith(b"<") else "broken JSON")
    if body.get("error"):
        raise _reported(body["error"])
    try:
        if api == "chat":
            body = as_response(body) | {"usage": _responses_usage(call)}
        response = _Response.model_validate(body)
    except ValidationError as error:
        raise Failure(Trouble.MALFORMED, f"bad {'.'.join(map(str, error.errors()[0]['loc']))}") from None
    if api == "responses" and not isinstance(body.get("id"), str):
        raise Failure(Trouble.MALFORMED, "bad id")
    reply = _checked(response, body if call.counted else body | {"usage": None})
    if reply.cut_off:
        meter.notes.add(CUT_OFF)
    return reply


def _model_call(body: Json, deployment: str) -> ModelCall:
    named = body.get("model")
    model = named if named and isinstance(named, str) else deployment
    try:
        usage = _Usage.model_validate(body.get("usage"))
    except ValidationError:
        return ModelCall(model=model, deployment=deployment, counted=False)
    return ModelCall(
        model=model,
        deployment=deployment,
        input_tokens=usage.read,
        cached_input_tokens=usage.cached or 0,
        output_tokens=usage.written,
        reasoning_output_tokens=usage.reasoning or 0,
    )


def _responses_usage(call: ModelCall) -> Json:
    return {
        "input_tokens": call.input_tokens,
        "input_tokens_details": {"cached_tokens": call.cached_input_tokens},
        "output_tokens": call.output_tokens,
        "output_tokens_details": {"reasoning_tokens": call.reasoning_output_tokens},
        "total_tokens": call.input_tokens + call.output_tokens,
    }


def _reported(error: object) -> Failure:
    """Read an error that came inside a 200. Gateways put the status that they were given in its code."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) else 200
    failure = diagnose(status, error, {})
    unexplained = failure.trouble in (Trouble.BAD_REQUEST, Trouble.REFUSED)
    return Failure(Trouble.UNUSABLE, f"an error with code {status}") if unexplained else failure


def _checked(response: _Response, body: Json) -> ModelReply:
    reason = response.incomplete_details and response.incomplete_details.reason
    if reason == "content_filter":
        raise Failure(Trouble.FILTERED)
    if response.status not in (None, "completed", "incomplete"):
        raise Failure(Trouble.FAILING, f"the response's status is {response.status}")
    cut_off = response.status == "incomplete"
    if cut_off and reason not in (None, "max_output_tokens", "max_tokens"):
        raise Failure(Trouble.FAILING, f"the response is incomplete: {reason}")
    output = body["output"]
    while output and output[-1]["type"] == "reasoning":
        output.pop()  # Reasoning that led to nothing is refused when a later turn sends it back.
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    refusals = [part for part in parts if part["type"] == "refusal"]
    for part in refusals:
        part.update(type="output_text", text=part.pop("refusal", ""), annotations=[])
    text = "".join(part.get("text") or "" for part in parts if part["type"] == "output_text")
    return ModelReply(body, text, bool(refusals), cut_off)


def any_reply(reply: ModelReply) -> None:
    """Accept every reply: an agent may say nothing, or refuse."""


def require_text(reply: ModelReply) -> None:
    if reply.refused:
        raise Failure(Trouble.UNUSABLE, f"it refused: {reply.text}")
    if not reply.text.strip():
        raise Failure(Trouble.UNUSABLE, CUT_OFF if reply.cut_off else "the reply was empty")


def json_object(reply: ModelReply) -> Json:
    require_text(reply)
    parsed = json_or_text(re.sub(r"\A```(?i:json)?|```\Z", "", reply.text.strip()))
    if not isinstance(parsed, dict):
        raise Failure(Trouble.UNUSABLE, CUT_OFF if reply.cut_off else "the reply was not a JSON object")
    return parsed
