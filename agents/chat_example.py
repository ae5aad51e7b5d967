"""A custom client and a custom agent with a memory tool. It runs as it is:

    export CHAT_BASE_URL=http://localhost:8000/v1 CHAT_MODEL=my-model CHAT_API_KEY=...
    statebench learn --domain travel --agent-class ChatAgent
    statebench run --domain travel --agent-class ChatAgent --agent-client-class ChatClient

To make it yours, copy the agent to a file under agents/ and the client to one under clients/.
"""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from openai import OpenAI

from pytest_statebench import AgentToolCallRequest, AgentTurnResponse, BaseAgent, BaseLLMClient

Json = dict[str, Any]


class ChatClient(BaseLLMClient):
    """Built once and shared by all episodes. Put any provider's SDK here."""

    def __init__(self, sdk: OpenAI, model: str) -> None:
        self._sdk, self._model = sdk, model

    @classmethod
    def from_env(cls) -> Self:
        sdk = OpenAI(base_url=os.environ["CHAT_BASE_URL"], api_key=os.environ["CHAT_API_KEY"])
        return cls(sdk, os.environ["CHAT_MODEL"])

    @property
    def model_name(self) -> str:
        return self._model

    def complete(self, messages: list[Any], tools: list[Any]) -> Any:
        return self._sdk.chat.completions.create(model=self._model, messages=messages, tools=tools)


class ChatAgent(BaseAgent):
    """Built for each episode. It asks for tool calls, and the harness runs them."""

    def __init__(
        self, client: ChatClient, *_: Any, learnings_path: Path, retrieve_learnings_top_k: int, **kwargs: Any
    ) -> None:
        super().__init__(kwargs["runtime_context"])
        self.client, self.top_k = client, retrieve_learnings_top_k
        self.learnings: list[str] = json.loads(learnings_path.read_bytes())

    def generate_next_turn(
        self, *, system_prompt: str, conversation: list[Json], tools: list[Json]
    ) -> AgentTurnResponse:
        functions = [{key: tool[key] for key in ("name", "description", "parameters")} for tool in tools]
        reply = self.client.complete(
            [{"role": "system", "content": system_prompt}, *_messages(conversation)],
            [{"type": "function", "function": function} for function in functions],
        )
        if usage := reply.usage:
            self.add_token_usage(input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens)
        message = reply.choices[0].message
        if not message.tool_calls:
            return AgentTurnResponse(text=message.content or "")
        wanted = (call.function for call in message.tool_calls)
        return AgentTurnResponse(
            tool_calls=[AgentToolCallRequest(call.name, json.loads(call.arguments)) for call in wanted]
        )

    def memory_tool_schemas(self) -> list[Json]:
        query = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
        about = "Find how similar requests were handled before. Use it before you act."
        return [{"type": "function", "name": "retrieve_learnings", "description": about, "parameters": query}]

    def memory_tool_handlers(self) -> dict[str, Callable[[Json], Any]]:
        return {"retrieve_learnings": self._retrieve}

    def _retrieve(self, arguments: Json) -> list[str] | Json:
        """The handler checks its own arguments, and keeps to the run's top-k whatever the model asks."""
        query = arguments.get("query")
        if not isinstance(query, str) or not query.strip():
            return {"error": "query must be a text that is not blank"}
        wanted = set(query.lower().split())
        return sorted(self.learnings, key=lambda text: -len(wanted & set(text.lower().split())))[: self.top_k]

    @staticmethod
    def build_learnings(train_trajectories_dir: Path, output_path: Path) -> None:
        learnings = []
        for file in sorted(train_trajectories_dir.glob("*.json")):
            conversation = json.loads(file.read_bytes())["conversation"]
            request = next(item["content"] for item in conversation if item["role"] == "user")
            tools = [call["name"] for item in conversation for call in item.get("tool_calls") or ()]
            learnings.append(f"{request} Tools used: {', '.join(tools)}")
        output_path.write_text(json.dumps(learnings), encoding="utf-8")


def _messages(conversation: list[Json]) -> Iterator[Json]:
    """An assistant item holds its calls with their results, so the `tool` items add nothing."""
    for position, item in enumerate(conversation):
        for number, call in enumerate(item.get("tool_calls") or ()):
            key = f"call_{position}_{number}"
            function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
            yield {"role": "assistant", "tool_calls": [{"id": key, "type": "function", "function": function}]}
            yield {"role": "tool", "tool_call_id": key, "content": json.dumps(call["result"])}
        if item["role"] != "tool" and item["content"]:
            yield {"role": item["role"], "content": item["content"]}
