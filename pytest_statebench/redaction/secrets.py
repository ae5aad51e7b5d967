"""Which values are secrets, and which of those are keys."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

# A suffix such as _PROD or _2 changes nothing, but a variable with one of these only tells about a secret.
_SUFFIX = r"(_(?!(DIR|ENABLED|FILE|HEADER|ID|LENGTH|NAME|PATH|REQUIRED|UR[IL]|VAR)$)[A-Z0-9]+)?$"
_PASSWORD_NAME = re.compile(rf"PASSWORD{_SUFFIX}|(PASSWD|PASSPHRASE|SECRET|_PASS|_PWD)(_\d+)?$")
_CREDENTIAL_NAME = re.compile(rf"(API|ACCESS|AUTH|PRIVATE|SECRET|SUBSCRIPTION)_?KEY{_SUFFIX}|TOKEN(_\d+)?$")
_DOUBTFUL_NAME = re.compile(rf"(KEY|TOKEN|SECRET){_SUFFIX}")
_OTHER_NAME = re.compile(r"(PROXY|UR[IL]|DSN|API_KEY_VAR|(OPENAI|ANTHROPIC)_CUSTOM_HEADERS|_EXTRA_BODY)$")
_VARIABLE = re.compile(r"\w{,31}|[A-Z0-9]*_[A-Z0-9_]*")
_CREDENTIAL_HEADER = re.compile(r"auth|api-?key|token|secret|password", re.IGNORECASE)
_PLAIN_HEADER = re.compile(r"^(accept|content-|user-agent)|(version|beta|referer)$", re.IGNORECASE)
_LOGIN = re.compile(r"(?:^|://)([^/:]*):(?!//)(.+)@")
_URL = re.compile(r"(?s)(?:.*?://)?(?:(?P<login>[^/]*)@)?[^/?#]*(?P<path>[^?#]*)\??(?P<query>[^#]*)")
_CREDENTIAL_PARAMETER = re.compile(r"auth|key|token|secret|pass|pwd|sig|code", re.IGNORECASE)
# What a task's data is made of: cancelled, credit_card, ORD-7731, zoe@example.com, 2026-03-02T09:00:00.
_WORDS = re.compile(
    r"(?!sk-)(?=.{,48}$)[$#/]?(?:(?:\d{,4}[^\W\d_]{1,18}\d{,6}|\d{1,12})(?:[-_ .,:/@#+']+|$))+"
)
_PLACEHOLDER = re.compile(r".?|dummy|unused|none|empty|test|ollama|lm-studio|not-needed", re.IGNORECASE)
_SHORT, _LONG = 8, 12

_credentials: set[str] = set()
_of_services: set["Secret"] = set()
_variables = {"STATE_BENCH_AGENT_API_KEY", "STATE_BENCH_EVAL_API_KEY", "STATE_BENCH_AGENT_TOKEN"}


class Secret(NamedTuple):
    text: str
    is_key: bool
    """It cannot be in a conversation by chance."""


def keep_secret(credential: str) -> None:
    """Hide a credential from now on, whatever its variable is called."""
    holders = [name for name in os.environ if os.environ.get(name, "").strip() == credential]
    if holders and not any(secret.is_key for secret in _credential(credential)):
        # A mere word is a secret only while its variable holds it, and not in every later run of the process.
        _variables.update(holders)
    else:
        _credentials.add(credential)


def keep_variable_secret(name: str) -> None:
    """Hide whatever this variable holds, now or later, though no client may ever read it."""
    _variables.add(name)


def keep_service_secret(url: str, token: str) -> frozenset[Secret]:
    """Hide from now on whatever in a service's URL may let one in, and return that with the token."""
    found = _URL.match(url)
    login, path, query = found.groups("") if found else ("", "", "")
    _of_services.update(secrets := frozenset(_in_url(login, path, query)))
    # These were chosen for the service, so only a plain word or a number might be in a task as well.
    given = (token, unquote(login.partition(":")[2]))
    odd = (text for text in given if len(text) >= _SHORT and not re.fullmatch(r"[^\W\d]+|\d+", text))
    return secrets.union(_credential(token), (Secret(text, True) for text in odd))


def current() -> frozenset[Secret]:
    """Looked up afresh each time, because a conftest.py or an agent may set a variable at any moment."""
    values = {name: os.environ.get(name, "").strip() for name in os.environ if _matters(name)}
    named = {*_variables, *(value for name, value in values.items() if name.endswith("API_KEY_VAR"))}
    # What is given in place of a variable's name may be the key itself.
    read = (os.environ.get(name, "" if _VARIABLE.fullmatch(name) else name).strip() for name in named)
    return _secrets(tuple(values.items()), frozenset((*read, *_credentials))) | _of_services


@cache
def _matters(name: str) -> bool:
    patterns = (_PASSWORD_NAME, _CREDENTIAL_NAME, _DOUBTFUL_NAME, _OTHER_NAME)
    return any(pattern.search(name.upper()) for pattern in patterns)


@lru_cache(maxsize=1)
def _secrets(variables: tuple[tuple[str, str], ...], credentials: frozenset[str]) -> frozenset[Secret]:
    return frozenset(
        [secret for name, value in variables if value for secret in _in_variable(name.upper(), value)]
        + [secret for value in credentials for secret in _credential(value)]
    )


def _in_variable(name: str, value: str) -> Iterator[Secret]:
    if name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        for line in value.splitlines():
            header, _, content = line.partition(":")
            yield from _in_header(header.strip(), content.strip())
    elif name.endswith("_EXTRA_BODY"):
        with suppress(ValueError, RecursionError):  # Then it is refused, and never sent.
            yield from _in_json("", json.loads(value))
    elif _PASSWORD_NAME.search(name):
        yield _password(value)
    elif _CREDENTIAL_NAME.search(name):
        yield from _credential(value) if len(value) >= _SHORT else ()
    elif _DOUBTFUL_NAME.search(name):
        yield from _unless_ordinary(value)
    elif login := _LOGIN.search(value):
        yield from _in_login(*login.groups())


def _in_login(user: str, password: str) -> Iterator[Secret]:
    yield from map(_password, filter(None, (password, unquote(password))))
    basic = b64encode(os.fsencode(unquote(f"{user}:{password}"))).decode()  # As a header carries it.
    yield from _unless_ordinary(basic)


def _in_url(login: str, path: str, query: str) -> Iterator[Secret]:
    """A whole login or query is in no conversation by chance, even if each of its parts is a word."""
    user, colon, password = login.partition(":")
    if login:
        yield from _in_login(user, password)
        yield from _unless_ordinary(unquote(user)) if password else _credential(unquote(user))
    for whole in (login * bool(colon), query * ("=" in query)):
        yield from (Secret(form, len(form) >= _SHORT) for form in (whole, unquote(whole)) if form)
    for name, _, value in (pair.rpartition("=") for pair in query.split("&")):
        is_credential = _CREDENTIAL_PARAMETER.search(name)
        for form in (value, unquote_plus(value)):
            yield from _credential(form) if is_credential else _unless_ordinary(form)
    # A webhook's path is its password.
    yield from (
        part for part in map(_password, path.split("/")) if part.is_key and len(part.text) >= 2 * _LONG
    )


def _in_json(name: str, value: object) -> Iterator[Secret]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _in_json(key, item)
    elif isinstance(value, str):
        yield from _in_header(name.replace("_", "-"), value)


def _in_header(name: str, value: str) -> Iterator[Secret]:
    if _CREDENTIAL_HEADER.search(name):
        yield from _credential(re.sub(r"^[A-Za-z-]+ +", "", value))  # Less a scheme, such as Bearer.
    if not _PLAIN_HEADER.search(name):
        for part in re.split(r"""[\s;,="{}]+""", value):
            yield from _unless_ordinary(part)


def _password(value: str) -> Secret:
    """A person chose it, so it may well be a word."""
    return Secret(value, len(value) >= _SHORT and not _WORDS.fullmatch(value))


def _credential(value: str) -> Iterator[Secret]:
    """A service issued it, so a long one is a key even if it reads like an id."""
    if not _PLACEHOLDER.fullmatch(value):
        issued = len(value) >= _LONG and not re.fullmatch(r"[A-Za-z_]{,20}", value)
        yield Secret(value, issued or _password(value).is_key)


def _unless_ordinary(value: str) -> Iterator[Secret]:
    """For a name that proves nothing, such as SORT_KEY."""
    secret = _password(value)
    if secret.is_key or (len(value) >= _LONG and re.search(r"\d{3}", value)):
        yield secret
