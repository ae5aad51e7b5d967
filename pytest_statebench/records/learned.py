"""What results record of an agent's learning: before the run, or during it."""

from pydantic import BaseModel, ConfigDict, Field


class LearningCost(BaseModel):
    """Of the requests that `build_learnings` made through the built-in client, over every attempt."""

    model_config = ConfigDict(frozen=True)

    usd: float = 0.0
    """As much as is known."""
    calls: int = 0
    unknown: int = 0
    """Requests that had no price, or were in flight when the process died."""

    def __add__(self, other: "LearningCost") -> "LearningCost":
        return LearningCost(**{name: value + getattr(other, name) for name, value in self})


class Learned(BaseModel):
    """What `statebench learn` noted about a run's artifact."""

    model_config = ConfigDict(frozen=True)

    trajectories: int
    cost: LearningCost


class OnlineStep(BaseModel):
    """An episode's place in a run in which the agent learns as it goes."""

    position: int = Field(ge=1, le=1_000_000)
    """From 1, in the order of play."""
    memory_digest: str
    """Of the memory as this record leaves it: after the conversation, and then after the verdict."""
    told: bool | None = None
    """The verdict that closed the step. Null until there is one."""
