"""Importing what a user names as `module:attribute`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

from pytest_statebench.errors import BenchError


def add_to_path(folder: Path) -> None:
    """Make a folder's modules importable, as `python -m` does and the `pytest` script does not."""
    share_agents_package()
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def import_attribute(spec: str, kind: str) -> object:
    add_to_path(Path.cwd())
    with loading(spec, kind):
        return resolve_name(spec)


@contextmanager
def loading(spec: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise BenchError(f"cannot load the {kind} {spec!r}: {type(error).__name__}: {error}") from error


def share_agents_package() -> None:
    """Let the project's `agents/` folder and an installed `agents` package, OpenAI's, both be imported."""
    if _SharedAgents not in sys.meta_path:
        sys.meta_path.insert(0, _SharedAgents)
    loaded, folder = vars(sys.modules.get("agents", sys)), Path("agents").resolve()
    if loaded.get("__file__") and "__path__" in loaded and Path(loaded["__path__"][0]).resolve() != folder:
        loaded["__path__"][1:] = [str(folder)]


class _SharedAgents:
    """Finds the installed package, with the folder added to the end of its path."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "agents" or not (folder := Path(name).resolve()).is_dir():
            return None
        spec = PathFinder.find_spec(
            name, [entry for entry in sys.path if Path(entry).resolve() != folder.parent]
        )
        if not (spec and spec.origin and spec.submodule_search_locations):
            return None
        spec.submodule_search_locations.append(str(folder))
        spec.loader = _BothInits(name, spec.origin)
        return spec


class _BothInits(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if (own := Path(module.__path__[-1], "__init__.py")).is_file():
            SourceFileLoader(self.name, str(own)).exec_module(module)
