"""Finding secrets in text, however they are spelt, and putting a mark in their place."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import count
from typing import Any, TextIO
from urllib.parse import quote, quote_plus

from pytest_statebench.redaction.secrets import Secret, current

MARK = "[redacted]"
TICKET_PREFIX = "sbmcp_"
"""Begins the secret part of every `mcp_url`, so that any process knows one that it did not issue."""

_MCP_URL = re.compile(
    rf"(?i)(https?:\\?/\\?/[\w.:\[\]-]{{1,300}}\\?/)?{TICKET_PREFIX}[0-9a-f]{{1,32}}(\\?/mcp)?"
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WORD_START = r"(?:(?<!\w)|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))"
# How many characters of a secret are taken for a cut one: beside "...", at the edge of a line, and anywhere.
_BY_DOTS, _BY_EDGE, _ANYWHERE = 4, 8, 12
_ENCODINGS: tuple[Callable[[str], str], ...] = (
    str,
    partial(quote, errors="replace"),
    partial(quote, safe="", errors="replace"),
    partial(quote_plus, errors="replace"),
    lambda text: re.sub("%[0-9A-F]{2}", lambda found: found[0].lower(), text),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: text.replace("/", r"\/"),
    lambda text: text.replace("'", "'\"'\"'"),  # As the command to resume quotes it.
    lambda text: repr(text)[1:-1],
    lambda text: repr(f'"{text}')[2:-1],  # Beside a double quote, repr escapes the single ones.
    lambda text: repr(text.encode(errors="replace"))[2:-1],
)

_Span = tuple[int, int]
_Mark = Callable[[str], str]


def redact(value: Any) -> Any:
    """Free text, or a JSON value that is made of it, without any secret or piece of one."""
    return _hide(value, _finder(current(), pieces=True)) if value else value


def redact_keys(value: Any) -> Any:
    """A text or a JSON value without keys. A password that could be an ordinary word stays."""
    return _hide(value, _finder(_keys())) if value else value


def redact_echoes(value: Any, secrets: frozenset[Secret]) -> Any:
    """What a service sent, without those of its own `secrets` that are keys, and without any `mcp_url`."""
    return _hide(value, _finder(frozenset(secret for secret in secrets if secret.is_key)))


def redact_evidence(value: Any, given: Any) -> Any:
    """Like `redact_keys`, but what was equal stays equal and what differed still differs, as a replay needs.

    A key that is also in `given`, the task's own part, is part of the task.
    """
    if not (keys := _keys()):
        return value
    # Nearly always there is nothing to hide, and searching one text is far quicker than walking the value.
    text = _searchable(value)
    found = frozenset(key for key in keys if _is_in(key, text) and not _is_in(key, _searchable(given)))
    if not found:
        return value
    numbered = _numbered(taken=text)
    # A tool may change an argument's case, and will do the same to the mark.
    return _hide(value, _finder(found), lambda key: numbered(key).upper() if key.isupper() else numbered(key))


def printable(text: str) -> str:
    """Text that a model or a user wrote, with no secret in it and nothing that a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], redact(text))


@contextmanager
def filtered(stream: TextIO, hide: Callable[[str], str] = redact) -> Iterator[None]:
    """Pass all that is written to a stream through `hide`. In place, since others already hold the stream."""
    write = stream.write

    def hiding(text: str, /) -> int:
        write(hide(text))
        return len(text)

    stream.write = hiding  # type: ignore[method-assign]
    try:
        yield
    finally:
        stream.write = write  # type: ignore[method-assign]


class _Finder:
    def __init__(self, secrets: Iterable[Secret], pieces: bool) -> None:
        forms = [(form, secret.is_key) for secret in secrets for form in _spellings(secret.text)]
        self._whole = [
            (form.lower(), re.compile(f"(?i){re.escape(form)}" if is_key else _as_word(form)))
            for form, is_key in forms
        ]
        self._cuttable = [form for form, _ in forms if pieces and len(form) > _BY_DOTS]

    def spans(self, text: str) -> Iterator[_Span]:
        lowered = text.lower()
        if TICKET_PREFIX in lowered:
            yield from (found.span() for found in _MCP_URL.finditer(text))
        for form, pattern in self._whole:
            if form in lowered:
                yield from (found.span() for found in pattern.finditer(text))
        for form in self._cuttable:
            yield from _heads(form, text)
            if form[-_BY_DOTS:] in text:
                size = len(text)
                yield from ((size - end, size - start) for start, end in _heads(form[::-1], text[::-1]))

    def replace(self, text: str, mark: _Mark) -> str:
        parts, done = [], 0
        # The longest first, and overlapping ones as one, since a secret may contain another.
        for start, end in sorted(self.spans(text), key=lambda span: (span[0], -span[1])):
            if start >= done:
                parts += [text[done:start], mark(text[start:end])]
            done = max(done, end)
        return "".join(parts) + text[done:] if parts else text


@lru_cache(maxsize=8)
def _finder(secrets: frozenset[Secret], *, pieces: bool = False) -> _Finder:
    return _Finder(secrets, pieces)


def _keys() -> frozenset[Secret]:
    return frozenset(secret for secret in current() if secret.is_key)


@lru_cache(maxsize=256)
def _spellings(secret: str) -> frozenset[str]:
    """Encoded up to twice, as in the repr of a JSON body."""
    return frozenset(outer(inner(secret)) for inner in _ENCODINGS for outer in _ENCODINGS)


def _as_word(form: str) -> str:
    """A word or a number counts only by itself: the password "customer" is not in "customer_support"."""
    if not re.fullmatch(r"[^\W\d]+|\d+|.{,5}", form):
        return re.escape(form)
    return _WORD_START * form[0].isalnum() + re.escape(form) + r"(?!\w)" * form[-1].isalnum()


def _searchable(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).lower()


def _is_in(key: Secret, lowered_json: str) -> bool:
    return any(_searchable(form)[1:-1] in lowered_json for form in _spellings(key.text))


def _heads(form: str, text: str) -> Iterator[_Span]:
    """Where `text` holds the start of a secret whose rest was cut off."""
    start = -1
    while (start := text.find(form[:_BY_DOTS], start + 1)) >= 0:
        size = next((at for at, char in enumerate(form) if not text.startswith(char, start + at)), len(form))
        after = text[start + size : start + size + 3]
        enough = _BY_DOTS if after == "..." else _BY_EDGE if after[:1] in ("", "\n") else _ANYWHERE
        if enough <= size < len(form):
            yield start, start + size


def _numbered(taken: str = "") -> _Mark:
    """A function that gives each secret a mark of its own, which is not yet in `taken`."""
    marks: dict[str, str] = {}
    candidates = (MARK if number == 1 else f"[redacted-{number}]" for number in count(1))
    unused = (mark for mark in candidates if mark not in taken)
    return lambda secret: marks.get(secret.lower()) or marks.setdefault(secret.lower(), next(unused))


def _hide(value: Any, finder: _Finder, mark: _Mark | None = None) -> Any:
    if isinstance(value, str):
        return finder.replace(value, mark or (lambda _: MARK))
    if isinstance(value, dict):
        distinct = mark or _numbered()  # Or two entries would become one.
        return {_hide(key, finder, distinct): _hide(item, finder, mark) for key, item in value.items()}
    if isinstance(value, list):
        return [_hide(item, finder, mark) for item in value]
    return value
