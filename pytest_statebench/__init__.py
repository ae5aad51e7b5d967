"""Benchmark tool-using AI agents with pytest.

pytest imports this package in every project that has it installed, so exports load on first use.

PYTEST_DONT_REWRITE: `statebench run` imports it before pytest starts, which pytest would warn about.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_statebench.agents.base import AgentRuntimeContext as AgentRuntimeContext
    from pytest_statebench.agents.base import AgentToolCallRequest as AgentToolCallRequest
    from pytest_statebench.agents.base import AgentTurnResponse as AgentTurnResponse
    from pytest_statebench.agents.base import BaseAgent as BaseAgent
    from pytest_statebench.agents.builtin import StateBenchAgent as StateBenchAgent
    from pytest_statebench.agents.frameworks import langgraph_agent as langgraph_agent
    from pytest_statebench.agents.frameworks import run_with as run_with
    from pytest_statebench.agents.functions import Turn as Turn
    from pytest_statebench.aliases import register_aliases as register_aliases
    from pytest_statebench.bench import run_bench as run_bench
    from pytest_statebench.bench.optimizing import optimize as optimize
    from pytest_statebench.bench.playing import play as play
    from pytest_statebench.clients.base import BaseLLMClient as BaseLLMClient
    from pytest_statebench.clients.errors import ContextOverflowError as ContextOverflowError
    from pytest_statebench.data.domain import load_domain as load_domain
    from pytest_statebench.domains import register_domain as register_domain
    from pytest_statebench.domains.database import Database as Database
    from pytest_statebench.domains.database import Record as Record
    from pytest_statebench.domains.database import Table as Table
    from pytest_statebench.domains.tools import Param as Param
    from pytest_statebench.domains.tools import ToolError as ToolError
    from pytest_statebench.domains.tools import tool as tool
    from pytest_statebench.domains.world import World as World
    from pytest_statebench.errors import AgentError as AgentError
    from pytest_statebench.errors import BenchError as BenchError
    from pytest_statebench.errors import InfrastructureError as InfrastructureError
    from pytest_statebench.judges import Finding as Finding
    from pytest_statebench.judges import Ratings as Ratings
    from pytest_statebench.pull.kinds import make_env as make_env
    from pytest_statebench.pull.kinds import register_env as register_env
    from pytest_statebench.pull.trl import trl_environment as trl_environment
    from pytest_statebench.records.diff import StateDiff as StateDiff
    from pytest_statebench.records.task import Task as Task
    from pytest_statebench.records.trajectory import Trajectory as Trajectory
    from pytest_statebench.records.transcript import EfficiencyMetrics as EfficiencyMetrics
    from pytest_statebench.records.usage import TokenUsage as TokenUsage
    from pytest_statebench.results.played import PlayResult as PlayResult

_HOMES = {
    "AgentError": "errors",
    "AgentRuntimeContext": "agents.base",
    "AgentToolCallRequest": "agents.base",
    "AgentTurnResponse": "agents.base",
    "BaseAgent": "agents.base",
    "BaseLLMClient": "clients.base",
    "BenchError": "errors",
    "ContextOverflowError": "clients.errors",
    "Database": "domains.database",
    "EfficiencyMetrics": "records.transcript",
    "Finding": "judges",
    "InfrastructureError": "errors",
    "Param": "domains.tools",
    "PlayResult": "results.played",
    "Ratings": "judges",
    "Record": "domains.database",
    "StateBenchAgent": "agents.builtin",
    "StateDiff": "records.diff",
    "Table": "domains.database",
    "Task": "records.task",
    "TokenUsage": "records.usage",
    "ToolError": "domains.tools",
    "Trajectory": "records.trajectory",
    "Turn": "agents.functions",
    "World": "domains.world",
    "langgraph_agent": "agents.frameworks",
    "load_domain": "data.domain",
    "make_env": "pull.kinds",
    "optimize": "bench.optimizing",
    "play": "bench.playing",
    "register_aliases": "aliases",
    "register_domain": "domains",
    "register_env": "pull.kinds",
    "run_bench": "bench",
    "run_with": "agents.frameworks",
    "tool": "domains.tools",
    "trl_environment": "pull.trl",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
