"""Tokens and money."""

from dataclasses import asdict, dataclass

from pydantic import BaseModel


@dataclass
class TokenUsage:
    """What an agent reports about itself. The fields are STATE-Bench's `token_usage` keys."""

    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    reasoning_output_tokens: int = 0
    total_tokens: int = 0
    input_cost_usd: float = 0.0
    cached_input_cost_usd: float = 0.0
    output_cost_usd: float = 0.0
    agent_turn_cost_usd: float = 0.0
    memory_ingestion_cost_usd: float = 0.0
    memory_retrieval_cost_usd: float = 0.0
    other_llm_cost_usd: float = 0.0
    total_cost_usd: float = 0.0

    def add_cost(self, amount: float, category: str) -> None:
        field = cost_field(category)
        setattr(self, field, getattr(self, field) + amount)
        self.total_cost_usd += amount

    def to_dict(self) -> dict[str, float]:
        return asdict(self)


def cost_field(category: str) -> str:
    known = category in ("agent_turn", "memory_ingestion", "memory_retrieval")
    return f"{category}_cost_usd" if known else "other_llm_cost_usd"


class ModelCall(BaseModel):
    """One answered request. Input includes the cached tokens, and output the reasoning ones."""

    model: str = ""
    """The model that the response named, else the one that was asked for."""
    deployment: str = ""
    """The name that was asked for."""
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    reasoning_output_tokens: int = 0
    counted: bool = True
    """False when the response carried no usage, so that its cost is unknown."""
    category: str = "agent_turn"
