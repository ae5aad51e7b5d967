"""An agent of the OpenAI Agents SDK, as it is. It gains the domain's prompt and tools.

pip install openai-agents; export OPENAI_API_KEY=...
pytest --statebench-domain=travel --statebench-agent=agents.openai_agents_example:agent
"""

from agents import Agent, function_tool


@function_tool
def percent_of(amount: float, percent: float) -> float:
    """Work out a percentage of an amount."""
    return round(amount * percent / 100, 2)


agent = Agent(name="Clerk", model="gpt-5.1", instructions="Be brief and exact.", tools=[percent_of])
