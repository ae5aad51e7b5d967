from state_bench.agents.base import AgentRuntimeContext, BaseAgent
from state_bench.client import LLMClient, PooledLLMClient

RETRIEVE_LEARNINGS_TOOL_NAME = "retrieve_learnings"
RETRIEVE_LEARNINGS_TOOL_SCHEMA = {
    "type": "function",
    "name": RETRIEVE_LEARNINGS_TOOL_NAME,
    "description": "THEIR RETRIEVAL TOOL",
    "parameters": {"type": "object"},
}
RETRIEVAL_SYSTEM_INSTRUCTION = "THEIR RETRIEVAL INSTRUCTION"


class StateBenchAgent(BaseAgent):
    def __init__(self, client: LLMClient | PooledLLMClient, runtime_context: AgentRuntimeContext):
        raise AssertionError("the checkout's own agent must never be built")
