"""Importing the locked parts of a checkout, beside our aliases for its agents and clients."""

import runpy
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from pytest_statebench import aliases
from pytest_statebench.agents import dialect
from pytest_statebench.clients import mode
from pytest_statebench.data.fingerprints import RELEASE
from pytest_statebench.data.folder import DataFolder
from pytest_statebench.errors import BenchError, some

_MODULES = ("schemas", "domain", "simulator", "scoring")
_BUILT_IN_AGENT = "agents/state_bench.py"


@dataclass(frozen=True)
class Checkout:
    root: Path
    schemas: ModuleType
    domain: ModuleType
    simulator: ModuleType
    scoring: ModuleType


_imported: Checkout | None = None


def require_code(folder: DataFolder) -> None:
    files = [f"state_bench/{file}" for file in (*(f"{name}.py" for name in _MODULES), _BUILT_IN_AGENT)]
    missing = [file for file in files if not (folder.root / file).is_file()]
    if missing or not folder.upstream:
        raise BenchError(
            f"the official protocol runs STATE-Bench's own code, but {folder.root} lacks "
            f"{some(missing or ['state_bench/domains'], 2)}. Name a full STATE-Bench checkout as the data, "
            "or use the live protocol, which needs only the tasks"
        )


def import_checkout(root: Path) -> Checkout:
    """The first call imports it for the whole process. Every domain then shares it."""
    global _imported
    if not _imported:
        _imported = _import(root)
    if _imported.root != root:
        raise BenchError(
            f"this process has already loaded the checkout {_imported.root}; run {root} in another"
        )
    return _imported


def forget_checkout() -> None:
    """Undo `import_checkout`, for a process that goes on to another run."""
    global _imported
    _imported, dialect.current, mode.exact = None, dialect.OURS, False
    aliases.import_the_rest_from(None)


def _import(root: Path) -> Checkout:
    package = root / "state_bench"
    aliases.import_the_rest_from(package)
    try:
        checkout = Checkout(root, *(import_module(f"state_bench.{name}") for name in _MODULES))
        # By path, because our alias of the same name hides this file.
        wording = runpy.run_path(str(package / _BUILT_IN_AGENT), run_name="_statebench_checkout_agent")
        dialect.current = dialect.Dialect(
            retrieval_tool_name=wording["RETRIEVE_LEARNINGS_TOOL_NAME"],
            retrieval_tool_schema=wording["RETRIEVE_LEARNINGS_TOOL_SCHEMA"],
            retrieval_instruction=wording["RETRIEVAL_SYSTEM_INSTRUCTION"],
            bad_arguments_fail=True,
        )
    except Exception as error:
        forget_checkout()
        raise unusable(root, "does not import", error) from error
    return checkout


def unusable(root: Path, trouble: str, error: Exception) -> BenchError:
    return BenchError(
        f"the checkout {root} {trouble}: {type(error).__name__}: {error}. "
        f"Restore it to STATE-Bench {RELEASE}, or use the live protocol"
    )
