"""Anthropic's Messages API on loopback. It refuses what the real one is documented to refuse."""

import hashlib
import json
import re
from dataclasses import dataclass, field

from support.server import KEY, ModelServer, raw

FIELDS = {"model", "max_tokens", "messages", "system", "tools", "thinking", "output_config", "cache_control"}
FIELDS |= {"metadata", "stop_sequences", "tool_choice", "service_tier"}
BLOCK_FIELDS = {
    "text": {"text", "citations"},
    "image": {"source"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
    "tool_use": {"id", "name", "input", "caller"},
    "server_tool_use": {"id", "name", "input"},
    "tool_result": {"tool_use_id", "content", "is_error"},
}
THINKING = ("thinking", "redacted_thinking")
USAGE = {
    "input_tokens": 100,
    "cache_read_input_tokens": 1000,
    "cache_creation_input_tokens": 100,
    "output_tokens": 50,
    "output_tokens_details": {"thinking_tokens": 30},
}


def text(words):
    return {"type": "text", "text": words}


def thinking(words):
    return {"type": "thinking", "thinking": words}


def tool_use(name, arguments=None):
    return {"type": "tool_use", "name": name, "input": arguments or {}, "caller": {"type": "direct"}}


@dataclass
class Message:
    blocks: tuple
    stop_reason: str | None = None
    usage: dict = field(default_factory=USAGE.copy)

    def render(self, request):
        messages = request.body["messages"]
        before = messages[:-1] if messages[-1]["role"] == "assistant" else messages
        content = [dict(block) for block in self.blocks]
        for n, block in enumerate(content):
            if block["type"] == "thinking":
                block["signature"] = _signature(request.body, before, block)
            elif block["type"].endswith("tool_use"):
                block["id"] = f"toolu_{request.number}_{n}"
        request.answer = content
        usual = "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn"
        body = {"id": f"msg_{request.number}", "type": "message", "role": "assistant", "content": content}
        body |= {
            "model": request.body["model"],
            "stop_reason": self.stop_reason or usual,
            "usage": self.usage,
        }
        return raw(json.dumps(body).encode())


def message(*blocks, **options):
    return Message(blocks, **options)


def refusal(status, words, type="invalid_request_error", **fields):
    body = {"type": "error", "error": {"type": type, "message": words} | fields}
    return raw(json.dumps(body).encode(), status)


def blocks_of(body, kind):
    return [block for one in body["messages"] for block in one["content"] if block["type"] == kind]


class AnthropicServer(ModelServer):
    """Gives a valid request to `handler`. What was wrong with the others is in `refused`."""

    def __init__(self, handler):
        self.refused = []

        def strict(request):
            if request.path != "/v1/messages":
                return refusal(404, "Not found", "not_found_error")
            if request.headers["Authorization"] != f"Bearer {KEY}":
                return refusal(401, "invalid key", "authentication_error")
            if fault := next(_faults(request), None):
                self.refused.append(fault)
                return refusal(400, fault)
            return handler(request)

        super().__init__(strict)

    def env(self, roles=("AGENT", "EVAL"), model="claude-haiku-4-5"):
        return super().env(roles, model) | {f"STATE_BENCH_{role}_PROVIDER": "anthropic" for role in roles}


def _signature(body, before, block):
    """As on the newest models, it is tied to all that came before, but for cache marks."""
    parts = [*body.get("tools", ()), *body.get("system", ())]
    parts = [{name: value for name, value in part.items() if name != "cache_control"} for part in parts]
    return hashlib.sha256(json.dumps([parts, before, block["thinking"]], sort_keys=True).encode()).hexdigest()


def _faults(request):
    body = request.body
    if not request.headers["anthropic-version"]:
        yield "anthropic-version: header is required"
    yield from (
        f"{name}: Field required" for name in ("model", "max_tokens", "messages") if not body.get(name)
    )
    yield from (f"{name}: Extra inputs are not permitted" for name in body.keys() - FIELDS)
    if body.get("output_config", {}).get("effort", "low") not in ("low", "medium", "high", "xhigh", "max"):
        yield "output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'"
    if json.dumps(body).count('"cache_control"') > 4:
        yield "A maximum of 4 blocks with cache_control may be provided."
    for n, tool in enumerate(body.get("tools", ())):
        if tool.keys() - {"name", "description", "input_schema", "strict", "cache_control"}:
            yield f"tools.{n}.custom: Extra inputs are not permitted"
        if tool.get("input_schema", {}).get("type") != "object":
            yield f"tools.{n}.custom.input_schema.type: Field required"
    for n, block in enumerate(body.get("system", ())):
        yield from (f"system.{n}: {fault}" for fault in _block_faults(block))
    for n in range(len(body["messages"])):
        yield from (f"messages.{n}: {fault}" for fault in _message_faults(body, n))


def _message_faults(body, n):
    messages = body["messages"]
    role, content = messages[n]["role"], messages[n]["content"]
    if role not in ("user", "assistant"):
        yield f'Unexpected role "{role}"'
    if not content:
        yield "all messages must have non-empty content"
    if content[-1]["type"] in THINKING:
        yield "The final block in an assistant message cannot be `thinking`."
    if role == "assistant" and n == len(messages) - 1 and content[-1]["type"] != "server_tool_use":
        yield "This model does not support assistant message prefill."
    for block in content:
        yield from _block_faults(block)
        if block["type"] == "thinking" and block["signature"] != _signature(body, messages[:n], block):
            yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
    calls = {block["id"] for block in messages[n - 1]["content"] if n and block["type"] == "tool_use"}
    if calls - {block.get("tool_use_id") for block in content[: len(calls)]}:
        yield "`tool_use` ids were found without `tool_result` blocks immediately after"
    if {block["tool_use_id"] for block in content if block["type"] == "tool_result"} - calls:
        yield "unexpected `tool_use_id` found in `tool_result` blocks"


def _block_faults(block):
    if block.keys() - BLOCK_FIELDS[block["type"]] - {"type", "cache_control"}:
        yield "Extra inputs are not permitted"
    if block["type"] == "text" and not block["text"].strip():
        yield "text content blocks must contain non-whitespace text"
    if block["type"] == "tool_use" and not re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]):
        yield "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
    if block["type"] == "tool_use" and not isinstance(block["input"], dict):
        yield "tool_use.input: Input should be a valid dictionary"
