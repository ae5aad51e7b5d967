"""A LangGraph agent. A graph's tools are fixed when it is built, so it is built for each episode.

pip install langchain langchain-openai; export OPENAI_API_KEY=...
pytest --statebench-domain=travel --statebench-agent=agents.langgraph_example:agent
"""

from langchain.agents import create_agent
from langchain.tools import BaseTool, tool
from langchain_openai import ChatOpenAI

import pytest_statebench as sb

model = ChatOpenAI(model="gpt-5.1")


@tool
def percent_of(amount: float, percent: float) -> float:
    """Work out a percentage of an amount."""
    return round(amount * percent / 100, 2)


def build(tools: list[BaseTool], system_prompt: str) -> object:
    return create_agent(model, [percent_of, *tools], system_prompt=f"Be brief and exact.\n\n{system_prompt}")


agent = sb.langgraph_agent(build)
