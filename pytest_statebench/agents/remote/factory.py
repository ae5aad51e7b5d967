"""From a URL to the agent of each episode."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from warnings import catch_warnings, filterwarnings

from pytest_statebench.agents.base import AgentRuntimeContext
from pytest_statebench.agents.factory import AgentFactory
from pytest_statebench.agents.protocol import Agent
from pytest_statebench.agents.remote.http import HttpAgent
from pytest_statebench.agents.remote.service import Service
from pytest_statebench.agents.remote.tool_server import NO_MCP, Address, has_mcp
from pytest_statebench.domains.environment import Environment
from pytest_statebench.errors import BenchError
from pytest_statebench.records.task import Task
from pytest_statebench.settings import Settings


class ServiceFactory(AgentFactory):
    def __init__(self, url: str, settings: Settings) -> None:
        service, label = Service.parse(url), settings.agent_model_name
        self.identity = {"agent": service.name, "agent_digest": service.digest}
        self._build: Callable[[], Agent]
        if not service.is_a2a:
            if settings.tools_url and not has_mcp():
                raise BenchError(f"the tools-url option {NO_MCP}")
            self._build = partial(HttpAgent, service, label, Address.parse(settings.tools_url))
        elif find_spec("a2a"):
            with (
                catch_warnings()
            ):  # The SDK warns of a default of its own, which `-W error` would make fatal.
                filterwarnings("ignore", "Legacy A2A tracing")
                from pytest_statebench.agents.remote.a2a import A2AAgent

            self._build = partial(A2AAgent, service, label)
        else:
            raise BenchError("an A2A agent needs a2a-sdk; run `pip install 'pytest-statebench[a2a]'`")

    def build(self, task: Task, env: Environment, context: AgentRuntimeContext) -> Agent:
        return self._build()
