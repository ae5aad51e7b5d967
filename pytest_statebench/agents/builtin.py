"""`StateBenchAgent`: a model, its tools, and nothing else."""

import json
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from pytest_statebench.agents import dialect
from pytest_statebench.agents.base import AgentRuntimeContext, BaseAgent
from pytest_statebench.agents.loop import resolved
from pytest_statebench.clients.llm import LLMClient
from pytest_statebench.clients.meter import current_meter
from pytest_statebench.clients.pool import PooledLLMClient
from pytest_statebench.errors import AgentError
from pytest_statebench.records.events import ToolCalled
from pytest_statebench.records.transcript import Json, call_record, plain
from pytest_statebench.settings import EFFORTS

MAX_REQUESTS_PER_TURN = 50


class UnusableArguments(AgentError, ValueError):
    """The model's arguments for a tool cannot be used."""


class StateBenchAgent(BaseAgent):
    """A subclass that defines `retrieve_learnings(query, top_k=3) -> list[str]` offers it as a tool."""

    _efforts = EFFORTS

    def __init__(
        self,
        client: LLMClient | PooledLLMClient,
        system_prompt: str,
        tools: list[Json],
        tool_handlers: dict[str, Callable[[Json], Any]],
        runtime_context: AgentRuntimeContext | None = None,
        retrieve_learnings_top_k: int = 3,
        agent_reasoning_effort: str | None = None,
    ) -> None:
        super().__init__(runtime_context)
        if not isinstance(client, LLMClient | PooledLLMClient):
            raise TypeError(f"StateBenchAgent needs the built-in client, not {type(client).__name__}")
        if not _is_count(retrieve_learnings_top_k):
            raise ValueError("retrieve_learnings_top_k must be an integer of at least 1")
        if agent_reasoning_effort not in (None, *EFFORTS):
            raise ValueError(f"agent_reasoning_effort must be one of {', '.join(EFFORTS)}")
        self.client = client
        self.system_prompt = system_prompt
        self.tools = tools
        self.tool_handlers = tool_handlers
        self.retrieve_learnings_top_k = retrieve_learnings_top_k
        self.agent_reasoning_effort = agent_reasoning_effort
        self.retrieval_enabled = self._has_retrieve_learnings()
        if self.retrieval_enabled:
            self._offer_retrieval()

    def act(self, conversation: list[Any]) -> tuple[str, list[Json], list[Any]]:
        calls: list[Json] = []
        items: list[Any] = []
        request, previous = resolved(self.prepare_conversation(conversation)), None
        with self.client.pinned() as client:
            for _ in range(MAX_REQUESTS_PER_TURN):
                response = client.complete_with_tools(
                    instructions=self.system_prompt,
                    input=request,
                    tools=self.tools,
                    previous_response_id=previous,
                    reasoning_effort=self.agent_reasoning_effort,
                )
                usage, output = response.usage, response.output
                self.add_response_usage(usage, category="agent_turn")
                self.total_output_tokens += getattr(usage, "output_tokens", 0) or 0
                request = [self._answer(item, calls) for item in output if item.type == "function_call"]
                items += [*output, *request]
                if not request:
                    return response.output_text or "", calls, items
                previous = response.id
        raise AgentError(
            f"the model was still calling tools after {MAX_REQUESTS_PER_TURN} requests in one turn"
        )

    def _answer(self, item: Any, calls: list[Json]) -> Json:
        """Run one `function_call` item, add it to `calls`, and make the item that answers it."""
        try:
            arguments = _parse_arguments(item)
            if item.name in self.tool_handlers:
                result = self.tool_handlers[item.name](arguments)
                calls.append(call_record(item.name, arguments, result))
            else:
                result = {"error": f"Unknown tool: {item.name}"}
                _note_unrun(item.name, arguments, f"the model called {item.name!r}, which is not a tool")
        except UnusableArguments as error:
            if dialect.current.bad_arguments_fail:
                raise
            result = {"error": str(error)}
            _note_unrun(item.name, item.arguments, f"the model sent unusable arguments to {item.name}")
        output = json.dumps(result, ensure_ascii=False)
        return {"type": "function_call_output", "call_id": item.call_id, "output": output}

    def _has_retrieve_learnings(self) -> bool:
        return callable(getattr(self, "retrieve_learnings", None))

    def _offer_retrieval(self) -> None:
        wording = dialect.current
        name = wording.retrieval_tool_name
        if name in self.tool_handlers or any(tool.get("name") == name for tool in self.tools):
            raise ValueError(f"the domain already has a tool named {name}")
        self.system_prompt = f"{self.system_prompt.rstrip()}\n\n{wording.retrieval_instruction}"
        self.tools = [*self.tools, deepcopy(wording.retrieval_tool_schema)]
        self.tool_handlers = {**self.tool_handlers, name: self._handle_retrieve_learnings}

    def _handle_retrieve_learnings(self, arguments: Json) -> Json:
        query, asked = arguments.get("query"), arguments.get("top_k")
        if not isinstance(query, str) or not query.strip():
            raise UnusableArguments("query must be a text that is not blank")
        if asked is not None and not _is_count(asked):
            raise UnusableArguments("top_k must be an integer of at least 1")
        top_k = self.retrieve_learnings_top_k
        learnings = resolved(self.retrieve_learnings(query, top_k=top_k))  # type: ignore[attr-defined]
        if not isinstance(learnings, list) or not all(isinstance(item, str) for item in learnings):
            raise TypeError(f"retrieve_learnings must return list[str], but returned {learnings!r:.80}")
        return {"learnings": learnings[:top_k]}


def _note_unrun(name: str, arguments: object, note: str) -> None:
    current_meter().notes.add(note)
    current_meter().on_event(ToolCalled(name=name, arguments=plain(arguments), ran=False))


def _parse_arguments(item: Any) -> Json:
    try:
        arguments = json.loads(item.arguments)
    except (TypeError, ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise UnusableArguments(f"the arguments for {item.name} are not a JSON object")
    return arguments


def _is_count(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and value >= 1
