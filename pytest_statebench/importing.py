"""Importing what a user names as `module:attribute`."""

import sys
from pathlib import Path
from pkgutil import resolve_name

from pytest_statebench.errors import BenchError


def add_to_path(folder: Path) -> None:
    """Make a folder's modules importable, as `python -m` does and the `pytest` script does not."""
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def import_attribute(spec: str, kind: str) -> object:
    add_to_path(Path.cwd())
    try:
        return resolve_name(spec)
    except (Exception, SystemExit) as error:
        raise BenchError(f"cannot load the {kind} {spec!r}: {type(error).__name__}: {error}") from error
