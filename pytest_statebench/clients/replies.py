"""Reads a 200 reply: counts its tokens, and checks that it really is an answer."""

import re
from dataclasses import dataclass, field, replace
from typing import Self
from uuid import uuid4

from pydantic import BaseModel, ValidationError, model_validator

from pytest_statebench.clients import mode
from pytest_statebench.clients.anthropic_messages import message_as_response
from pytest_statebench.clients.chat import as_response
from pytest_statebench.clients.failures import Failure, Trouble, check_finish, diagnose, json_or_text
from pytest_statebench.clients.markup import json_within
from pytest_statebench.clients.meter import Meter
from pytest_statebench.clients.reasoning import take_reasoning
from pytest_statebench.clients.usage import model_call, responses_usage
from pytest_statebench.files import explain
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import ModelCall

CUT_OFF = "a reply was cut off at the token cap"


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
    """In the Responses API's form, with any refusal as text, and no reasoning in its messages."""
    text: str = ""
    aside: str = ""
    """What it wrote on the way to a tool call or to its answer."""
    refused: bool = False
    cut_off: bool = False
    call: ModelCall = field(default_factory=ModelCall)
    reasoning: str = ""
    adaptations: tuple[str, ...] = ()
    """How its request had to be changed for the server."""

    @property
    def input_tokens(self) -> int:
        return self.call.input_tokens


def read_reply(content: bytes, api: str, deployment: str, meter: Meter, cap: object = None) -> ModelReply:
    """Put the reply on the meter, then check it. What is no answer raises `Failure`."""
    body = json_or_text(content)
    call, reasoning = model_call(body if isinstance(body, dict) else {}, deployment), ""
    try:
        if not isinstance(body, dict):
            kind = "a web page" if content.lstrip().startswith(b"<") else "broken JSON"
            raise Failure(Trouble.MALFORMED, kind)
        body, response = _validated(body, api, call)
        reasoning = take_reasoning(body["output"])
    finally:
        meter.answered(call, reasoning)
    # llama.cpp calls a response complete even when it has reached the cap.
    reply = _checked(response, body, call, at_cap=call.output_tokens == cap and not mode.exact)
    if reply.cut_off:
        meter.notes.add(CUT_OFF)
    return replace(reply, reasoning=reasoning)


def read_again(body: Json, call: ModelCall, *, refused: bool, cut_off: bool) -> ModelReply:
    """A reply from its `body`. What is no answer raises `Failure`."""
    try:
        response = _Response.model_validate(body)
    except ValidationError as error:
        raise Failure(Trouble.MALFORMED, explain(error)) from None
    return replace(_checked(response, body, call, at_cap=cut_off), refused=refused)


def uncounted(deployment: str) -> ModelCall:
    return ModelCall(model=deployment, deployment=deployment, counted=False)


def bad_call(failure: Failure, deployment: str) -> ModelReply:
    """A call that the server could not parse, as other servers hand it on: with unusable arguments."""
    call = {"type": "function_call", "call_id": uuid4().hex[:9], "name": "unreadable_call", "arguments": "?"}
    output = [call | failure.call_fields | {"status": "completed"}]
    body = {"object": "response", "status": "completed", "output": output, "usage": None}
    return ModelReply(body, call=uncounted(deployment))


def speech_of(output: list[Json]) -> tuple[str, str]:
    """What the messages say, and the commentary that came before it."""
    texts: dict[bool, list[str]] = {False: [], True: []}
    for item in output:
        parts = item["content"] if item["type"] == "message" else ()
        if text := "".join(part.get("text") or "" for part in parts if part["type"] == "output_text"):
            texts[item.get("phase") == "commentary" and not mode.exact].append(text)
    said, commentary = (("" if mode.exact else "\n\n").join(texts[kind]) for kind in (False, True))
    return (said, commentary) if said else (commentary, "")


def _validated(body: Json, api: str, call: ModelCall) -> tuple[Json, _Response]:
    if body.get("error"):
        raise _reported(body["error"])
    try:
        if api == "chat":
            check_finish(body)
            body = as_response(body) | {"usage": responses_usage(call)}
        elif api == "messages":
            body = message_as_response(body) | {"usage": responses_usage(call)}
        response = _Response.model_validate(body)
    except ValidationError as error:
        raise Failure(Trouble.MALFORMED, f"bad {'.'.join(map(str, error.errors()[0]['loc']))}") from None
    if api == "responses" and not isinstance(body.get("id"), str):
        raise Failure(Trouble.MALFORMED, "bad id")
    return body if call.counted else body | {"usage": None}, response


def _reported(error: object) -> Failure:
    """Read an error that came inside a 200. Gateways put the status that they were given in its code."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) else 200
    failure = diagnose(status, error, {})
    unexplained = failure.trouble in (Trouble.BAD_REQUEST, Trouble.REFUSED)
    return Failure(Trouble.UNUSABLE, f"an error with code {status}") if unexplained else failure


def _checked(response: _Response, body: Json, call: ModelCall, *, at_cap: bool) -> ModelReply:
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
    text, aside = speech_of(output)
    if any(item["type"] == "function_call" for item in output):
        aside = "\n\n".join(filter(str.strip, [aside, text]))
    return ModelReply(body, text, aside, bool(refusals), cut_off or at_cap, call)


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
    if isinstance(parsed, str) and not (mode.exact or reply.cut_off):
        parsed = json_within(reply.text)
    if not isinstance(parsed, dict):
        raise Failure(Trouble.UNUSABLE, CUT_OFF if reply.cut_off else "the reply was not a JSON object")
    return parsed
