"""What the user wants in every request of a role: `_TEMPERATURE`, `_MAX_TOKENS` and `_EXTRA_BODY`."""

import json
import os
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, TypeAdapter, ValidationError

from pytest_statebench.clients.recording import replayed_settings
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest_json
from pytest_statebench.records.provenance import RequestSettings
from pytest_statebench.records.transcript import Json

_Temperature = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_OURS = ("model", "input", "messages", "instructions", "system", "tools", "previous_response_id", "stream")


@dataclass(frozen=True)
class Tuning:
    temperature: float | Literal["none"] | None = None
    max_tokens: int | Literal["none"] | None = None
    extra_body: Json = field(default_factory=dict, repr=False)
    replayed: RequestSettings | None = None
    """What a recording says, when it stands in for the variables. It has no values of the extra body."""

    def applied(self, body: Json) -> Json:
        """A Responses request with the user's numbers in place of any others."""
        for name, value in (("temperature", self.temperature), ("max_output_tokens", self.max_tokens)):
            if value is not None:
                body = body | {name: value}
                if value == "none":
                    del body[name]
        return body

    def merged(self, wire: Json) -> Json:
        return _merged(wire, self.extra_body) if self.extra_body else wire

    @property
    def recorded(self) -> RequestSettings | None:
        """The extra body may hold secrets, so its values are left out."""
        if self.replayed or self == Tuning():
            return self.replayed
        return RequestSettings(
            temperature=self.temperature,
            max_tokens=self.max_tokens,
            extra_body_keys=tuple(sorted(self.extra_body)),
            extra_body_digest=digest_json(self.extra_body) if self.extra_body else None,
        )


def read_tuning(role: str) -> Tuning:
    """No message quotes a value."""
    prefix = f"STATE_BENCH_{role}"
    given = Tuning(
        _number(f"{prefix}_TEMPERATURE", _Temperature, "a number of at least 0"),
        _number(f"{prefix}_MAX_TOKENS", PositiveInt, "a whole number above 0"),
        _extra_body(f"{prefix}_EXTRA_BODY"),
    )
    if given == Tuning() and (kept := replayed_settings(role)) and kept.requests:
        return Tuning(kept.requests.temperature, kept.requests.max_tokens, replayed=kept.requests)
    return given


def _number(variable: str, kind: Any, meaning: str) -> Any:
    text = os.environ.get(variable, "").strip().lower()
    try:
        return (text or None) if text in ("", "none") else TypeAdapter(kind).validate_python(text)
    except ValidationError:
        raise BenchError(f"{variable} must be {meaning}, or none to leave it out of requests") from None


def _extra_body(variable: str) -> Json:
    try:
        body = json.loads(os.environ.get(variable, "").strip() or "{}")
        json.dumps(body, allow_nan=False)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise BenchError(f'{variable} must be a JSON object, such as {{"top_p": 0.9}}')
    if taken := [name for name in _OURS if name in body]:
        raise BenchError(f"{variable} may not set {taken[0]}, which the client needs for itself; remove it")
    return body


def _merged(ours: Any, theirs: Any) -> Any:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return theirs
    return ours | {name: _merged(ours.get(name), value) for name, value in theirs.items()}
