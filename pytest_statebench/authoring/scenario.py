"""Declaring scenarios, and finding a domain's."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import walk_packages
from typing import Protocol, TypeVar

from pytest_statebench.authoring.story import Story
from pytest_statebench.domains import find_world
from pytest_statebench.errors import BenchError
from pytest_statebench.importing import add_to_path, loading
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
    task_type: str | None
    variants: tuple[Json, ...]
    write: Callable[..., None]

    def tell(self, domain: str, variant: Json, seed: str) -> Story:
        story = Story(find_world(domain), seed)
        self.write(story, **variant)
        return story


def variant(**arguments: object) -> Json:
    """Arguments for a scenario's function. Each variant must have another right answer."""
    return arguments


def scenario(
    topic: str, task_type: str | None = None, *variants: Json
) -> Callable[[Callable[..., None]], Scenario]:
    """Declare `function(story, **variant)`, whose docstring tells the judges what the right handling is.

    Agents see the `topic` in the task's id, so it names what the customer came for and not the catch.
    The report groups by `task_type`.
    """
    if not isinstance(topic, str) or not isinstance(task_type, str | None):
        raise BenchError('declare a scenario as @scenario("topic", "task_type", variant(...), ...)')

    def declare(write: Callable[..., None]) -> Scenario:
        summary = summary_of(write, topic, variants, fewest=0)
        return Scenario(write.__name__, summary, topic, task_type, variants or ({},), write)

    return declare


def summary_of(write: Callable[..., object], topic: str, variants: Sequence[Json], fewest: int = 2) -> str:
    """The docstring on one line. An incomplete declaration is refused."""
    if not write.__doc__:
        raise BenchError(f"{write.__name__} needs a docstring that says what a good agent does")
    if len(variants) < fewest:
        raise BenchError(f"{write.__name__} needs {fewest} variants")
    if not re.fullmatch(r"[a-z]+(_[a-z]+)*", topic):
        raise BenchError(f"{write.__name__} needs a topic like_this, not {topic!r}")
    return " ".join(write.__doc__.split())


def scenarios_of(domain: str) -> list[Scenario]:
    return declared_in(f"{PACKAGE}.{domain}", Scenario)


def own_scenarios(module: str) -> list[Scenario]:
    """Those of a user's module or package."""
    add_to_path(Path.cwd())
    with loading(module, "scenarios"):
        found = declared_in(module, Scenario) if find_spec(module) else []
    if not found:
        raise BenchError(
            f"found no function under @scenario in a module {module!r}; write some there, or name yours with "
            "--scenarios"
        )
    return found


def declared_in(package: str, kind: type[N]) -> list[N]:
    """Those of a module, or of every module in a package, by name."""
    found: dict[str, N] = {}
    top = import_module(package)
    inner = walk_packages(getattr(top, "__path__", []), f"{package}.")
    for module in (top, *(import_module(one.name) for one in inner)):
        for value in vars(module).values():
            if isinstance(value, kind) and found.setdefault(value.name, value) is not value:
                domain = package.rpartition(".")[2]
                raise BenchError(f"{domain} has two {kind.__name__.lower()}s named {value.name}")
    return [found[name] for name in sorted(found)]
