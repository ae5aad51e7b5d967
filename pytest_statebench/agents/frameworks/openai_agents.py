"""An `Agent` of the OpenAI Agents SDK."""

import os
from contextlib import ExitStack
from dataclasses import replace
from inspect import isawaitable
from typing import Any

from agents.models import get_default_model

import agents as sdk
from pytest_statebench.agents.builtin import MAX_REQUESTS_PER_TURN
from pytest_statebench.agents.frameworks.base import Description, FrameworkAgent, Reply
from pytest_statebench.clients.usage import reported_call
from pytest_statebench.errors import AgentError
from pytest_statebench.records.transcript import Json, user_item
from pytest_statebench.records.usage import ModelCall


class OpenAIAgent(FrameworkAgent):
    _history: list[Any]
    _current: Any = None
    """The agent that a handoff left in charge."""

    @staticmethod
    def describe(agent: Any) -> Description:
        tools = [tool.name for tool in agent.tools]
        return Description(agent.name, _model_name(agent.model), values=[agent.instructions, tools])

    async def run(self) -> object:
        if not self._current:
            self._current, self._history = self._equipped(self.inner), []
        arguments: Json = {"max_turns": MAX_REQUESTS_PER_TURN} | self.arguments
        with _Watch(self, arguments.pop("run_config", None) or sdk.RunConfig()) as watch:
            items: list[Any] = [*self._history, user_item(self.seat.message)]
            result = await sdk.Runner.run(
                self._current, items, hooks=watch, run_config=watch.config, **arguments
            )
        if result.interruptions:
            raise AgentError("the agent stopped for a person to approve a tool, and the customer cannot")
        self._current, self._history = result.last_agent, result.to_input_list()
        return result.final_output

    def _equipped(self, agent: Any) -> Any:
        """A copy with the domain's prompt and tools, as each agent that it hands off to will have."""
        prompt, tools = self.seat.system_prompt, list(map(self._tool, self.seat.tools))
        if taken := {tool.name for tool in agent.tools} & {tool.name for tool in tools}:
            raise AgentError(f"the agent's tool {min(taken)} takes the name of a domain tool; remove it")

        async def instructions(context: Any, _: object) -> str:
            return "\n\n".join(filter(None, [await agent.get_system_prompt(context), prompt]))

        handoffs = list(map(self._handoff, agent.handoffs))
        return agent.clone(instructions=instructions, tools=[*agent.tools, *tools], handoffs=handoffs)

    def _handoff(self, target: Any) -> Any:
        handoff = target if isinstance(target, sdk.Handoff) else sdk.handoff(target)

        async def invoke(context: Any, arguments: str) -> Any:
            agent = await handoff.on_invoke_handoff(context, arguments)
            self.used_tool(handoff.tool_name, arguments, {"assistant": agent.name})
            return self._equipped(agent)

        return replace(handoff, on_invoke_handoff=invoke)

    def _tool(self, schema: Json) -> Any:
        async def invoke(_: object, arguments: str) -> str:
            return self.call_tool(schema["name"], arguments)

        return sdk.FunctionTool(
            schema["name"], schema["description"], schema["parameters"], invoke, strict_json_schema=False
        )


class _Watch(sdk.RunHooks[Any], ExitStack):
    """One run's model requests. Those of an agent that serves as a tool show only in the run's usage."""

    def __init__(self, agent: OpenAIAgent, config: Any) -> None:
        super().__init__()
        self._agent, self._own_filter = agent, config.call_model_input_filter
        self._model, self._entries, self._counted = "", list[Any](), 0
        self._request = ExitStack()
        self.callback(self._count_nested)
        self.push(self._request)
        # The SDK sends traces to OpenAI unless it is told not to.
        wanted = os.environ.get("OPENAI_AGENTS_DISABLE_TRACING", "").lower() in ("0", "false")
        self.config = replace(
            config,
            tracing_disabled=config.tracing_disabled or not wanted,
            tool_execution=sdk.ToolExecutionConfig(max_function_tool_concurrency=1),
            tool_not_found_behavior="return_error_to_model",
            call_model_input_filter=self._before_any_request,
        )

    async def _before_any_request(self, data: Any) -> Any:
        self._count_nested()
        self._model = _model_name(self.config.model or data.agent.model)
        found = self._own_filter(data) if self._own_filter else data.model_data
        return await found if isawaitable(found) else found

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: Any, input_items: Any) -> None:
        self._entries = context.usage.request_usage_entries
        self._request.enter_context(self._agent.asking())

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        self._request.close()
        self._counted = len(self._entries)
        items = response.output
        thoughts = (
            part
            for item in items
            if item.type == "reasoning"
            for part in (*item.summary, *(item.content or ()))
        )
        reply = Reply(
            self._call(response.usage),
            text="".join(filter(None, map(sdk.ItemHelpers.extract_last_text, items))),
            reasoning="\n".join(part.text for part in thoughts),
            tool_calls=[(item.name, item.arguments) for item in items if item.type == "function_call"],
        )
        self._agent.answered(reply)

    async def on_tool_end(self, context: Any, agent: Any, tool: Any, result: object) -> None:
        self._count_nested()
        self._agent.used_tool(tool.name, getattr(context, "tool_arguments", {}), result)

    def _count_nested(self) -> None:
        for entry in self._entries[self._counted :]:
            self._agent.add_call(self._call(entry))
        self._counted = len(self._entries)

    def _call(self, usage: object) -> ModelCall:
        routed = self._model.startswith(("openai/", "litellm/", "any-llm/"))
        names = {
            "deployment": self._model,
            "model": self._model.rpartition("/")[2] if routed else self._model,
        }
        return reported_call(usage, "agent_turn").model_copy(update=names)


def _model_name(model: object) -> str:
    return str(model or get_default_model() if isinstance(model, str | None) else getattr(model, "model", ""))
