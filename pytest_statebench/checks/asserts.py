"""Putting a bare `assert` into words, where pytest has not rewritten its module."""

import ast
import linecache
import traceback
from collections.abc import Iterator
from contextlib import suppress
from types import ModuleType

from pytest_statebench.records.transcript import Json
from pytest_statebench.redaction import redact
from pytest_statebench.results.played import PlayResult

_HARMLESS_CALLS = ("len", "abs", "round", "str")
_LOOKUPS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)
_OWN_SCOPES = (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
_VALUE_CHARS = 240


def failed_assertion(error: BaseException) -> str:
    """The statement that raised `error`, with the values in it. Empty when its source cannot be found."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))):
            if isinstance(node, ast.Assert) and node.lineno <= line <= (node.end_lineno or 0):
                values = dict(_values(node.test, frame.f_globals | dict(frame.f_locals)))
                where = (f"  where {source} = {value}" for source, value in values.items())
                return "\n".join([f"assert {ast.unparse(node.test)}", *where])
    return ""


def _values(node: ast.AST, names: Json) -> Iterator[tuple[str, str]]:
    """The largest parts that can be worked out again without calling any of the user's functions."""
    if isinstance(node, _LOOKUPS) and all(map(_is_harmless, ast.walk(node))):
        with suppress(Exception):  # An `and` may have kept the statement itself from getting this far.
            value = eval(ast.unparse(node), names)
            if not (callable(value) or isinstance(value, ModuleType | PlayResult)):
                text = redact(repr(value))
                yield ast.unparse(node), text[:_VALUE_CHARS] + "..." * (len(text) > _VALUE_CHARS)
                return
    if not isinstance(node, _OWN_SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from _values(child, names)


def _is_harmless(node: ast.AST) -> bool:
    return not isinstance(node, ast.Call) or ast.unparse(node.func) in _HARMLESS_CALLS
