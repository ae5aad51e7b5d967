"""Finding the files that a user's code is made of, without running any of them."""

import ast
import inspect
import json
import os
import sys
import sysconfig
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from pytest_statebench import bundled
from pytest_statebench.files import digest, read_bytes

# xdist copies pytest itself into the folder of a worker on another machine.
_SPECS = filter(None, map(find_spec, ("pytest_statebench", "pytest", "_pytest")))
_OURS = (*(Path(str(spec.origin)).resolve().parent for spec in _SPECS), bundled.ROOT / "suites")
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
NOT_USERS = tuple(f"{folder}{os.sep}" for folder in (*_OURS, _STANDARD_LIBRARY))
"""How most paths begin that are not the user's, for a quick test before a path is resolved."""


def source_file(found: object) -> Path | None:
    """The file that defines a module, a class or a function."""
    file = getattr(inspect.getmodule(found), "__file__", None)
    return Path(file).resolve() if file else None


def is_users(file: Path, packages: Collection[str] = ()) -> bool:
    """Whether a file is Python source that is neither ours nor a library's, unless it is one of `packages`."""
    if file.suffix != ".py" or any(map(file.is_relative_to, _OURS)) or not file.is_file():
        return False
    for place in {"site-packages", "dist-packages"}.intersection(file.parts):
        return file.parts[file.parts.index(place) + 1].removesuffix(".py") in packages
    return not file.is_relative_to(_STANDARD_LIBRARY)


def package_of(found: object) -> str:
    return str(getattr(found, "__module__", "")).partition(".")[0]


def parse(file: Path) -> ast.Module:
    """A file that does not parse counts as empty: importing it will say what is wrong."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(read_bytes(file))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def with_imports(files: Iterable[Path], packages: Collection[str]) -> set[Path]:
    """The user's files among `files`, and those that they import, at the top or inside a function."""
    found: set[Path] = set()
    pending = list(files)
    while pending:
        if (file := pending.pop()) not in found and is_users(file, packages):
            found.add(file)
            pending += imported_by(parse(file), file)
    return found


def imported_by(code: ast.AST, file: Path) -> Iterator[Path]:
    for node in ast.walk(code):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _files_along(alias.name.split("."), None)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(file.parents):
            folders = [str(file.parents[node.level - 1])] if node.level else None
            yield from (Path(folder, "__init__.py") for folder in folders or ())
            for alias in node.names:
                yield from _files_along(
                    [*(node.module.split(".") if node.module else ()), alias.name], folders
                )


def _files_along(names: list[str], folders: list[str] | None) -> Iterator[Path]:
    """For a.b.c, the files of a, a.b and a.b.c, as far as those are modules."""
    for name in names:
        if folders is None and name in sys.modules:
            origin, folders = (vars(sys.modules[name]).get(key) for key in ("__file__", "__path__"))
        elif spec := find_spec(name) if folders is None else PathFinder.find_spec(name, list(folders)):
            origin, folders = spec.origin if spec.has_location else None, spec.submodule_search_locations
        else:
            return
        if origin:
            yield Path(origin).resolve()
        if not folders:
            return


def unwrapped(found: object) -> object:
    """The function behind a partial or a decorator."""
    while isinstance(found, partial):
        found = found.func
    return inspect.unwrap(found) if inspect.isfunction(found) else found


def bound_values(found: object) -> list[object]:
    """The constants that a callable was given at run time, and that its source therefore does not show."""
    if isinstance(found, partial):
        return [*bound_values(found.func), found.args, found.keywords]
    if inspect.ismethod(found):
        return bound_values(found.__self__)
    if inspect.isfunction(found):
        values = [*(found.__defaults__ or ()), *(found.__kwdefaults__ or {}).values()]
        for cell in found.__closure__ or ():
            with suppress(ValueError):  # A variable that is not assigned yet.
                values.append(cell.cell_contents)
    else:
        values = [] if isinstance(found, type) else list(getattr(found, "__dict__", {}).values())
    # Anything that can change in place is as likely to be a cache or a log as a setting.
    return [value for value in values if isinstance(value, str | int | float | tuple)]


def values_digest(values: object) -> str:
    """Whatever is not JSON counts by its type alone."""
    return digest(json.dumps(values, skipkeys=True, default=lambda value: type(value).__name__).encode())
