"""A LangGraph graph whose state has `messages`, built anew for each episode."""

from contextlib import ExitStack
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import StructuredTool

from pytest_statebench.agents.frameworks.base import Description, FrameworkAgent, Reply
from pytest_statebench.agents.loop import resolved
from pytest_statebench.agents.protocol import Seat
from pytest_statebench.errors import AgentError
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import ModelCall

MAX_NODES_PER_TURN = 1000


class GraphAgent(FrameworkAgent):
    _graph: Any = None
    _state: Json
    _thread: str

    @staticmethod
    def describe(agent: Any) -> Description:
        return Description(getattr(agent, "__qualname__", "LangGraph agent"), definitions=[agent])

    def take_turn(self, seat: Seat) -> str:
        if self._graph is None:  # Here, since making a client is slow enough to hold up the event loop.
            self._graph = resolved(self.inner(list(map(self._tool, seat.tools)), seat.system_prompt))
            self._state, self._thread = {}, str(uuid4())
            if not hasattr(self._graph, "ainvoke"):
                raise AgentError(f"build must return a compiled graph, not {type(self._graph).__name__}")
        return super().take_turn(seat)

    async def run(self) -> object:
        own = self.arguments.get("config", {})
        config = {"recursion_limit": MAX_NODES_PER_TURN} | own
        config |= {
            "max_concurrency": 1,
            "callbacks": [*own.get("callbacks", ()), _Watch(self)],
            "configurable": own.get("configurable", {}) | {"thread_id": self._thread},
        }
        # A graph with a checkpointer remembers for itself.
        state = {} if getattr(self._graph, "checkpointer", None) else self._state
        asked = state | {"messages": [*state.get("messages", ()), HumanMessage(self.seat.message)]}
        self._state = await self._graph.ainvoke(asked, **(self.arguments | {"config": config}))
        if self._state.get("__interrupt__"):
            raise AgentError("the graph stopped for a person's approval, and the customer cannot give it")
        if not self._state.get("messages"):
            raise AgentError("the graph's state must have messages")
        last = self._state["messages"][-1]
        return "" if isinstance(last, HumanMessage) else str(last.text)

    def _tool(self, schema: Json) -> StructuredTool:
        def invoke(**arguments: object) -> str:
            return self.call_tool(schema["name"], arguments)

        async def invoke_on_loop(**arguments: object) -> str:
            return invoke(**arguments)

        return StructuredTool(
            name=schema["name"],
            description=schema["description"],
            args_schema=schema["parameters"],
            func=invoke,
            coroutine=invoke_on_loop,
        )


class _Watch(BaseCallbackHandler):
    """It is handed down to every model and tool that the graph calls, at any depth."""

    run_inline = raise_error = True

    def __init__(self, agent: GraphAgent) -> None:
        self._agent = agent
        self._requests: dict[UUID, tuple[ExitStack, str]] = {}
        self._tools: dict[UUID, tuple[str, object]] = {}

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **details: Any) -> None:
        request = ExitStack()
        request.enter_context(self._agent.asking())
        self._requests[run_id] = request, (details.get("metadata") or {}).get("ls_model_name", "")

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        if run_id in self._requests:
            self._requests.pop(run_id)[0].__exit__(type(error), error, error.__traceback__)

    def on_llm_end(self, response: Any, *, run_id: UUID, **details: Any) -> None:
        request, asked = self._requests.pop(run_id, (ExitStack(), ""))
        request.close()
        message = getattr(response.generations[0][0], "message", None)
        self._agent.answered(_reply(message, asked) if isinstance(message, AIMessage) else Reply(ModelCall()))

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **details: Any) -> None:
        self._tools[run_id] = serialized["name"], details.get("inputs", input_str)

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        self._agent.used_tool(*self._tools.pop(run_id), getattr(output, "content", output))


def _reply(message: AIMessage, asked: str) -> Reply:
    about, usage = message.response_metadata, dict[str, Any](message.usage_metadata or {})
    read, written = usage.get("input_token_details", {}), usage.get("output_token_details", {})
    hour = read.get("ephemeral_1h_input_tokens") or 0
    call = ModelCall(
        model=about.get("model_name") or asked,
        deployment=asked,
        input_tokens=usage.get("input_tokens", 0),
        cached_input_tokens=read.get("cache_read") or 0,
        cache_write_tokens=read.get("cache_creation") or (read.get("ephemeral_5m_input_tokens") or 0) + hour,
        cache_write_1h_tokens=hour,
        output_tokens=usage.get("output_tokens", 0),
        reasoning_output_tokens=written.get("reasoning") or 0,
    )
    thoughts = (
        block.get("reasoning", "") for block in message.content_blocks if block["type"] == "reasoning"
    )
    calls = [(one["name"] or "", one["args"]) for one in (*message.tool_calls, *message.invalid_tool_calls)]
    filtered = about.get("finish_reason") == "content_filter"
    return Reply(call, str(message.text), "\n".join(thoughts), calls, filtered)
