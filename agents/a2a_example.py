"""An A2A agent for any OpenAI-compatible model. It needs `pip install 'a2a-sdk[http-server]' uvicorn`:

    CHAT_BASE_URL=http://localhost:8000/v1 CHAT_MODEL=my-model CHAT_API_KEY=... python a2a_example.py
    statebench run --domain travel --agent a2a+http://127.0.0.1:8080

The first message has the instructions, the tools and the form of an answer, so the agent only keeps a history.
"""

import os
import socket
from collections import defaultdict
from typing import Any

import openai
import uvicorn
from a2a.helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette


class Assistant(AgentExecutor):
    def __init__(self) -> None:
        self.client = openai.AsyncOpenAI(
            base_url=os.environ["CHAT_BASE_URL"], api_key=os.environ["CHAT_API_KEY"]
        )
        self.model = os.environ["CHAT_MODEL"]
        self.histories: dict[str | None, list[Any]] = defaultdict(list)

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        history = self.histories[context.context_id]
        history.append({"role": "user", "content": context.get_user_input()})
        text, metadata = await self.complete(history)
        history.append({"role": "assistant", "content": text})
        reply = new_text_message(text, context_id=context.context_id)
        reply.metadata.update(metadata)
        await event_queue.enqueue_event(reply)

    async def complete(self, history: list[Any]) -> tuple[str, dict[str, Any]]:
        try:
            answer = await self.client.chat.completions.create(model=self.model, messages=history)
        except openai.BadRequestError:
            raise
        except openai.APIError as error:  # Not the agent's fault, so it must not count as a fail.
            return "", {"outage": f"the model is down: {type(error).__name__}"}
        usage: dict[str, Any] = {"model": answer.model}
        if counts := answer.usage:
            usage |= {"input_tokens": counts.prompt_tokens, "output_tokens": counts.completion_tokens}
            usage["cached_input_tokens"] = getattr(counts.prompt_tokens_details, "cached_tokens", None)
        return answer.choices[0].message.content or "", {"usage": usage}

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """It starts no task that could be cancelled."""


def application(url: str, executor: AgentExecutor) -> Starlette:
    interface = AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")
    card = AgentCard(
        name="Assistant",
        description="Serves customers.",
        version="1",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=False),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="serve", name="Serve", description="Serves a customer.", tags=["support"])],
    )
    handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card)
    return Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", int(os.environ.get("PORT", "8080"))))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(f"a2a+{address}", flush=True)
    uvicorn.Server(uvicorn.Config(application(address, Assistant()), log_level="warning")).run([listener])
