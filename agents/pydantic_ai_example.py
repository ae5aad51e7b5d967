"""An agent of Pydantic AI, as it is. It gains the domain's prompt and tools.

pip install 'pydantic-ai-slim[openai]'; export OPENAI_API_KEY=...
pytest --statebench-domain=travel --statebench-agent=agents.pydantic_ai_example:agent
"""

from pydantic_ai import Agent

agent = Agent("openai:gpt-5.1", instructions="Be brief and exact.")


@agent.tool_plain
def percent_of(amount: float, percent: float) -> float:
    """Work out a percentage of an amount."""
    return round(amount * percent / 100, 2)
