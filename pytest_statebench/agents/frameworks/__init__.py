"""Agents of other libraries. None is a dependency: an adapter is imported when its library's object turns up."""

from pkgutil import resolve_name

from pytest_statebench.agents.frameworks.base import FrameworkAgent

_ADAPTERS: dict[str, str] = {}


def adapter_for(agent: object) -> type[FrameworkAgent] | None:
    names = (f"{base.__module__}.{base.__qualname__}" for base in type(agent).__mro__)
    found = next(filter(None, map(_ADAPTERS.get, names)), None)
    return resolve_name(f"{__name__}.{found}") if found else None
