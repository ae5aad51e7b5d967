"""The code that a user's world or environment runs on."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pytest_statebench.identity.files import (
    bound_values,
    imported_by,
    is_users,
    package_of,
    parse,
    source_file,
    unwrapped,
    values_digest,
    with_imports,
)

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


def code_digest(definitions: Iterable[object]) -> str | None:
    """A digest of the statements that `definitions` rest on. None when none of those is the user's.

    Comments, layout and unrelated statements do not count, so an agent may share a file with its world.
    """
    by_file: dict[Path, list[object]] = defaultdict(list)
    packages, values = set(), []
    for given in definitions:
        found = unwrapped(given)
        packages.add(package_of(found))
        if (file := source_file(found)) and is_users(file, packages):
            by_file[file].append(found)
            values += bound_values(given) if callable(given) else []
    if not by_file:
        return None
    statements = {file: _reached(parse(file).body, found) for file, found in by_file.items()}
    imported = (other for file in by_file for one in statements[file] for other in imported_by(one, file))
    statements |= {file: parse(file).body for file in with_imports(imported, packages)}
    texts = sorted("\n".join(map(ast.unparse, body)) for body in statements.values())
    return values_digest([texts, values])


def _reached(body: list[ast.stmt], definitions: list[object]) -> list[ast.stmt]:
    """The top-level statements that hold `definitions`, that bind a name they use, or that may change it."""
    reached = {one for one in body if any(_holds(one, found) for found in definitions)} or set(body)
    binds, uses = {one: _binds(one) for one in body}, {one: _uses(one) for one in body}
    imported = {name for one in body if isinstance(one, _IMPORTS) for name in binds[one]}
    local = set().union(*binds.values()) - imported
    while True:
        names = {"*"}.union(*(binds[one] | uses[one] for one in reached))
        more = {
            one
            for one in body
            if binds[one] & names or (not isinstance(one, _DEFINITIONS) and uses[one] & names & local)
        }
        if more <= reached:
            return [one for one in body if one in reached]
        reached |= more


def _holds(statement: ast.stmt, found: object) -> bool:
    if code := getattr(found, "__code__", None):
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        return bool(first <= code.co_firstlineno <= statement.end_lineno)
    name = getattr(found, "__qualname__", type(found).__qualname__)
    return name.partition(".")[0] in _binds(statement)


def _binds(node: ast.AST) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
        return _uses(node.value)
    return set().union(*map(_binds, ast.iter_child_nodes(node)))


def _uses(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
