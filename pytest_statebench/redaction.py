"""Keeping keys out of everything that we print or save, and control codes out of the terminal."""

import os
import re
from functools import cache
from typing import Any

from pytest_statebench.files import indented_json

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_\d+)?$", re.IGNORECASE)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Anything shorter is a placeholder such as "dummy", and hiding it would garble ordinary text.
_SHORTEST_SECRET = 8
_credentials: set[str] = set()


def keep_secret(credential: str) -> None:
    """Hide a credential from now on, whatever its variable is called."""
    _credentials.add(credential)


def redact(value: Any) -> Any:
    """A JSON value or a text, without the values of the environment's secret variables."""
    secrets = _secrets()
    return _hide(value, secrets) if secrets else value


def redacted_json(value: Any) -> str:
    """The text of a JSON file, without the values of the environment's secret variables."""
    text = indented_json(value)
    # Nearly always there is nothing to hide, and searching one text is far quicker than walking the value.
    found = [secret for secret in _secrets() if indented_json(secret)[1:-1] in text]
    return (indented_json(_hide(value, found)) if found else text) + "\n"


def printable(text: str) -> str:
    """Text that a model or a user wrote, with no key in it and nothing that a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], redact(text))


def _secrets() -> list[str]:
    """The longest comes first, as it may contain another."""
    named = os.environ.get("STATE_BENCH_AGENT_API_KEY_VAR", "").strip()
    values = (os.environ[name].strip() for name in os.environ if name == named or _is_secret(name))
    return sorted(
        {text for text in (*values, *_credentials) if len(text) >= _SHORTEST_SECRET}, key=len, reverse=True
    )


@cache
def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _hide(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, "[redacted]")
    elif isinstance(value, dict):
        return {key: _hide(item, secrets) for key, item in value.items()}
    elif isinstance(value, list):
        return [_hide(item, secrets) for item in value]
    return value
