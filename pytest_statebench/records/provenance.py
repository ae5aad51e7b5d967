"""What produced a result."""

from operator import not_
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from pytest_statebench.errors import some
from pytest_statebench.records.learned import Learned


class RequestSettings(BaseModel):
    """A role's `_TEMPERATURE`, `_MAX_TOKENS` and `_EXTRA_BODY`. Null is unset, and "none" is left out."""

    model_config = ConfigDict(frozen=True)

    temperature: float | Literal["none"] | None = None
    max_tokens: int | Literal["none"] | None = None
    extra_body_keys: tuple[str, ...] = ()
    extra_body_digest: str | None = None

    def __str__(self) -> str:
        digest = self.extra_body_digest
        parts = {
            "temperature": self.temperature,
            "max tokens": self.max_tokens,
            "extra body": digest and f"{'+'.join(self.extra_body_keys)} {digest[:12]}",
        }
        return ", ".join(f"{name} {value}" for name, value in parts.items() if value is not None)


class Setup(BaseModel):
    """Everything that decides a score. Results may be pooled only when their setups are equal."""

    model_config = ConfigDict(frozen=True)

    domain: str
    protocol: str
    lock_digest: str
    world_digest: str | None = None
    """Of the code of a user's world or environment. Null for the built-in ones, and when not recorded."""
    agent: str
    agent_digest: str | None = None
    """Of the files that define the user's agent and client classes."""
    sources: dict[str, str] | None = None
    """A digest of each of the project's files that the agent and conftest.py import. Null when not recorded."""
    agent_version: str | None = Field(default=None, exclude_if=not_)
    """What the user calls this state of an agent whose source we cannot see."""
    agent_client: str | None = None
    agent_model: str | None = None
    """The model that the agent's client is configured with."""
    agent_model_name: str | None = None
    """The user's label for it."""
    agent_reasoning_level: str | None = None
    top_k: int = 3
    learnings_digest: str | None = None
    online: bool = Field(default=False, exclude_if=not_)
    retry_attempts: int = 1
    simulator_model: str | None = None
    judge_model: str | None = None
    judge_version: int | None = None
    """Of the rule judge. Null for any other judge, and for version 1."""
    judge_reasoning_effort: str | None = None
    agent_settings: RequestSettings | None = None
    simulator_settings: RequestSettings | None = None
    judge_settings: RequestSettings | None = None
    overridden_fixtures: tuple[str, ...] = ()
    checks: dict[str, str] = Field(default={}, exclude_if=not_)
    """A digest of the code of each of the user's checks, by its name."""

    @property
    def locked(self) -> bool:
        """Only the agent's fixture may be replaced without changing what the benchmark measures."""
        return set(self.overridden_fixtures) <= {"statebench_agent"}

    @property
    def judges(self) -> tuple[str | None, str | None, RequestSettings | None, int | None]:
        return self.judge_model, self.judge_reasoning_effort, self.judge_settings, self.judge_version

    @property
    def rule_judge(self) -> int | None:
        """The version of the rule judge, if that is the judge."""
        if self.protocol != "offline" or "statebench_judge" in self.overridden_fixtures:
            return None
        return self.judge_version or 1

    def differences(self, other: "Setup") -> list[str]:
        """What either side did not record is no difference."""
        found = []
        for name, ours in self:
            theirs = getattr(other, name)
            if ours == theirs or (name in ("world_digest", "sources") and None in (ours, theirs)):
                continue
            if name == "sources":
                files = [file for file in ours | theirs if ours.get(file) != theirs.get(file)]
                found.append(f"agent source: {some(files)}")
            else:
                found.append(f"{name.replace('_', ' ')}: {_brief(name, ours)} against {_brief(name, theirs)}")
        return found

    def __hash__(self) -> int:
        return hash((self.domain, self.lock_digest, self.agent))


def _brief(name: str, value: object) -> str:
    if isinstance(value, dict):
        value = tuple(f"{key} {item}" for key, item in value.items())
    if isinstance(value, tuple):
        value = ", ".join(value)
    return str(value or "none")[: 12 if name.endswith("digest") else None]


class Commit(BaseModel):
    """Of the git repository in which a run was started."""

    model_config = ConfigDict(frozen=True)

    id: str
    dirty: bool
    """A file was changed, or was new and not ignored. What runs themselves write does not count."""

    def __str__(self) -> str:
        return self.id[:12] + " (dirty)" * self.dirty


class Provenance(BaseModel):
    model_config = ConfigDict(frozen=True)

    setup: Setup
    version: str
    """Of pytest-statebench."""
    benchmark_version: str
    data: str | None = None
    """The data folder as the user named it. Null for the domain's own."""
    own_data: str | None = None
    """Where the domain's own folder was, unless it is the bundled one. It is shown, and never opened."""
    lock_parts: dict[str, str] = {}
    """Digests of all that the lock covers beside tasks, databases and splits. Empty when not recorded."""
    not_pristine: tuple[str, ...] = ()
    """For STATE-Bench's data: the groups of files that differ from the release."""
    split: str = "test"
    subset: bool = False
    """True when only some tasks of the split were asked for."""
    last_run: int = 1
    """The highest run number that was planned."""
    suite_tasks: tuple[str, ...] = ()
    """In the pull lane: the id of every task of the suite."""
    late_sources: dict[str, str] = {}
    """Like `setup.sources`, for the files that turned out to be loaded in some other way."""
    learnings_changed: bool = False
    """By the end of the episode, the learnings artifact no longer had the digest in `setup`."""
    learned: Learned | None = Field(default=None, exclude_if=not_)
    ingests_trajectories: bool = Field(default=False, exclude_if=not_)
    """Outside `online`, the agent overrides `ingest_trajectory`."""
    remote_agent: bool = Field(default=False, exclude_if=not_)
    """The agent was a service, which only `setup.agent_version` identifies."""
    commit: Commit | None = Field(default=None, exclude_if=not_)
    """It is shown, and never compared."""
    stops_at_rate: float | None = Field(default=None, exclude_if=lambda rate: rate is None)
    """Under `stop-when-decided`: the gate's pass rate."""

    def judged_by(
        self, model: str | None, effort: str | None, settings: RequestSettings | None, version: int | None
    ) -> "Provenance":
        judges = {"judge_model": model, "judge_reasoning_effort": effort, "judge_settings": settings}
        setup = self.setup.model_copy(update=judges)
        return self.model_copy(update={"setup": setup}).with_judge_version(version)

    def with_judge_version(self, version: int | None) -> "Provenance":
        return self.model_copy(update={"setup": self.setup.model_copy(update={"judge_version": version})})

    def checked_by(self, checks: dict[str, str]) -> "Provenance":
        return self.model_copy(update={"setup": self.setup.model_copy(update={"checks": checks})})

    def conflicts(self, other: "Provenance") -> list[str]:
        """Why results made under the two may not be pooled."""
        edited = [
            file for file, value in self.late_sources.items() if other.late_sources.get(file, value) != value
        ]
        return self.setup.differences(other.setup) or [f"agent source: {some(edited)}"] * bool(edited)

    def differences_from(self, other: "Provenance | None") -> list[str]:
        """Why results made under `other` may not share a folder with these."""
        if other is None:
            return ["written by STATE-Bench"]
        splits = [f"split: {other.split} against {self.split}"] if other.split != self.split else []
        return [*other.conflicts(self), *splits]

    def __hash__(self) -> int:
        return hash(self.setup)
