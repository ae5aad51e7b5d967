"""The source that an agent or a policy runs on."""

import inspect
import os
import sys
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from pytest_statebench.files import digest, read_bytes
from pytest_statebench.identity.files import (
    NOT_USERS,
    bound_values,
    is_users,
    package_of,
    source_file,
    unwrapped,
    values_digest,
    with_imports,
)
from pytest_statebench.identity.texts import texts_named_in

_DIGEST_CHARS = 16


class AgentSource:
    """A digest for each file, by its name.

    `known` follows import statements and the names of prompt files, so every process finds the same. What is
    imported by a computed name shows only once it is loaded, and is in `late()`.
    """

    def __init__(self, definitions: Iterable[object], files: Iterable[Path] = ()) -> None:
        """`definitions` are the user's classes or callables, and `files` whatever else shapes them."""
        self._root = Path.cwd().resolve()
        roots, packages, self.known = list(files), set(), {}
        for given in definitions:
            found = unwrapped(given)
            packages.add(package_of(found))
            roots += filter(None, map(source_file, found.__mro__ if isinstance(found, type) else [found]))
            if values := [*_unfiled_code(found), *bound_values(given)]:
                name = getattr(found, "__name__", "the policy")
                self.known[f"the definition of {name}"] = values_digest(values)[:_DIGEST_CHARS]
        code = with_imports(roots, packages)
        texts = {text for file in code for text in texts_named_in(file, self._root)}
        self._digests = {file: _digest(file) for file in sorted(code | texts)}
        self.known |= {self._name(file): value for file, value in self._digests.items()}
        self._seen: set[str] = {"__main__", "__mp_main__"}
        self._late: dict[str, str] = {}
        self._lock = threading.Lock()
        self.late()

    def late(self) -> dict[str, str]:
        """The project's loaded files that `known` lacks, or has from before an edit, by relative path."""
        with self._lock:
            modules = sys.modules.copy()
            for name in modules.keys() - self._seen:
                self._seen.add(name)
                # Through `vars`, since a lazy module would load itself for any attribute.
                named = getattr(modules[name], "__dict__", {}).get("__file__")
                if isinstance(named, str) and "-packages" not in named and not named.startswith(NOT_USERS):
                    self._note(Path(named).resolve())
            return dict(sorted(self._late.items()))

    def _note(self, file: Path) -> None:
        in_project = file in self._digests or (file.is_relative_to(self._root) and is_users(file))
        if in_project and (found := _digest(file)) != self._digests.get(file):
            self._late.setdefault(Path(os.path.relpath(file, self._root)).as_posix(), found)

    def _name(self, file: Path) -> str:
        """The same on every machine: relative to the project, or else to where it is imported from."""
        places = (
            self._root,
            *sorted((Path(entry).resolve() for entry in sys.path), reverse=True),
            file.parent,
        )
        return file.relative_to(next(filter(file.is_relative_to, places))).as_posix()


def edited(late: Mapping[str, str]) -> list[str]:
    """Which of the files that an earlier run loaded late are no longer as they were."""
    return [name for name, value in late.items() if _digest(Path(name)) != value]


def _unfiled_code(found: object) -> list[object]:
    """The bytecode of what no file identifies: a lambda among others, or anything from a notebook."""
    if source_file(found) and getattr(found, "__name__", "") != "<lambda>":
        return []
    functions = vars(found).values() if isinstance(found, type) else [found]
    codes = (function.__code__ for function in functions if inspect.isfunction(function))
    return [(code.co_code.hex(), code.co_consts, code.co_names) for code in codes]


def _digest(file: Path) -> str:
    return digest(read_bytes(file))[:_DIGEST_CHARS] if file.is_file() else "missing"
