"""Tokens and money."""

from dataclasses import asdict, dataclass
from operator import not_
from typing import Any, Literal

from pydantic import BaseModel, Field

Role = Literal["agent", "simulator", "judge"]
Sight = Literal["silent", "seen", "unseen"]
"""Of an agent's model calls: nothing is known; all went through the built-in client; or some did not."""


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

    @classmethod
    def of(cls, calls: "list[ModelCall]") -> "TokenUsage":
        usage = cls()
        for call in calls:
            usage.add_tokens(call)
        return usage

    def add_tokens(self, call: "ModelCall") -> None:
        self.input_tokens += call.input_tokens
        self.cached_input_tokens += call.cached_input_tokens
        self.output_tokens += call.output_tokens
        self.reasoning_output_tokens += call.reasoning_output_tokens
        self.total_tokens += call.input_tokens + call.output_tokens

    def add_cost(self, amount: float, field: str) -> None:
        setattr(self, field, getattr(self, field) + amount)
        self.total_cost_usd += amount

    def to_dict(self) -> dict[str, float]:
        return asdict(self)

    def result_keys(self) -> dict[str, Any]:
        """The keys of a trajectory file that repeat these figures."""
        usage = self.to_dict()
        counts = {name: count for name, count in usage.items() if name.endswith("_tokens")}
        return {"token_usage": usage, **counts, "cost_usd": self.total_cost_usd or None}


COST_FIELDS = (
    "agent_turn_cost_usd",
    "memory_ingestion_cost_usd",
    "memory_retrieval_cost_usd",
    "other_llm_cost_usd",
)


def cost_field(category: str) -> str:
    field = f"{category}_cost_usd"
    return field if field in COST_FIELDS else "other_llm_cost_usd"


class ModelCall(BaseModel):
    """One answered request. Input includes what the cache read and wrote, and output the reasoning."""

    model: str = ""
    """The model that the response named, else the one that was asked for."""
    deployment: str = ""
    """The name that was asked for."""
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_tokens: int = Field(default=0, exclude_if=not_)
    cache_write_1h_tokens: int = Field(default=0, exclude_if=not_)
    """Those of them that are kept for an hour, at a higher price. Files leave both out when they are 0."""
    output_tokens: int = 0
    reasoning_output_tokens: int = 0
    counted: bool = True
    """False when the response carried no usage, so that its cost is unknown."""
    category: str = "agent_turn"
    cost_usd: float | None = Field(default=None, exclude_if=lambda cost: cost is None)
    """What the agent itself says that the call cost."""
    replayed: bool = Field(default=False, exclude_if=not_)
    """It was answered from a recording, so this run did not pay for it."""


class Spend(BaseModel):
    """What one role used in one episode."""

    calls: list[ModelCall] = []
    reported: dict[str, float] = {}
    """Dollars that the agent reported itself, by `token_usage` key."""
    cost_usd: float | None = None
    """Null when nobody reported it and the model has no known price."""
    known_cost_usd: float = 0.0
    """As much of it as is known, which a budget still has to count."""
    replayed_cost_usd: float | None = Field(default=0.0, exclude_if=lambda usd: usd == 0)
    """What the replayed calls first cost, which is in neither figure above. Null when that is unknown."""
    sight: Sight | None = Field(default=None, exclude_if=not_)
    """For the agent, in a run with a recording."""
    incomplete: bool = False
    """It was stopped with a request in flight, or its process died, so more may have been paid for."""

    @property
    def models(self) -> set[str]:
        return {call.model for call in self.calls if call.model}
