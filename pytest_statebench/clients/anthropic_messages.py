"""Translates between the Responses API, which callers speak, and Anthropic's Messages API."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, model_validator

from pytest_statebench.clients.adapting import Default
from pytest_statebench.clients.failures import Failure, Trouble
from pytest_statebench.clients.items import as_sent, replayable_arguments
from pytest_statebench.errors import InfrastructureError
from pytest_statebench.records.transcript import Json

THINKING = ("thinking", "redacted_thinking")
CACHE = {"type": "ephemeral"}
MAX_TOKENS = 16_384
"""For a request that has no cap, as the API insists on one."""

_BLOCK = "anthropic_block"
"""What a block holds beyond its item's own fields, such as a signature, rides on the item under this key."""
_SYSTEM_ROLES = ("system", "developer")
_JSON_ONLY = "Reply with one JSON object and nothing else."  # The API has no JSON mode without a schema.
_ENDED = (None, "end_turn", "stop_sequence", "tool_use")
_CUT_OFF = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}


def messages_request(body: Json) -> Json:
    """Translate a Responses request, whose input must be the whole conversation."""
    items = body["input"]
    leading = list(takewhile(lambda item: item.get("role") in _SYSTEM_ROLES, items[:-1]))
    prompts = [body.get("instructions"), *(item.get("content") for item in leading)]
    prompts += [_JSON_ONLY] if body.get("text", {}).get("format") else []
    effort, temperature = body.get("reasoning", {}).get("effort"), body.get("temperature")
    request = {
        "max_tokens": body.get("max_output_tokens") or MAX_TOKENS,
        "system": [block for prompt in prompts for block in _content(prompt)] or None,
        "tools": [_tool(as_sent(tool)) for tool in body.get("tools") or ()] or None,
        "messages": _messages(items[len(leading) :]),
        "temperature": None if isinstance(temperature, Default) else temperature,  # New models take none.
        "thinking": {"type": "disabled"} if effort == "none" else None,
        "output_config": {"effort": effort} if effort and effort != "none" else None,
        # Only an agent's conversation grows. To cache any other would cost more, and never be read.
        "cache_control": CACHE if "tools" in body else None,
    }
    return {name: value for name, value in request.items() if value is not None}


def _tool(tool: Json) -> Json:
    if tool.get("type") != "function":
        raise _untranslatable(f"a tool of type {tool.get('type')!r}")
    function = tool.get("function", tool)
    given = {name: function[name] for name in ("name", "description", "strict") if function.get(name)}
    return given | {"input_schema": {"type": "object", **(function.get("parameters") or {})}}


def _messages(items: list[Json]) -> list[Json]:
    """Roles alternate, no message is empty, and results open the message that follows their calls."""
    messages: list[Json] = []
    for role, block in (pair for item in items for pair in _blocks(item)):
        if role != "assistant":
            _drop_idle_thinking(messages)
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"].append(block)
    for message in messages:
        message["content"].sort(key=lambda block: block["type"] != "tool_result")
    return messages


def _drop_idle_thinking(messages: list[Json]) -> None:
    """A message may not end with thinking, as that of an empty turn would."""
    while messages and messages[-1]["content"][-1]["type"] in THINKING:
        messages[-1]["content"].pop()
        if not messages[-1]["content"]:
            messages.pop()


def _blocks(item: Json) -> Iterator[tuple[str, Json]]:
    kind, carried = item.get("type") or "message", item.get(_BLOCK) or {}
    if kind == "message":
        if item.get("tool_calls"):
            raise _untranslatable("a message with tool_calls in place of function_call items")
        role, blocks = item["role"], _content(item.get("content"))
        if role in _SYSTEM_ROLES:
            # Not every model takes this role here, and moving it to the front would void the cache.
            role, blocks = "user", [_text(f"<system>{block.get('text', '')}</system>") for block in blocks]
        elif role == "user":
            blocks = blocks or [_text("(no text)")]
        yield from ((role, carried | block) for block in blocks)
    elif kind == "function_call":
        arguments = json.loads(replayable_arguments(item["arguments"]))
        call = {"type": "tool_use", "id": _call_id(item), "name": item["name"], "input": arguments}
        yield "assistant", carried | call
    elif kind == "function_call_output":
        result = {"type": "tool_result", "tool_use_id": _call_id(item)}
        output = item["output"] if isinstance(item["output"], str) else _content(item["output"])
        yield "user", result | ({"content": output} if output else {})
    elif kind != "reasoning":
        raise _untranslatable(f"an item of type {kind!r}")
    elif carried:
        yield "assistant", carried


def _call_id(item: Json) -> str:
    """An agent may make up ids, with characters that the API refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda odd: f"-{ord(odd[0]):x}", item["call_id"])


def _content(content: Any) -> list[Json]:
    parts = content if isinstance(content, list | tuple) else [{"text": content}]
    blocks = (_part(as_sent(part)) for part in parts)
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _part(part: Json) -> Json:
    if part.get("type") == "input_image" and (url := part.get("image_url")):
        inline = re.fullmatch(r"data:(?P<media_type>[^;]+);base64,(?P<data>.*)", url, re.DOTALL)
        source = {"type": "base64", **inline.groupdict()} if inline else {"type": "url", "url": url}
        return {"type": "image", "source": source}
    if "text" in part or "refusal" in part:
        return _text(part.get("text") or part.get("refusal") or "")
    raise _untranslatable(f"content of type {part.get('type')!r}")


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _untranslatable(what: str) -> InfrastructureError:
    message = f"the provider anthropic cannot carry {what}; leave it out, or choose another provider"
    return InfrastructureError(message, fatal=True)


class _Block(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Json | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if None in {"text": (self.text,), "tool_use": (self.id, self.name, self.input)}.get(self.type, ()):
            raise ValueError("a field is missing")
        return self


class _Message(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None


def blocks_in(message: object) -> list[Json]:
    """The blocks of a reply that has not been checked yet."""
    content = message.get("content") if isinstance(message, dict) else None
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def message_as_response(message: Json) -> Json:
    """A message as a response, less its id and usage. A `ValidationError` says that it is not one."""
    parsed = _Message.model_validate(message)
    stop, output = parsed.stop_reason, [_item(block) for block in parsed.content]
    calls = [item for item in output if item["type"] == "function_call"]
    if stop == "model_context_window_exceeded":
        raise Failure(Trouble.OVERFLOW, stop)
    if stop == "pause_turn" or (stop == "schema_enforcement_failed" and not calls):
        raise Failure(Trouble.UNUSABLE, f"it stopped with {stop}")
    # The input of a broken call still parses. Without it, it is the model's bad call, as on other APIs.
    broken = {"schema_enforcement_failed": calls, "max_tokens": [one for one in output[-1:] if one in calls]}
    for call in broken.get(stop or "", ()):
        call["arguments"] = ""
    reason = None if stop in (*_ENDED, "schema_enforcement_failed") else _CUT_OFF.get(stop or "", stop)
    return {
        "object": "response",
        "created_at": 0,
        "model": message.get("model"),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": output,
    }


def _item(block: _Block) -> Json:
    carried = {_BLOCK: block.model_extra} if block.model_extra else {}
    if block.type == "text":
        said = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "status": "completed"}
        return said | {"content": [{"type": "output_text", "text": block.text, "annotations": []}]} | carried
    if block.type == "tool_use":
        arguments = json.dumps(block.input, ensure_ascii=False)
        call = {"type": "function_call", "call_id": block.id, "name": block.name, "arguments": arguments}
        return call | {"status": "completed"} | carried
    # Thinking, or the work of one of the server's own tools: neither is said, and both go back as they came.
    summary = [{"type": "summary_text", "text": block.thinking}] if block.thinking else []
    whole = block.model_dump(exclude_unset=True)
    return {"type": "reasoning", "id": f"rs_{uuid4().hex}", "summary": summary, _BLOCK: whole}
