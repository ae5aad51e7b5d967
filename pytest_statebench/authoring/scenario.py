"""Declaring scenarios, and finding a domain's."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Protocol, TypeVar

from pytest_statebench.authoring.story import Story
from pytest_statebench.domains import find_world
from pytest_statebench.errors import BenchError
from pytest_statebench.records.transcript import Json

PACKAGE = "pytest_statebench.bundled.suites.scenarios"


class _Named(Protocol):
    @property
    def name(self) -> str: ...


N = TypeVar("N", bound=_Named)


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str
    topic: str
    task_type: str
    variants: tuple[Json, ...]
    write: Callable[..., None]

    def tell(self, domain: str, variant: Json, seed: str) -> Story:
        story = Story(find_world(domain), seed)
        self.write(story, **variant)
        return story


def variant(**arguments: object) -> Json:
    """Arguments for a scenario's function. Each variant must have another right answer."""
    return arguments


def scenario(topic: str, task_type: str, *variants: Json) -> Callable[[Callable[..., None]], Scenario]:
    """Declare `function(story, **variant)`, whose docstring tells the judges what the right handling is.

    Agents see the `topic` in the task's id, so it names what the customer came for and not the catch.
    """

    def declare(write: Callable[..., None]) -> Scenario:
        return Scenario(write.__name__, summary_of(write, topic, variants), topic, task_type, variants, write)

    return declare


def summary_of(write: Callable[..., object], topic: str, variants: Sequence[Json]) -> str:
    """The docstring on one line. An incomplete declaration is refused."""
    if not write.__doc__ or len(variants) < 2 or not re.fullmatch(r"[a-z]+(_[a-z]+)*", topic):
        raise BenchError(f"{write.__name__} needs a docstring, two variants, and a topic like_this")
    return " ".join(write.__doc__.split())


def scenarios_of(domain: str) -> list[Scenario]:
    return declared_in(f"{PACKAGE}.{domain}", Scenario)


def declared_in(package: str, kind: type[N]) -> list[N]:
    """Those of every module in a domain's package, by name."""
    found: dict[str, N] = {}
    for module in iter_modules(import_module(package).__path__, f"{package}."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, kind) and found.setdefault(value.name, value) is not value:
                domain = package.rpartition(".")[2]
                raise BenchError(f"{domain} has two {kind.__name__.lower()}s named {value.name}")
    return [found[name] for name in sorted(found)]
