"""Translates between the Responses API, which callers speak, and Chat Completions."""

import json
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field

from pytest_statebench.clients.items import as_sent, replayable_arguments
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.records.transcript import Json

# Servers add fields that they want back, such as Gemini's thought signature. They ride on the items.
_CALL_FIELDS, MESSAGE_FIELDS = "chat_call_fields", "chat_message_fields"
THINKING = "chat_thinking"
"""Holds the parts of a message that are reasoning, until `take_reasoning` has read them."""
_NOT_REPLAYED = ("role", "type", "index", "annotations", "audio", "function_call")
_CUT_OFF = {"length": "max_output_tokens", "content_filter": "content_filter"}


def chat_request(body: Json) -> Json:
    """Translate a Responses request, whose input must be the whole conversation."""
    system = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    request = {"messages": system + _messages(body["input"])}
    if body.get("tools"):
        request["tools"] = [_tool(as_sent(tool)) for tool in body["tools"]]
    settings = {
        "max_completion_tokens": body.get("max_output_tokens"),
        "temperature": body.get("temperature"),
        "reasoning_effort": body.get("reasoning", {}).get("effort"),
        "response_format": body.get("text", {}).get("format"),
    }
    return request | {name: value for name, value in settings.items() if value is not None}


def _tool(tool: Json) -> Json:
    if tool.get("type") != "function":
        raise _untranslatable(f"a tool of type {tool.get('type')!r}")
    function = {name: value for name, value in tool.items() if name != "type"}
    return {"type": "function", "function": tool.get("function", function)}


def _messages(items: list[Json]) -> list[Json]:
    messages: list[Json] = []
    for item in items:
        kind = item.get("type") or "message"
        if kind == "message":
            message = {name: item[name] for name in ("name", "tool_calls", "tool_call_id") if item.get(name)}
            role = "system" if item["role"] == "developer" else item["role"]
            _append(messages, {"role": role, "content": _content(item.get("content"))} | message)
        elif kind == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": replayable_arguments(item["arguments"])}
            call = {"id": item["call_id"], "type": "function", "function": function}
            messages[-1]["tool_calls"] = [
                *messages[-1].get("tool_calls", ()),
                item.get(_CALL_FIELDS, {}) | call,
            ]
        elif kind == "function_call_output":
            messages.append(
                {"role": "tool", "tool_call_id": item["call_id"], "content": _content(item["output"])}
            )
        elif kind != "reasoning":
            raise _untranslatable(f"an item of type {kind!r}")
        if MESSAGE_FIELDS in item:
            messages[-1] |= item[MESSAGE_FIELDS]
    return messages


def _append(messages: list[Json], message: Json) -> None:
    """Nothing may come between calls and their results, so text that follows a call joins it."""
    last = messages[-1] if messages else {}
    if message["role"] == "assistant" and "tool_calls" in last and "tool_calls" not in message:
        last["content"] = (last["content"] or "") + message["content"]
    else:
        messages.append(message)


def _content(content: Any) -> Any:
    if not isinstance(content, list | tuple):
        return content or ""
    parts = [_part(as_sent(part)) for part in content]
    return "".join(part["text"] for part in parts) if all("text" in part for part in parts) else parts


def _part(part: Json) -> Json:
    if part.get("type") == "input_image" and "image_url" in part:
        return {"type": "image_url", "image_url": {"url": part["image_url"]}}
    if "text" in part or "refusal" in part:
        return {"type": "text", "text": part.get("text") or part.get("refusal") or ""}
    raise _untranslatable(f"content of type {part.get('type')!r}")


def _untranslatable(what: str) -> InfrastructureError:
    message = f"Chat Completions cannot carry {what}; set STATE_BENCH_AGENT_API to responses"
    return InfrastructureError(message, fatal=True)


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")

    def carried_as(self, key: str) -> Json:
        extra = self.model_extra or {}
        fields = {name: value for name, value in extra.items() if value and name not in _NOT_REPLAYED}
        return {key: fields} if fields else {}


class _Function(BaseModel):
    name: str
    arguments: str | Json | None = None


class _Call(_Open):
    id: str | None = None
    function: _Function


class _Message(_Open):
    content: str | list[Json] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def as_response(completion: Json) -> Json:
    """A chat completion as a response, less its id and usage. A `ValidationError` says that it is not one."""
    choice = _Completion.model_validate(completion).choices[0]
    message, cut_off = choice.message, _CUT_OFF.get(choice.finish_reason or "")
    text = message.content or ""
    if isinstance(text, list):
        text = "".join(str(part.get("text", "")) for part in text if part.get("type") == "text")
    parts: list[Json] = [{"type": "output_text", "text": text, "annotations": []}] if text else []
    parts += [{"type": "refusal", "refusal": message.refusal}] if message.refusal else []
    output = [_call_item(call, bool(cut_off)) for call in message.tool_calls or ()]
    if parts or not output:
        said = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "status": "completed"}
        output.insert(0, said | {"content": parts})
    output[0] |= message.carried_as(MESSAGE_FIELDS)
    if isinstance(message.content, list):
        output[0][THINKING] = [part for part in message.content if part.get("type") != "text"]
    return {
        "object": "response",
        "created_at": completion.get("created", 0),
        "model": completion.get("model"),
        "status": "incomplete" if cut_off else "failed" if choice.finish_reason == "error" else "completed",
        "incomplete_details": {"reason": cut_off} if cut_off else None,
        "output": output,
    }


def _call_item(call: _Call, cut_off: bool) -> Json:
    arguments = call.function.arguments
    if isinstance(arguments, dict):
        arguments = json.dumps(arguments)
    return {
        "type": "function_call",
        "call_id": call.id or f"call_{uuid4().hex}",
        "name": call.function.name,
        "arguments": arguments or ("" if cut_off else "{}"),  # Some servers send "" for no arguments.
        "status": "completed",
    } | call.carried_as(_CALL_FIELDS)
