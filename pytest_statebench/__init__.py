"""Benchmark tool-using AI agents with pytest.

pytest imports this package in every project that has it installed, so exports load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_statebench.data.domain import load_domain as load_domain
    from pytest_statebench.errors import BenchError as BenchError
    from pytest_statebench.errors import InfrastructureError as InfrastructureError
    from pytest_statebench.records.diff import StateDiff as StateDiff

_HOMES = {
    "BenchError": "errors",
    "InfrastructureError": "errors",
    "StateDiff": "records.diff",
    "load_domain": "data.domain",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
