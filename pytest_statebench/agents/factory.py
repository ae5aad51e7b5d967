"""Building one agent for each episode of a run."""

import inspect
from collections.abc import Sequence
from contextlib import nullcontext
from copy import copy
from pathlib import Path
from typing import Any, NoReturn, Self

from pytest_statebench.agents.base import AgentRuntimeContext, BaseAgent
from pytest_statebench.agents.controls import NoopAgent, ReferenceAgent, script_of
from pytest_statebench.agents.learnings import MEMORY, PARAMETER, Learnings, check_memory, learnings_for
from pytest_statebench.agents.loader import load_root_client_class
from pytest_statebench.clients.base import BaseLLMClient
from pytest_statebench.clients.build import connect
from pytest_statebench.clients.config import is_configured, read_config
from pytest_statebench.data.domain import Domain
from pytest_statebench.domains.environment import Environment
from pytest_statebench.errors import BenchError, InfrastructureError
from pytest_statebench.files import digest, digest_json, read_bytes
from pytest_statebench.identity.files import source_file
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json
from pytest_statebench.settings import Settings

CONTROLS = ("reference", "noop")
"""The agents that check the harness and measure no model."""


class AgentFactory:
    identity: Json
    """The agent's fields of a `Setup`."""

    definitions: Sequence[object] = ()
    """The user's classes and functions."""
    files: Sequence[Path] = ()
    """Any other source that shapes the agent."""
    client: BaseLLMClient | None = None
    """What a class is handed. Every other kind of agent calls its models by its own means."""
    learnings: Learnings | None = None
    metered = False
    """Its agents cannot work without the built-in client, whose calls a recording can hold."""

    def validate(self, task: Task) -> None:
        """Raise BenchError if the agent cannot play the task."""

    def build(self, task: Task, env: Environment, context: AgentRuntimeContext) -> object:
        """What the `statebench_agent` fixture gives, for `as_agent` to wrap."""
        raise NotImplementedError


def default_agent(settings: Settings) -> str:
    return "StateBenchAgent" if _has_model(settings) else "reference"


class ControlFactory(AgentFactory):
    def __init__(self, name: str) -> None:
        self._reference = name == "reference"
        self.identity = {"agent": name}

    def validate(self, task: Task) -> None:
        if self._reference and not script_of(task).solution:
            raise BenchError(
                f"task {task.task_id} has no solution for the reference agent to play. Set the "
                "STATE_BENCH_AGENT_* variables, or name your agent with the agent option"
            )

    def build(self, task: Task, env: Environment, context: AgentRuntimeContext) -> BaseAgent:
        agent = ReferenceAgent(task) if self._reference else NoopAgent()
        agent.runtime_context = context
        agent.add_cost_usd(0)
        return agent


class ClassFactory(AgentFactory):
    """Calls a class as STATE-Bench does, leaving out the arguments that it has no parameter for."""

    def __init__(self, agent_class: type[BaseAgent], settings: Settings, domain: Domain) -> None:
        self._class, self._domain = agent_class, domain
        self._signature = inspect.signature(agent_class)
        self._keywords: Json = {"retrieve_learnings_top_k": settings.retrieve_learnings_top_k}
        if level := settings.agent_model_reasoning_level:
            self._keywords["agent_reasoning_effort"] = level
        self.learnings = learnings_for(agent_class, settings, domain)
        if self.learnings:
            self._keywords[PARAMETER] = self.learnings.path
        check_memory(agent_class, settings)
        if settings.online:
            self._keywords[MEMORY] = None  # Until `remembering` says which run's.
        self._check_class(level)
        self.client = client = agent_client(agent_class, settings)
        self.metered = bool(agent_class._efforts)
        custom = type(client) if settings.agent_client_class else None
        self.definitions = [agent_class, *filter(None, [custom])]
        model = client.model_name
        self.identity = {
            "agent": agent_class.__name__,
            "agent_digest": _source_digest(agent_class, custom or object),
            "agent_client": custom and custom.__name__,
            "agent_model": str(model) if model else None,
            "learnings_digest": self.learnings and self.learnings.digest,
        }

    def remembering(self, memory_dir: Path) -> Self:
        """The factory of the agents that learn in that folder."""
        twin = copy(self)
        twin._keywords = self._keywords | {MEMORY: memory_dir}
        return twin

    def build(self, task: Task, env: Environment, context: AgentRuntimeContext) -> BaseAgent:
        if self.learnings:
            context.config[PARAMETER] = str(self.learnings.path)
        positional = [self.client, self._domain.system_prompt(task), env.tools, env.tool_handlers]
        args, kwargs = self._arguments(positional, context)
        agent = self._class(*args, **kwargs)
        if agent.runtime_context is None:
            agent.runtime_context = context
        return agent

    def _arguments(self, positional: list[Any], context: object) -> tuple[list[Any], Json]:
        keywords = {"runtime_context": context, **self._keywords}
        parameters = self._signature.parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        wants_positional = any(
            parameter.name not in (*keywords, PARAMETER, MEMORY)
            and parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
            for parameter in parameters.values()
        )
        accepted = {name: value for name, value in keywords.items() if takes_any or name in parameters}
        return positional if wants_positional else [], accepted

    def _check_class(self, level: str | None) -> None:
        name = self._class.__name__
        args, kwargs = self._arguments([None] * 4, None)
        try:
            self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise BenchError(
                f"cannot build {name}: {error}. Its __init__ must take "
                "(client, system_prompt, tools, tool_handlers, runtime_context=None, **kwargs)"
            ) from None
        if (
            self._class.act is BaseAgent.act
            and self._class.generate_next_turn is BaseAgent.generate_next_turn
        ):
            raise BenchError(f"{name} must override generate_next_turn or act")
        if level and (efforts := self._class._efforts):
            if level not in efforts:
                raise BenchError(f"the reasoning level {level!r} is not one of {', '.join(efforts)}")
            if "agent_reasoning_effort" not in kwargs:
                raise BenchError(
                    f"{name} would run without the reasoning level that its results would claim; "
                    "give its __init__ **kwargs or agent_reasoning_effort, and pass that on"
                )


class _NoClient(BaseLLMClient):
    """For an agent that brings its own model. One that does use this has a missing secret, not a bug."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise InfrastructureError(
            "the agent used the built-in client, but no STATE_BENCH_AGENT_* variable is set", fatal=True
        )

    complete_chat = complete_json = complete_json_response = complete_with_tools = _refuse

    def pinned(self) -> "nullcontext[_NoClient]":
        return nullcontext(self)


def _has_model(settings: Settings) -> bool:
    return bool(is_configured("AGENT") or settings.agent_provider or settings.agent_api_key_var)


def agent_client(agent_class: type[BaseAgent], settings: Settings) -> BaseLLMClient:
    if not settings.agent_client_class:
        if not _has_model(settings) and not agent_class._efforts:
            return _NoClient()
        config = read_config(
            "AGENT", provider=settings.agent_provider, api_key_var=settings.agent_api_key_var
        )
        return connect(config)
    client_class = load_root_client_class(settings.agent_client_class)
    try:
        client: object = client_class.from_env()
    except Exception as error:
        raise BenchError(
            f"{client_class.__name__}.from_env() raised {type(error).__name__}: {error}"
        ) from error
    if not isinstance(client, BaseLLMClient):
        raise BenchError(f"{client_class.__name__}.from_env() must return a BaseLLMClient")
    return client


def _source_digest(*classes: type) -> str | None:
    """Of the files that define the user's classes, so that results of edited code are not pooled."""
    theirs = (
        base
        for cls in classes
        for base in cls.__mro__
        if not base.__module__.startswith("pytest_statebench.")
    )
    files = dict.fromkeys(source_file(base) for base in theirs if base.__module__ not in ("abc", "typing"))
    digests = [digest(read_bytes(file)) for file in files if file]
    return digest_json(digests) if digests else None
