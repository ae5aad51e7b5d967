"""Tells from a server's error reply what went wrong with an attempt, and what the user can do."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from enum import Enum
from typing import Any

from pytest_statebench.clients import backoff, mode
from pytest_statebench.clients.config import ClientConfig

QUOTA_CODES = frozenset(
    {"insufficient_quota", "credit_balance_exhausted", "billing_not_active"}
    | {f"{scope}_spend_limit_exceeded" for scope in ("organization", "project", "api_key")}
)
MODEL_CODES = frozenset({"model_not_found", "DeploymentNotFound"})
_FILTER_CODE = re.compile(r"content_filter|(content|misalignment|bio|cyber)_policy(_violation)?")
_FILTER_FINISH = re.compile(r"content_filter\W.*|safety|prohibited_content|recitation|blocklist|spii")
_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
"""Gemini takes no call back without a signature, and has this one for calls that it did not sign."""


class Trouble(Enum):
    """The ways in which an attempt can fail. Each value follows the model's name in a message."""

    UNREACHABLE = "cannot be reached"
    TIMEOUT = "did not answer in time"
    FAILING = "keeps failing"
    MALFORMED = "sent something other than a model's reply"
    THROTTLED = "is over its rate limit"
    QUOTA = "has no quota left"
    SIGN_IN = "needs an Azure token, and none was given"
    KEY = "refused the key"
    PROXY = "is behind a proxy that wants a password"
    NOT_FOUND = "was not found"
    TEMPERATURE = "does not take the temperature"
    EFFORT = "does not take the reasoning effort"
    STATELESS = "does not take previous_response_id"
    FORGOTTEN = "lost a response that it had given"
    OVERFLOW = "cannot fit the conversation in its context window"
    FILTERED = "was blocked by a content filter"
    UNUSABLE = "gave no usable reply"
    BAD_CALL = "wrote a tool call that the server could not parse"
    TRUNCATED = "was shown only a part of the conversation"
    NO_TOOLS = "cannot call tools as it is served"
    UNAVAILABLE = "cannot be used"
    BAD_REQUEST = "found fault with the request"
    REFUSED = "refused the request"


class Failure(Exception):
    """One attempt went wrong. It never leaves the clients."""

    def __init__(self, trouble: Trouble, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(trouble)
        self.trouble, self.detail, self.retry_after = trouble, detail, retry_after
        self.sdk_error: Exception | None = None
        """What the caller gets for a bad request."""
        self.objection = ""
        """All that a server said against the form of a request, in lower case."""
        self.call_fields: dict[str, Any] = {}
        """What a bad call must carry when it is sent back."""


_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long|input is too long"
    r"|exceed\w* (the )?(\w+ )?context (window|size|length|limit)|context (window|size|length) .{,20}exceeded"
    r"|input token count .*exceeds|longer than the maximum model length|context the overflows|n_keep.*>= n_ctx"
)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unrecognized|unknown param|not permitted|not allowed|deprecated"
)
_NO_MODEL = re.compile(r"(invalid|unknown|not a valid) model|model \S+ (does not exist|not found)")
_NO_QUOTA = re.compile(
    r"credit balance is too low|reached your specified.*usage limits|enforced_spend_limit_reached"
)
_BAD_KEY = re.compile(r"invalid_api_key|api key (not valid|expired)|incorrect api key")
_BAD_CALL = re.compile(
    r"error parsing tool call|tool_use_failed|malformed_function_call|failed to parse input at pos"
    r"|model produced output that does not match"
)
_NO_TOOLS = re.compile(r"enable-auto-tool-choice|does not support (tools|function call)|requires --jinja")
_UNAVAILABLE = re.compile(r"location is not supported|unsupported_country|model has crashed")
_CALLERS_PARAM = re.compile(r"(input|messages|tools|instructions|previous_response_id)\b")
_CALLERS_MISTAKE = re.compile(
    r"\b(input|messages|tools|contents|function_declarations)(\.?\[\d|\.\d|', \d)"  # a path into the request
    r"|no tool output found|tool_call_id|invalid schema for function|roles must alternate|type of 'item'"
)
_MAYBE_NOT_THE_CALLERS = re.compile(r"not support|unsupported param|item with id|no tool call found|empty")
"""A server that lacks a feature or has lost what it stored, or a model's empty turn that was sent back."""


def json_or_text(text: str | bytes) -> object:
    """Parse `text` as JSON, or return it as a string if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return (text if isinstance(text, str) else text.decode(errors="replace")).strip()


def diagnose(status: int, error: object, headers: Mapping[str, str]) -> Failure:
    """Read an error reply. The caller is blamed only if the reply points at the input or the tools."""
    fields = _fields(error)
    message = str(fields.get("message") or fields.get("detail") or "")
    codes = {str(fields.get("code")), str(fields.get("type"))}
    param = str(fields.get("param") or "")
    metadata = fields.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw") and not mode.exact:  # OpenRouter
        cause = _fields(json_or_text(raw) if isinstance(raw := metadata["raw"], str) else raw)
        message = f"{message}: {cause.get('message') or cause.get('detail') or ''}"
        codes |= {str(cause.get("code")), str(cause.get("type"))}
        param = param or str(cause.get("param") or "")
    text = " ".join([message[:2000], *codes]).lower()
    wait = retry_after(headers)
    if status == 402 and "in_flight_budget" in f"{text} {metadata}":
        trouble = Trouble.THROTTLED
    elif status == 402 or codes & QUOTA_CODES or _NO_QUOTA.search(text):
        trouble = Trouble.QUOTA
    elif status == 429 or "rate_limit_exceeded" in codes:
        trouble = Trouble.QUOTA if wait and wait > backoff.MAX_RETRY_AFTER else Trouble.THROTTLED
    else:
        known = _about_request(codes, text) or _about_setting(status, param, text)
        trouble = known or _about_server(status, codes, text) or _other_refusal(status, param, text)
    # Servers quote a part of the key that they refuse, and no redaction would recognise it.
    quoted = "" if trouble is Trouble.KEY and status != 403 else message
    failure = Failure(trouble, f"HTTP {status}: {quoted}" if quoted else f"HTTP {status}", wait)
    failure.objection = f"{param} {text}" if status in (400, 422) else ""
    return failure


def check_finish(completion: Mapping[str, Any]) -> None:
    """Gemini reports a filter or a bad call as a chat completion's reason to finish, maybe with no message."""
    match completion.get("choices"):
        case [{"finish_reason": str(reason)}, *_] if not mode.exact:
            if _FILTER_FINISH.fullmatch(reason.lower()):
                raise Failure(Trouble.FILTERED, reason)
            if _BAD_CALL.search(reason.lower()):
                failure = Failure(Trouble.BAD_CALL, reason)
                failure.call_fields = {"chat_call_fields": _SIGNATURE}
                raise failure


def _fields(error: object) -> Mapping[str, Any]:
    if isinstance(error, list) and error:  # Gemini
        return _fields(error[0])
    if isinstance(error, dict):
        return _fields(error["error"]) if error.get("error") else error
    return {"message": error}


def _about_request(codes: set[str], text: str) -> Trouble | None:
    if _BAD_CALL.search(text) and not mode.exact:  # First, as the model's words come with it.
        return Trouble.BAD_CALL
    # llama.cpp says the latter when other requests have filled the cache that its slots share.
    if _OVERFLOW.search(text) and "context size has been exceeded" not in text:
        return Trouble.OVERFLOW
    return Trouble.FILTERED if any(map(_FILTER_CODE.fullmatch, codes)) or "was flagged" in text else None


def _about_setting(status: int, param: str, text: str) -> Trouble | None:
    if status not in (400, 404, 422):
        return None
    if re.search(r"previous_response_not_found|response with id .*not found", text):
        return Trouble.FORGOTTEN
    if param == "previous_response_id":
        return Trouble.STATELESS if _UNSUPPORTED.search(text) or "zero data retention" in text else None
    if "previous_response_id" in text:
        return Trouble.STATELESS
    subject = param or (text if _UNSUPPORTED.search(text) else "")
    if re.search(r"\btemperature\b", subject):
        return Trouble.TEMPERATURE
    if subject == "reasoning" or re.search(r"reasoning[._ ]effort|support (thinking|reasoning)", subject):
        return Trouble.EFFORT
    return None


def _about_server(status: int, codes: set[str], text: str) -> Trouble | None:
    if codes & MODEL_CODES:
        return Trouble.NOT_FOUND
    if status < 500 and _UNAVAILABLE.search(text):
        return Trouble.UNAVAILABLE
    if _NO_TOOLS.search(text):
        return Trouble.NO_TOOLS
    if status in (401, 403) or _BAD_KEY.search(text):
        return Trouble.KEY
    if status == 407:
        return Trouble.PROXY
    if status == 404 and "item with id" in text:
        return None
    if status in (404, 405, 501) or 300 <= status < 400 or _NO_MODEL.search(text):
        return Trouble.NOT_FOUND
    return Trouble.FAILING if status in (200, 408, 409) or status >= 500 else None


def _other_refusal(status: int, param: str, text: str) -> Trouble:
    shown = _CALLERS_PARAM.match(param) or _CALLERS_MISTAKE.search(text)
    if status in (400, 413, 422) and shown and not _MAYBE_NOT_THE_CALLERS.search(text):
        return Trouble.BAD_REQUEST
    return Trouble.REFUSED


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(date) - time.time(), 0.0) if date else None


def remedy(trouble: Trouble, config: ClientConfig) -> str:
    """Advise the user on `trouble`, naming the variable or option to change."""
    azure = config.provider == "azure_openai"
    url = config.variable("ENDPOINT" if azure else "BASE_URL")
    model = config.variable("DEPLOYMENTS" if azure else "MODEL")
    api = config.variable("API")
    level = "--statebench-agent-model-reasoning-level"
    effort = level if config.role == "AGENT" else "--statebench-score-reasoning-effort"
    # Some models take an effort together with tools only through the Responses API.
    other_api = f", or set {api}=responses" if config.api == "chat" else ""
    stateless = f"set {api} to responses-stateless or chat"
    if config.provider == "anthropic" and trouble in (
        Trouble.MALFORMED,
        Trouble.BAD_REQUEST,
        Trouble.NOT_FOUND,
    ):
        return f"check {model} and {url}"
    return {
        Trouble.UNREACHABLE: f"check {url} and that the server is up",
        Trouble.TIMEOUT: f"check the server, or raise {config.variable('TIMEOUT')}",
        Trouble.FAILING: f"check {url} and the server's health",
        Trouble.MALFORMED: f"check {url} and {api}",
        Trouble.THROTTLED: "run fewer episodes at once, or raise the limit",
        Trouble.QUOTA: "check the account's billing and limits",
        Trouble.SIGN_IN: f"run `az login`, or set {config.key_variable}",
        Trouble.KEY: f"check {config.key_variable}" if config.key else f"set {config.key_variable}",
        Trouble.PROXY: "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY",
        Trouble.REFUSED: f"check {url}, {model} and any gateway on the way",
        Trouble.BAD_REQUEST: f"it has answered none, so check {model} and {api} as well as the request",
        Trouble.NOT_FOUND: f"check {model} and {url}, or set {api}=chat if the server has no Responses API",
        Trouble.TEMPERATURE: (
            f"set {level}, which is sent in its place"
            if mode.exact
            else f"change it, or set {config.variable('TEMPERATURE')}=none to leave it out"
        ),
        Trouble.NO_TOOLS: f"turn on the server's tool parser, or choose another model in {model}",
        Trouble.UNAVAILABLE: f"check the server at {url}",
        Trouble.TRUNCATED: "raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH or num_ctx)",
        Trouble.EFFORT: f"change {effort}, or choose another model in {model}{other_api}",
        Trouble.STATELESS: stateless,
        Trouble.FORGOTTEN: stateless,
    }.get(trouble, "")
