"""From whatever a user gives as an agent, to the factory of its episodes and the `Agent` that plays them."""

import inspect
import sys
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pytest_statebench.agents.base import AgentRuntimeContext, BaseAgent
from pytest_statebench.agents.classes import ClassAgent
from pytest_statebench.agents.factory import (
    CONTROLS,
    AgentFactory,
    ClassFactory,
    ControlFactory,
    default_agent,
)
from pytest_statebench.agents.frameworks import framed
from pytest_statebench.agents.functions import FunctionAgent
from pytest_statebench.agents.loader import load_attribute, load_root_agent_class
from pytest_statebench.agents.protocol import Agent
from pytest_statebench.aliases import register_aliases
from pytest_statebench.data.domain import Domain
from pytest_statebench.domains.environment import Environment
from pytest_statebench.errors import AgentError, BenchError
from pytest_statebench.identity.files import is_users, source_file, unwrapped, values_digest
from pytest_statebench.records.task import Task
from pytest_statebench.settings import Settings

_KINDS = (
    "a function of its turn, a subclass of BaseAgent, an agent of the OpenAI Agents SDK or Pydantic AI, "
    "sb.langgraph_agent(build), or a service's URL"
)


class Target(NamedTuple):
    """An agent, once any text that names it has been looked up. A control or a URL stays text."""

    agent: object
    name: str | None = None
    """The `module:attribute` that it was found by."""
    file: Path | None = None
    """That module's."""


def find_target(given: object) -> Target:
    register_aliases()
    if not isinstance(given, str):
        return Target(given)
    if (text := given.strip()) in CONTROLS or "://" in text:
        return Target(text)
    if ":" not in text:
        return Target(load_root_agent_class(text))
    module, agent = load_attribute(text, "agent")
    return Target(agent, text, source_file(module))


def agent_factory(settings: Settings, domain: Domain, given: object = None) -> AgentFactory:
    """For `given`, or else for the agent that the settings name."""
    target = find_target(settings.agent or default_agent(settings) if given is None else given)
    agent = target.agent
    if isinstance(agent, type):
        if not issubclass(agent, BaseAgent) or agent is BaseAgent:
            raise BenchError(
                f"the agent class {target.name or agent.__name__} must be a subclass of BaseAgent"
            )
        return ClassFactory(agent, settings, domain)
    if not isinstance(agent, str):
        factory: AgentFactory = SharedFactory(target)
    elif agent in CONTROLS:
        factory = ControlFactory(agent)
    elif "://" in agent:
        from pytest_statebench.agents.remote.factory import ServiceFactory

        factory = ServiceFactory(agent, settings)
    else:
        raise BenchError(f"the agent {target.name} is text; it must be {_KINDS}")
    for option in ("learnings", "agent_client_class"):
        if getattr(settings, option):
            name = factory.identity["agent"].removesuffix(" agent")
            raise BenchError(
                f"the {name} agent uses no {option.replace('_', ' ')}, as only a class "
                f"is handed that; drop the {option.replace('_', '-')} option"
            )
    return factory


def as_agent(built: object, model: str | None, label: str | None) -> Agent:
    """One episode's. `model` is that of the run's client, and `label` the user's name for the model."""
    if isinstance(built, Agent):
        return built
    if isinstance(built, BaseAgent):
        return ClassAgent(built, model, label)
    if found := framed(built):
        return found.adapter(found.agent, found.arguments, label)
    if callable(built):
        return FunctionAgent(built, label)
    raise AgentError(f"the agent must be {_KINDS}, not {type(built).__name__}")


class SharedFactory(AgentFactory):
    """A function or a framework's agent: one object, which plays every episode."""

    def __init__(self, target: Target) -> None:
        self._agent = agent = target.agent
        self._file = target.file
        if found := framed(agent):
            name, model, self.definitions, values = found.adapter.describe(found.agent)
            self.identity = {
                "agent": target.name or name,
                "agent_model": model or None,
                "agent_digest": values_digest([values, found.arguments]),
            }
            return
        inner = unwrapped(agent)
        name = target.name or getattr(inner, "__qualname__", type(inner).__qualname__)
        _check_function(name, agent)
        self.definitions, self.identity = [agent], {"agent": name}

    @cached_property
    def files(self) -> list[Path]:  # type: ignore[override]
        return [self._file] if self._file else _holders(self._agent)

    def build(self, task: Task, env: Environment, context: AgentRuntimeContext) -> object:
        return self._agent


def _check_function(name: str, agent: object) -> None:
    if isinstance(agent, BaseAgent):
        raise BenchError(f"the agent {name} is an instance, but each episode needs its own; give its class")
    if any(base.__module__.startswith("langgraph.") for base in type(agent).__mro__):
        raise BenchError(
            f"the agent {name} is a finished graph, which can gain no tools; give sb.langgraph_agent(build), "
            "where build(tools, system_prompt) returns the graph"
        )
    if not callable(agent):
        raise BenchError(f"the agent {name} must be {_KINDS}, not {type(agent).__name__}")
    try:
        inspect.signature(agent).bind(None)
    except TypeError as error:
        raise BenchError(f"the agent {name} must take one argument, its turn: {error}") from None


def _holders(agent: object) -> list[Path]:
    """The user's files that have `agent` as a global, since an object does not know where it was made."""
    modules = (module for module in sys.modules.copy().values() if inspect.ismodule(module))
    holding = (module for module in modules if any(one is agent for one in vars(module).copy().values()))
    return [file for file in map(source_file, holding) if file and is_users(file)]
