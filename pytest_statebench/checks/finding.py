"""From what a user gives as checks, to functions by name, and to the digests that identify them."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from itertools import count

from pytest_statebench.agents.loader import load_attribute
from pytest_statebench.errors import BenchError
from pytest_statebench.identity.files import bound_values, unwrapped, values_digest
from pytest_statebench.identity.world import code_digest
from pytest_statebench.results.played import PlayResult

Checks = Mapping[str, Callable[[PlayResult], object]]

_DIGEST_CHARS = 12


def find_checks(given: Iterable[object]) -> Checks:
    """Each is a function, or its `module:function`. A second function of one name becomes `name_2`."""
    found: dict[str, Callable[[PlayResult], object]] = {}
    for check in map(_load, given):
        if check not in found.values():
            name = _name(check)
            names = (f"{name}_{number}" if number > 1 else name for number in count(1))
            found[next(name for name in names if name not in found)] = check
    if found and sys.flags.optimize:
        raise BenchError(
            "Python is skipping assert statements, so checks would pass; drop -O or PYTHONOPTIMIZE"
        )
    return found


def digests(checks: Checks) -> dict[str, str]:
    return {name: _digest(checks[name])[:_DIGEST_CHARS] for name in sorted(checks)}


def _load(given: object) -> Callable[[PlayResult], object]:
    if isinstance(given, str) and ":" not in given:
        raise BenchError(f"name the check {given!r} as module:function")
    check = load_attribute(given, "check")[1] if isinstance(given, str) else given
    if not callable(check):
        raise BenchError(f"the check {given!r:.80} must be a function, not {type(check).__name__}")
    try:
        inspect.signature(check).bind(None)
    except (TypeError, ValueError) as error:
        raise BenchError(f"the check {_name(check)} must take one argument, the result: {error}") from None
    return check


def _name(check: object) -> str:
    inner = unwrapped(check)
    return str(getattr(inner, "__name__", type(inner).__name__))


def _digest(check: object) -> str:
    """By its bytecode when it has no file, as in a notebook."""
    code = getattr(unwrapped(check), "__code__", None)
    bytecode = code and (code.co_code.hex(), code.co_consts, code.co_names)
    return code_digest([check]) or values_digest([bytecode, bound_values(check)])
