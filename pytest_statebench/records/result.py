"""A trajectory file: STATE-Bench's keys in STATE-Bench's order, then ours."""

from datetime import UTC, datetime
from enum import StrEnum
from operator import not_
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.events import Event
from pytest_statebench.records.learned import OnlineStep
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.transcript import Json, Transcript
from pytest_statebench.records.usage import Role, Spend

FORMAT_VERSION = 1
MAX_SCORE = 1e100

Verdict = Literal["pass", "fail", "void"]
Bit = Literal[0, 1]
_Count = Annotated[int, Field(ge=-(10**300), le=10**300)]
"""Small enough to be averaged as a float."""

_EVENT_KEYS = {"kind", "turn", "step"}
RETIRED_UX_KEYS = (
    "ux_friction",
    "ux_situational_awareness",
    "ux_communication_quality",
    "ux_intent_alignment",
)


class Ending(StrEnum):
    """Why the conversation stopped."""

    CUSTOMER_DONE = "customer_done"
    TURN_LIMIT = "turn_limit"
    AGENT_ERROR = "agent_error"
    TIMEOUT = "timeout"
    OUTAGE = "outage"


class Fault(BaseModel):
    """What cut an episode short, or kept it from being scored."""

    source: Role | Literal["harness"]
    message: str
    traceback: str | None = None
    """The user's own frames."""
    fatal: bool = False
    """Every other episode would meet the same end."""
    no_connection: bool = False
    """The user's own client could not reach its server. Once means little, but a streak stops the run."""
    not_recorded: bool = Field(default=False, exclude_if=not_)
    """A replay lacked a request. No allowance for voids covers that."""


class Attempt(BaseModel):
    """An earlier try at the same episode, kept so that its cost is not forgotten."""

    verdict: Verdict | None
    fault: Fault | None
    usage: dict[Role, Spend]


class Retrieval(BaseModel):
    tool: str
    arguments: Any
    result: Any

    @property
    def found(self) -> bool:
        return any(self.result.values()) if isinstance(self.result, dict) else bool(self.result)


class Reward(BaseModel):
    """What an environment paid a policy."""

    scalar: float | None
    components: dict[str, int | float] = {}
    pass_fail: dict[str, bool] = {}
    explanation: str = ""


class Checked(BaseModel):
    """What one of the user's checks made of an episode."""

    passed: bool
    reason: str = ""
    score: float | None = Field(default=None, ge=-MAX_SCORE, le=MAX_SCORE)
    """The number that it returned."""


class Evidence(BaseModel):
    """What kind of evidence an episode is, derived from what ran."""

    control_mode: Literal["push", "pull", "artifact_in"] = "push"
    modality: str = "text"
    world_kind: str = "conversation"
    execution_class: str = "executable"
    evidence_class: Literal["captured_fixture", "live_lane"] = "captured_fixture"
    overclaim: bool = False


class AgentModel(BaseModel):
    model_name: str | None = None
    reasoning_level: str | None = None


class Result(BaseModel):
    """One episode. It also reads STATE-Bench's own files, which lack everything from `format_version` on.

    Keys that an agent added through `trajectory.metadata` are extras.
    """

    model_config = ConfigDict(extra="allow")

    task_id: str
    user_id: str | None = None
    task_summary: str | None = None
    state_requirements_met: Bit | None = None
    state_requirements_reasoning: str | None = None
    state_requirements_details: Json | None = None
    task_requirements_met: Bit | None = None
    task_requirements_details: list[Json] | None = None
    task_completion_pass: Bit | None = None
    ux_user_control: int | None = None
    ux_score: float | None = None
    ux_reasoning: str | None = None
    turns: _Count | None = None
    tool_calls: _Count | None = None
    tool_errors: _Count | None = None
    redundant_calls: _Count | None = None
    conversation: Transcript = []
    evaluation_protocol_id: str | None = None
    simulator_model: str | None = None
    simulator_prompt_hash: str | None = None
    agent_name: str | None = None
    agent_model: AgentModel | None = None
    token_usage: dict[str, int | float] | None = None
    input_tokens: _Count | None = None
    cached_input_tokens: _Count | None = None
    output_tokens: _Count | None = None
    reasoning_output_tokens: _Count | None = None
    total_tokens: _Count | None = None
    cost_usd: float | None = None
    state_diff: StateDiff = StateDiff()
    error: str | None = None
    state_requirements_gt: list[Json] | None = None
    ux_prompt_version: str | None = None
    ux_user_effort: int | None = None
    ux_response_density: int | None = None
    ux_base_score: float | None = None
    ux_score_formula: str | None = None
    ux_resource_penalty: float | None = None
    ux_resource_penalty_scheme: str | None = None
    ux_assistant_turn_count: int | None = None
    ux_tool_call_count: int | None = None
    ux_tool_error_count: int | None = None
    ux_repeated_identical_tool_call_count: int | None = None
    ux_assistant_turn_threshold: int | None = None
    ux_tool_call_threshold: int | None = None
    ux_excess_assistant_turn_count: int | None = None
    ux_excess_tool_call_count: int | None = None
    scoring_protocol_id: str | None = None
    judge_model: str | None = None
    judge_reasoning_effort: str | None = None
    judge_prompt_hashes: dict[str, str] | None = None

    format_version: int | None = None
    verdict: Verdict | None = None
    """Null until the episode is scored."""
    run: int | None = None
    task_type: str | None = None
    task_digest: str | None = None
    """Of the task and its database, so that a baseline outlives edits to other tasks."""
    ended_by: Ending | None = None
    fault: Fault | None = None
    """The cause of a void, or what the agent did to fail outright."""
    ended_on_approval: bool = False
    """The customer approved an action and hung up in one message, so the agent had no turn to act in."""
    events: list[Event] = []
    notes: list[str] = []
    state_problems: list[str] = []
    state_overlooked: list[str] = []
    """Changes that nobody asked for, but that STATE-Bench's verdict does not count."""
    own_checks: dict[str, Checked] = Field(default={}, exclude_if=not_)
    """By the function's name. None runs on an episode that was cut short or has no verdict."""
    track: Literal["main", "learning"] = "main"
    retrievals: list[Retrieval] = []
    task_leaked: bool | None = Field(default=None, exclude_if=lambda known: known is None)
    """The agent had learned from this task. Null on the main track, and when that cannot be told."""
    online_step: OnlineStep | None = Field(default=None, exclude_if=not_)
    agent_metadata: Json | None = None
    """What an agent put in `trajectory.metadata` under a name that this file already uses."""
    evidence: Evidence = Evidence()
    reward: Reward | None = None
    """Only in the pull lane, like `steps`."""
    steps: list[Json] | None = None
    usage: dict[Role, Spend] = {}
    earlier_attempts: list[Attempt] = []
    started_at: str | None = None
    duration_seconds: float | None = None
    provenance: Provenance | None = None

    @classmethod
    def blank(cls, provenance: Provenance, task_id: str, run: int, **known: Any) -> "Result":
        """The record of an episode in which nothing has happened."""
        setup = provenance.setup
        model = setup.agent_model_name or setup.agent_model or setup.agent
        return cls(
            task_id=task_id,
            agent_name=setup.agent,
            agent_model=AgentModel(model_name=model, reasoning_level=setup.agent_reasoning_level),
            format_version=FORMAT_VERSION,
            run=run,
            started_at=datetime.now(UTC).isoformat(),
            provenance=provenance,
            **known,
        )

    @model_validator(mode="before")
    @classmethod
    def _agents_own_events(cls, document: Any) -> Any:
        """In STATE-Bench's files, and in ours from before that key, `events` can only be an agent's metadata."""
        events = document.get("events", []) if isinstance(document, dict) else []
        if isinstance(events, list) and all(
            isinstance(one, dict) and one.keys() >= _EVENT_KEYS for one in events
        ):
            return document
        return document | {
            "events": [],
            "agent_metadata": (document.get("agent_metadata") or {}) | {"events": events},
        }

    @field_validator("format_version")
    @classmethod
    def _readable(cls, version: int | None) -> int | None:
        if version and version > FORMAT_VERSION:
            raise ValueError(f"{version} is newer than this release can read; upgrade pytest-statebench")
        return version

    @field_validator("state_diff", mode="before")
    @classmethod
    def _whole_diff(cls, diff: object) -> object:
        if isinstance(diff, dict) and not diff.keys() >= {"created", "modified", "deleted"}:
            raise ValueError("needs the keys created, modified and deleted")
        return StateDiff() if diff is None else diff

    @property
    def finished(self) -> bool:
        """The episode ran its course."""
        return self.ended_by in (None, Ending.CUSTOMER_DONE, Ending.TURN_LIMIT)

    @property
    def scored(self) -> bool:
        return self.task_completion_pass is not None

    @property
    def judgeable(self) -> bool:
        """It holds a whole conversation, so it can get a verdict without being played again."""
        return self.finished and bool(self.conversation)

    @property
    def missed_requirements(self) -> list[Json]:
        return [item for item in self.task_requirements_details or () if item.get("passed") is not True]

    @property
    def failed_checks(self) -> dict[str, str]:
        """The reason of each."""
        return {name: found.reason for name, found in self.own_checks.items() if not found.passed}

    @property
    def check_scores(self) -> dict[str, float]:
        return {name: found.score for name, found in self.own_checks.items() if found.score is not None}

    def as_attempts(self) -> list[Attempt]:
        """This result and its forerunners, for the result that replaces it."""
        return [*self.earlier_attempts, Attempt(verdict=self.verdict, fault=self.fault, usage=self.usage)]

    def to_dict(self) -> Json:
        # Python mode, because JSON mode refuses the lone surrogates that a model can emit.
        document = self.model_dump()
        for name in _ABSENT_WHEN_NULL:
            if document[name] is None:
                del document[name]
        for name in _NULL_UNTIL_SCORED:
            if self.state_requirements_met is None:
                document.setdefault(name, None)
            elif document.get(name) is None:
                document.pop(name, None)
        return document


_FIELDS = list(Result.model_fields)
_SCORING_KEYS = _FIELDS[_FIELDS.index("error") : _FIELDS.index("format_version")]
_ABSENT_WHEN_NULL = ["cost_usd", *_SCORING_KEYS, "agent_metadata", "reward", "steps"]
_NULL_UNTIL_SCORED = ("task_requirements_reasoning", *RETIRED_UX_KEYS)
