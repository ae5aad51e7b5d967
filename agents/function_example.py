"""An agent that is a function: a model loop of its own, with nothing of ours but the turn.

export OPENAI_API_KEY=...
pytest --statebench-domain=travel --statebench-agent=agents.function_example:agent
"""

import json

from openai import AsyncOpenAI

import pytest_statebench as sb

client = AsyncOpenAI()


async def agent(turn: sb.Turn) -> str:
    history = turn.state.setdefault("history", [])
    history.append({"role": "user", "content": turn.message})
    while True:
        response = await client.responses.create(
            model="gpt-5.1",
            instructions=turn.system_prompt,
            input=history,
            tools=turn.tools,  # type: ignore[arg-type]
        )
        if usage := response.usage:
            turn.add_usage(
                model=response.model,
                input_tokens=usage.input_tokens,
                cached_input_tokens=usage.input_tokens_details.cached_tokens,
                output_tokens=usage.output_tokens,
            )
        history += response.output
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        for call in calls:
            result = turn.call(call.name, json.loads(call.arguments))
            history.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": json.dumps(result)}
            )
