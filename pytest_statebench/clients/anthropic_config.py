"""Finds Anthropic's server and key in the environment."""

import os
from importlib.util import find_spec

from pytest_statebench.errors import BenchError

ANTHROPIC_URL = "https://api.anthropic.com/v1"


def anthropic_url(given: str, variable: str) -> str:
    """The base URL for `given`, which is the checked value of `variable`, or empty."""
    if not given and _shared_url():
        raise BenchError(
            f"ANTHROPIC_BASE_URL is set but {variable} is not; set it too, to say which server is meant"
        )
    return _with_version(given)


def anthropic_keys(url: str) -> list[str]:
    """The key that other programs share serves only the server that it was set for."""
    return ["ANTHROPIC_API_KEY"] if url == _with_version(_shared_url()) else []


def anthropic_api(prefix: str, url: str, key: str | None, key_variable: str) -> str:
    """Check that the role can be played, and name its API."""
    if not find_spec("anthropic"):
        raise BenchError("anthropic is not installed; run: pip install 'pytest-statebench[anthropic]'")
    if os.environ.get(f"{prefix}_API", "").strip():
        raise BenchError(f"{prefix}_API is not for the provider anthropic, which has one API; unset it")
    if not key and url == ANTHROPIC_URL:
        raise BenchError(f"{key_variable} is not set; set it to your Anthropic key, or set {prefix}_BASE_URL")
    return "messages"


def _shared_url() -> str:
    return os.environ.get("ANTHROPIC_BASE_URL", "").strip()


def _with_version(url: str) -> str:
    """Anthropic writes base URLs without /v1, and most gateways with it."""
    return f"{url.rstrip('/').removesuffix('/v1')}/v1" if url else ANTHROPIC_URL
