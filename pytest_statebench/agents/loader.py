"""Finding a user's agent or client: as `module:attribute`, or a class by its bare name."""

import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from pytest_statebench import bundled
from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.agents.builtin import StateBenchAgent
from pytest_statebench.clients.base import BaseLLMClient
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest
from pytest_statebench.identity.files import source_file
from pytest_statebench.importing import add_to_path, loading

Base = TypeVar("Base")

BUNDLED_AGENTS = bundled.ROOT / "agents"


class WrongBaseError(BenchError, TypeError):
    """A TypeError too, because that is what STATE-Bench raises."""


def load_root_agent_class(class_name: str, *, root: str | os.PathLike[str] | None = None) -> type[BaseAgent]:
    if class_name.strip() == StateBenchAgent.__name__:
        return StateBenchAgent
    return _load(class_name.strip(), BaseAgent, Path(root or ".").absolute() / "agents")


def load_root_client_class(
    class_name: str, *, root: str | os.PathLike[str] | None = None
) -> type[BaseLLMClient]:
    return _load(class_name.strip(), BaseLLMClient, Path(root or ".").absolute() / "clients")


def load_attribute(spec: str, kind: str) -> tuple[object, object]:
    """The module and the attribute that `spec` names. The module may be given as the path of its file."""
    name, _, attribute = (part.strip() for part in spec.partition(":"))
    add_to_path(Path.cwd())
    with loading(spec, kind):
        module = _execute(file) if (file := _unimportable_file(name)) else importlib.import_module(name)
        return module, attrgetter(attribute)(module)


def _unimportable_file(name: str) -> Path | None:
    """A path, a bundled example, or a file under agents/ whose name an installed `agents` package has too."""
    if name.endswith(".py"):
        return Path(name).absolute()
    if name.startswith("agents."):
        own, example = (root / f"{name.replace('.', '/')}.py" for root in (Path.cwd(), bundled.ROOT))
        if own.is_file():
            spec = importlib.util.find_spec(name)
            return None if spec and spec.origin and own.samefile(spec.origin) else own
        return example if example.is_file() else None
    return None


def _load(name: str, base: type[Base], folder: Path) -> type[Base]:
    kind = f"{folder.name.removesuffix('s')} class"
    if not name:
        raise BenchError(f"the name of the {kind} is blank")
    add_to_path(folder.parent)
    found = load_attribute(name, kind)[1] if ":" in name else _search(name, kind, folder)
    if not (isinstance(found, type) and issubclass(found, base) and found is not base):
        raise WrongBaseError(f"the {kind} {name} must be a subclass of {base.__name__}")
    return found


def _search(name: str, kind: str, folder: Path) -> object:
    broken: list[str] = []
    # A client may share a file with its agent, and the user's copy must win over a bundled one.
    for place in dict.fromkeys((folder, folder.with_name("agents"), BUNDLED_AGENTS)):
        # Keyed by where the class is defined, so that a file which only re-exports it is not a rival.
        hits: dict[tuple[str, str], object] = {}
        defined_in_broken_file = False
        for path, source in _mentioning(name, place):
            try:
                module = _execute(path)
            except (Exception, SystemExit) as error:
                broken.append(f"{path} does not import: {type(error).__name__}: {error}")
                defined_in_broken_file |= bool(re.search(rf"class\s+{re.escape(name)}\b", source))
            else:
                if found := getattr(module, name, None):
                    hits.setdefault(_origin(found, path), found)
        if len(hits) > 1:
            files = " and ".join(sorted(file for file, _ in hits))
            raise BenchError(f"the {kind} {name} is defined in {files}; rename one, or use module:attribute")
        if hits:
            return next(iter(hits.values()))
        if defined_in_broken_file:
            break
    fix = (
        "; ".join(broken)
        or f"name a class, not a file, that is defined under {folder}; or use module:attribute"
    )
    raise BenchError(f"cannot find the {kind} {name!r}: {fix}")


def _mentioning(name: str, folder: Path) -> Iterator[tuple[Path, str]]:
    """Only files that could hold the name are run: the others may be slow, or do anything."""
    paths = (Path(parent, file) for parent, _, files in os.walk(folder, followlinks=True) for file in files)
    for path in sorted(paths):
        if path.suffix == ".py" and not path.name.startswith((".", "__init__")) and path.is_file():
            source = path.read_text(encoding="utf-8", errors="replace")
            if re.search(rf"\b{re.escape(name)}\b|import \*", source):
                yield path, source


def _execute(path: Path) -> ModuleType:
    name = f"_statebench_{digest(os.fsencode(path.resolve()))[:8]}_{path.stem}"
    if name in sys.modules:
        return sys.modules[name]
    # Appended, so that siblings can be imported but a sibling named openai.py shadows nothing.
    siblings = dict.fromkeys(map(str, (path.parent, path.resolve().parent)))
    sys.path += [folder for folder in siblings if folder not in sys.path]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _origin(found: object, fallback: Path) -> tuple[str, str]:
    return str(source_file(found) or fallback), getattr(found, "__qualname__", "")
