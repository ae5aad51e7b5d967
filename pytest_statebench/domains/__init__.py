"""The worlds, and how one is found by name."""

from collections.abc import Iterable
from importlib.metadata import entry_points
from typing import Any

from pytest_statebench.domains.world import World
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.importing import import_attribute

BUILT_IN = ("travel", "customer_support", "shopping_assistant")
ENTRY_POINT_GROUP = "pytest_statebench.domains"

_registered: dict[str, World[Any]] = {}


def register_domain(world: World[Any]) -> None:
    """Make `world` known by its name, for instance from a conftest.py."""
    if world.name in (*BUILT_IN, "all"):
        raise BenchError(f"the domain name {world.name!r} is taken; give your world another")
    _registered[world.name] = world


def domain_names() -> list[str]:
    return list(
        dict.fromkeys([*BUILT_IN, *_registered, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)])
    )


def expand(names: Iterable[str]) -> list[str]:
    """`all` stands for the three built-in domains."""
    return list(dict.fromkeys(name for given in names for name in (BUILT_IN if given == "all" else [given])))


def find_world(name: str | World[Any]) -> World[Any]:
    """A built-in, registered or installed world, or the one at `module:attribute`."""
    if isinstance(name, World):
        return name
    if name in _registered:
        return _registered[name]
    world = import_attribute(_locate(name), "domain")
    if not isinstance(world, World):
        raise BenchError(f"the domain {name!r} must be a pytest_statebench.World, not {type(world).__name__}")
    return world


def _locate(name: str) -> str:
    if name in BUILT_IN:
        return f"{__name__}.{name}:WORLD"
    if ":" in name:
        return name
    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name):
        return entry_point.value
    raise unknown("domain", name, domain_names())
