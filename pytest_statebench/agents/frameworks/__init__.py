"""Agents of other libraries. None is a dependency: an adapter is imported when its library's object turns up."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from pytest_statebench.agents.frameworks.base import FrameworkAgent
from pytest_statebench.errors import BenchError
from pytest_statebench.records.transcript import Json

_ADAPTERS = {
    ("agents", "Agent"): "openai_agents:OpenAIAgent",
    ("pydantic_ai", "AbstractAgent"): "pydantic_ai:PydanticAgent",
}
"""By the package and the name of a class."""


@dataclass(frozen=True)
class Framed:
    """A framework's agent, with the adapter that plays it."""

    agent: Any
    adapter_name: str
    arguments: Json = field(default_factory=dict)

    @property
    def adapter(self) -> type[FrameworkAgent]:
        adapter: type[FrameworkAgent] = resolve_name(f"{__name__}.{self.adapter_name}")
        return adapter


def framed(agent: object) -> Framed | None:
    """None for anything that is not a framework's agent."""
    if isinstance(agent, Framed):
        return agent
    classes = ((base.__module__.partition(".")[0], base.__name__) for base in type(agent).__mro__)
    name = next(filter(None, map(_ADAPTERS.get, classes)), None)
    return Framed(agent, name) if name else None


def langgraph_agent(build: Callable[[list[Any], str], Any]) -> Framed:
    """An agent whose graph `build(tools, system_prompt)` makes anew for each episode."""
    if not callable(build):
        raise BenchError(
            "langgraph_agent takes a function, build(tools, system_prompt), that returns the graph"
        )
    return Framed(build, "langgraph:GraphAgent")


def run_with(agent: object, **arguments: Any) -> Framed:
    """A framework's agent, with more arguments for each of its runs, such as `deps` or `context`."""
    if not (found := framed(agent)):
        raise BenchError(f"run_with takes an agent of a framework, not {type(agent).__name__}")
    return Framed(found.agent, found.adapter_name, found.arguments | arguments)
