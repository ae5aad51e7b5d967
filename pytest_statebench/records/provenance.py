"""What produced a result."""

from pydantic import BaseModel, ConfigDict


class Setup(BaseModel):
    """Everything that decides a score. Results may be pooled only when their setups are equal."""

    model_config = ConfigDict(frozen=True)

    domain: str
    protocol: str
    lock_digest: str
    world_digest: str | None = None
    """Of the source of a user's world. Null for the built-in ones, and in results of release 0.1."""
    agent: str
    agent_digest: str | None = None
    """Of the files that define the user's agent and client classes."""
    agent_client: str | None = None
    agent_model: str | None = None
    """The model that the agent's client is configured with."""
    agent_model_name: str | None = None
    """The user's label for it."""
    agent_reasoning_level: str | None = None
    top_k: int = 3
    learnings_digest: str | None = None
    retry_attempts: int = 1
    simulator_model: str | None = None
    judge_model: str | None = None
    judge_reasoning_effort: str | None = None
    overridden_fixtures: tuple[str, ...] = ()

    @property
    def locked(self) -> bool:
        """Only the agent's fixture may be replaced without changing what the benchmark measures."""
        return set(self.overridden_fixtures) <= {"statebench_agent"}

    def differences(self, other: "Setup") -> list[str]:
        theirs = dict(other)
        return [
            f"{name.replace('_', ' ')}: {_brief(name, value)} against {_brief(name, theirs[name])}"
            for name, value in self
            if value != theirs[name]
        ]


def _brief(name: str, value: object) -> str:
    if isinstance(value, tuple):
        value = ", ".join(value)
    return str(value or "none")[: 12 if name.endswith("digest") else None]


class Provenance(BaseModel):
    model_config = ConfigDict(frozen=True)

    setup: Setup
    version: str
    """Of pytest-statebench."""
    benchmark_version: str
    data: str | None = None
    """The data folder as the user named it. Null for the domain's own."""
    not_pristine: tuple[str, ...] = ()
    """For STATE-Bench's data: the groups of files that differ from the release."""
    split: str = "test"
    subset: bool = False
    """True when only some tasks of the split were asked for."""
    last_run: int = 1
    """The highest run number that was planned."""
    suite_tasks: tuple[str, ...] = ()
    """In the pull lane: the id of every task of the suite."""

    def differences_from(self, other: "Provenance | None") -> list[str]:
        """Why results made under `other` may not share a folder with these."""
        if other is None:
            return ["written by STATE-Bench"]
        splits = [f"split: {other.split} against {self.split}"] if other.split != self.split else []
        return [*other.setup.differences(self.setup), *splits]
