"""An `Agent` of Pydantic AI."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_ai import FunctionToolset, ModelMessage, ModelResponse, Tool
from pydantic_ai.capabilities import AbstractCapability

from pytest_statebench.agents.frameworks.base import Description, FrameworkAgent, Reply
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import ModelCall


class PydanticAgent(FrameworkAgent):
    _history: Sequence[ModelMessage] = ()

    @staticmethod
    def describe(agent: Any) -> Description:
        model = agent.model
        name = (
            model.partition(":")[2] or model if isinstance(model, str) else getattr(model, "model_name", None)
        )
        return Description(agent.name or "Pydantic AI agent", name)

    async def run(self) -> object:
        ours = {
            "instructions": self.seat.system_prompt,
            "toolsets": FunctionToolset(list(map(self._tool, self.seat.tools))),
            "capabilities": _Watch(self),
        }
        added = {name: [*_listed(self.arguments.get(name)), value] for name, value in ours.items()}
        result = await self.inner.run(
            self.seat.message, message_history=self._history, infer_name=False, **(self.arguments | added)
        )
        self._history = result.all_messages()
        return result.output

    def _tool(self, schema: Json) -> Tool[Any]:
        async def invoke(**arguments: object) -> str:
            return self.call_tool(schema["name"], arguments)

        return Tool.from_schema(
            invoke, schema["name"], schema["description"], schema["parameters"], sequential=True, strict=False
        )


@dataclass
class _Watch(AbstractCapability[Any]):
    adapter: PydanticAgent

    async def wrap_model_request(self, ctx: Any, *, request_context: Any, handler: Any) -> ModelResponse:
        with self.adapter.asking():
            response: ModelResponse = await handler(request_context)
        usage = response.usage
        call = ModelCall(
            model=response.model_name or "",
            deployment=request_context.model.model_name,
            input_tokens=usage.input_tokens,
            cached_input_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            cache_write_1h_tokens=usage.cache_write_1h_tokens,
            output_tokens=usage.output_tokens,
            reasoning_output_tokens=usage.output_reasoning_tokens,
        )
        calls = [(part.tool_name, part.args) for part in response.tool_calls]
        filtered = response.finish_reason == "content_filter"
        self.adapter.answered(Reply(call, response.text or "", response.thinking or "", calls, filtered))
        return response

    async def after_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any, result: Any) -> Any:
        self.adapter.used_tool(call.tool_name, args, result)
        return result


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value] * (value is not None)
