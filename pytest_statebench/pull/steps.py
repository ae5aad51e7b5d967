"""A bounded log of an episode's steps."""

import json
from typing import Any

from pytest_statebench.records.transcript import Json

MAX_STEPS = 100
MAX_CHARS = 2000


def _plain(value: Any) -> Any:
    small_array = hasattr(value, "tolist") and getattr(value, "size", 0) <= MAX_CHARS
    return value.tolist() if small_array else repr(value)


_encode = json.JSONEncoder(default=_plain, skipkeys=True).encode
_decode = json.JSONDecoder(parse_constant=str).decode


def freeze(value: object) -> str:
    """The value as JSON text, taken now because its owner may change it later."""
    try:
        text = _encode(value)
    except Exception:  # The log must not decide an episode, whatever a value's own methods raise.
        return _encode(f"<{type(value).__name__}>")
    return text if len(text) <= MAX_CHARS else _encode(f"{text[:MAX_CHARS]}...")


def thaw(steps: list[tuple[str, str, float | None]]) -> list[Json]:
    return [{"obs": _decode(obs), "action": _decode(action), "reward": paid} for obs, action, paid in steps]
