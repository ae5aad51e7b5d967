"""What can go wrong with one attempt, and how servers say so."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from enum import Enum
from typing import Any

from pytest_statebench.clients import backoff
from pytest_statebench.clients.config import ClientConfig
from pytest_statebench.clients.errors import FILTER_CODES, MODEL_CODES, QUOTA_CODES


class Fault(Enum):
    """Each value follows the model's name in a message."""

    UNREACHABLE = "cannot be reached"
    TIMEOUT = "did not answer in time"
    FAILING = "keeps failing"
    MALFORMED = "sent something other than a model's reply"
    THROTTLED = "is over its rate limit"
    QUOTA = "has no quota left"
    SIGN_IN = "needs an Azure token, and none was given"
    KEY = "refused the key"
    NOT_FOUND = "was not found"
    TEMPERATURE = "does not take the temperature"
    EFFORT = "does not take the reasoning effort"
    STATELESS = "does not take previous_response_id"
    FORGOTTEN = "lost a response that it had given"
    OVERFLOW = "cannot fit the conversation in its context window"
    FILTERED = "was blocked by a content filter"
    UNUSABLE = "gave no usable reply"


class Failure(Exception):
    """One attempt went wrong. It never leaves the clients."""

    def __init__(self, fault: Fault, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(fault)
        self.fault, self.detail, self.retry_after = fault, detail, retry_after


_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long|input is too long"
    r"|exceed\w* (the )?(\w+ )?context (window|size|length|limit)|context (window|size|length) .{,20}exceeded"
    r"|input token count .*exceeds|longer than the maximum model length"
)
_UNSUPPORTED = re.compile(r"unsupported|not support|unrecognized|unknown param|not permitted|not allowed")
_NO_MODEL = re.compile(r"(invalid|unknown|not a valid) model|model \S+ (does not exist|not found)")


def diagnose(status: int, error: object, headers: Mapping[str, str]) -> Failure | None:
    """The failure that an error stands for, or None if the request itself is at fault."""
    fields = _fields(error)
    message = str(fields.get("message") or fields.get("detail") or "")
    codes = {str(fields.get("code")), str(fields.get("type"))}
    text = " ".join([message[:2000], *codes]).lower()
    wait = retry_after(headers)
    if status == 402 or codes & QUOTA_CODES or "credit balance is too low" in text:
        fault: Fault | None = Fault.QUOTA
    elif status == 429 or "rate_limit_exceeded" in codes:
        fault = Fault.QUOTA if wait and wait > backoff.MAX_RETRY_AFTER else Fault.THROTTLED
    else:
        fault = _about_request(codes, text) or _about_setting(status, str(fields.get("param") or ""), text)
        fault = fault or _about_server(status, codes, text)
    if fault is None:
        return None
    # Servers quote a part of the key that they refuse, and no redaction would recognise it.
    quoted = "" if fault is Fault.KEY and status != 403 else message
    return Failure(fault, f"HTTP {status}: {quoted}" if quoted else f"HTTP {status}", wait)


def _fields(error: object) -> Mapping[str, Any]:
    if isinstance(error, list) and error:  # Gemini
        return _fields(error[0])
    if isinstance(error, dict):
        return _fields(error["error"]) if error.get("error") else error
    return {"message": error}


def _about_request(codes: set[str], text: str) -> Fault | None:
    if _OVERFLOW.search(text):
        return Fault.OVERFLOW
    return Fault.FILTERED if codes & FILTER_CODES or "was flagged" in text else None


def _about_setting(status: int, param: str, text: str) -> Fault | None:
    if status not in (400, 404, 422):
        return None
    if re.search(r"previous_response_not_found|response with id .*not found", text):
        return Fault.FORGOTTEN
    if param == "previous_response_id":
        return Fault.STATELESS if _UNSUPPORTED.search(text) or "zero data retention" in text else None
    if "previous_response_id" in text:
        return Fault.STATELESS
    subject = param or (text if _UNSUPPORTED.search(text) else "")
    if re.search(r"\btemperature\b", subject):
        return Fault.TEMPERATURE
    if subject == "reasoning" or re.search(r"reasoning[._ ]effort|support (thinking|reasoning)", subject):
        return Fault.EFFORT
    return None


def _about_server(status: int, codes: set[str], text: str) -> Fault | None:
    if codes & MODEL_CODES:
        return Fault.NOT_FOUND
    if status in (401, 403) or re.search(r"invalid_api_key|api key not valid|incorrect api key", text):
        return Fault.KEY
    if status == 404 and "item with id" in text:
        return None
    if status in (404, 405, 501) or 300 <= status < 400 or _NO_MODEL.search(text):
        return Fault.NOT_FOUND
    return Fault.FAILING if status in (200, 408, 409) or status >= 500 else None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(date) - time.time(), 0.0) if date else None


def remedy(fault: Fault, config: ClientConfig) -> str:
    """What the user can do about it."""
    azure = config.provider == "azure_openai"
    url = config.variable("ENDPOINT" if azure else "BASE_URL")
    model = config.variable("DEPLOYMENTS" if azure else "MODEL")
    api = config.variable("API")
    level = "--statebench-agent-model-reasoning-level"
    effort = level if config.role == "AGENT" else "--statebench-score-reasoning-effort"
    # Some models take an effort together with tools only through the Responses API.
    other_api = f", or set {api}=responses" if config.api == "chat" else ""
    stateless = f"set {api} to responses-stateless or chat"
    return {
        Fault.UNREACHABLE: f"check {url} and that the server is up",
        Fault.TIMEOUT: f"check the server, or raise {config.variable('TIMEOUT')}",
        Fault.FAILING: f"check {url} and the server's health",
        Fault.MALFORMED: f"check {url} and {api}",
        Fault.THROTTLED: "run fewer episodes at once, or raise the limit",
        Fault.QUOTA: "check the account's billing and limits",
        Fault.SIGN_IN: f"run `az login`, or set {config.key_variable}",
        Fault.KEY: f"check {config.key_variable}" if config.key else f"set {config.key_variable}",
        Fault.NOT_FOUND: f"check {model} and {url}, or set {api}=chat if the server has no Responses API",
        Fault.TEMPERATURE: f"set {level}, which is sent in its place",
        Fault.EFFORT: f"change {effort}, or choose another model in {model}{other_api}",
        Fault.STATELESS: stateless,
        Fault.FORGOTTEN: stateless,
    }.get(fault, "")
