"""The `state_bench.*` modules that agents written for STATE-Bench import.

They exist only in `sys.modules`, so the wheel takes nobody's name. Their contents load on first use.
"""

import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from pytest_statebench.errors import BenchError, unknown


def discover_agents() -> dict[str, Any]:
    return {"StateBenchAgent": resolve_name("pytest_statebench.agents.builtin:StateBenchAgent")}


def list_agents() -> list[str]:
    return sorted(discover_agents())


def get_agent_class(name: str) -> Any:
    if name not in discover_agents():
        raise unknown("agent", name, list_agents())
    return discover_agents()[name]


def _from(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}:{name}" for name in names.split()}


_EXPORTS: dict[str, dict[str, str]] = {
    "state_bench": {},
    "state_bench.agents": {
        **_from("agents.base", "BaseAgent"),
        **_from("aliases", "discover_agents list_agents get_agent_class"),
    },
    "state_bench.agents.base": {
        **_from("agents.base", "BaseAgent AgentRuntimeContext AgentToolCallRequest AgentTurnResponse"),
        **_from("records.usage", "TokenUsage"),
    },
    "state_bench.agents.state_bench": {
        **_from("agents.builtin", "StateBenchAgent"),
        **_from("agents.base", "BaseAgent AgentRuntimeContext"),
        "RETRIEVE_LEARNINGS_TOOL_NAME": "agents.dialect:current.retrieval_tool_name",
        "RETRIEVE_LEARNINGS_TOOL_SCHEMA": "agents.dialect:current.retrieval_tool_schema",
        "RETRIEVAL_SYSTEM_INSTRUCTION": "agents.dialect:current.retrieval_instruction",
    },
    "state_bench.agents.loader": _from("agents.loader", "load_root_agent_class load_root_client_class"),
    "state_bench.client": {
        **_from("clients.base", "BaseLLMClient"),
        **_from("clients.llm", "LLMClient"),
        **_from("clients.pool", "PooledLLMClient PinnedClient"),
        **_from("clients.errors", "ContentFilterError UnsupportedReasoningEffortError"),
        **_from("clients.build", "build_llm_client build_user_sim_client"),
        **_from("clients.build", "build_locked_judge_client build_judge_client"),
    },
    "state_bench.schemas": {
        **_from("records.usage", "TokenUsage"),
        **_from("records.trajectory", "Trajectory"),
        **_from("records.diff", "StateDiff"),
        **_from("records.transcript", "EfficiencyMetrics"),
    },
}
_PACKAGES = ("state_bench", "state_bench.agents")


class Alias(ModuleType):
    """A module whose attributes are looked up afresh each time, so that they follow the dialect."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__spec__ = ModuleSpec(name, loader=None, is_package=name in _PACKAGES)
        self.__all__ = list(_EXPORTS[name])
        if name in _PACKAGES:
            self.__path__ = self.__spec__.submodule_search_locations = []

    def __getattr__(self, name: str) -> Any:
        if name not in _EXPORTS[self.__name__]:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return resolve_name(f"pytest_statebench.{_EXPORTS[self.__name__][name]}")


def register_aliases() -> None:
    """Make `state_bench.agents.base` and its kin importable. The plugin and the command call this."""
    if not isinstance(sys.modules.get("state_bench", Alias("state_bench")), Alias):
        raise BenchError(
            "another state_bench package was imported before pytest-statebench loaded, and classes from the "
            "two cannot be mixed; disable the plugin or start-up file that imports it"
        )
    for name in _EXPORTS:
        if name not in sys.modules:
            sys.modules[name] = Alias(name)
            parent, _, child = name.rpartition(".")
            if parent:
                setattr(sys.modules[parent], child, sys.modules[name])


def import_the_rest_from(package: Path | None) -> None:
    """Let `state_bench.schemas`, and every module that we have no alias for, come from a checkout's package.

    None goes back to the aliases alone.
    """
    register_aliases()
    kept = _EXPORTS.keys() - {"state_bench.schemas"}
    root = sys.modules["state_bench"]
    for name in [name for name in sys.modules if name.startswith("state_bench.") and name not in kept]:
        del sys.modules[name]
        vars(root).pop(name.removeprefix("state_bench."), None)
    root.__path__[:] = [str(package)] if package else []
    if not package:
        register_aliases()
