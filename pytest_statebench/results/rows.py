"""The little that metrics need of an episode, so that transcripts can be written out and forgotten."""

from functools import lru_cache
from operator import not_
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, Field

from pytest_statebench.records.events import Adapted
from pytest_statebench.records.learned import OnlineStep
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import RETIRED_UX_KEYS, AgentModel, Checked, Evidence, Result, Verdict
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import Role

UX_KEYS = ("ux_score", "ux_user_control", *RETIRED_UX_KEYS, "ux_user_effort", "ux_response_density")
VERDICT_KEYS = ("state_requirements_met", "task_requirements_met", "task_completion_pass")
COUNT_KEYS = ("turns", "tool_calls", "input_tokens", "cached_input_tokens", "output_tokens", "total_tokens")
COST_KEYS = ("cost_usd", "agent_turn_cost_usd", "memory_ingestion_cost_usd", "memory_retrieval_cost_usd")
REASON_KEYS = ("task_requirements_reasoning", "state_requirements_reasoning")


class Slot(NamedTuple):
    """One task x run."""

    task_id: str
    run: int

    def __str__(self) -> str:
        return f"{self.task_id}-run{self.run}"


class Cost(BaseModel):
    usd: float = 0.0
    """As much as is known."""
    known: int = 0
    unknown: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            usd=self.usd + other.usd, known=self.known + other.known, unknown=self.unknown + other.unknown
        )


class Replayed(BaseModel):
    """The calls of one role that a recording answered."""

    calls: int = 0
    first_cost: Cost = Cost()

    def __add__(self, other: "Replayed") -> "Replayed":
        return Replayed(calls=self.calls + other.calls, first_cost=self.first_cost + other.first_cost)


@lru_cache(maxsize=16)
def _shared(provenance: Provenance | None) -> Provenance | None:
    """One copy for thousands of rows."""
    return provenance


class Row(BaseModel):
    task_id: str
    run: int
    verdict: Verdict | None
    """None for an episode that was played and not scored."""
    score: float | None
    """The summed reward, or 1 and 0 for a conversation."""
    cause: str | None
    """The message of the episode's fault."""
    figures: Json
    """The values that STATE-Bench's per-task file has for a run."""
    cost: dict[Role, Cost]
    """What was paid, over every attempt."""
    replayed: dict[Role, Replayed] = Field(default={}, exclude_if=not_)
    not_recorded: bool = Field(default=False, exclude_if=not_)
    """It is void because a replay lacked something."""
    agent_cost_known: bool
    models: dict[Role, list[str]]
    """As the responses named them."""
    adaptations: list[tuple[Role, str]] = []
    checks: dict[str, Checked] = Field(default={}, exclude_if=not_)
    """Without their reasons."""
    track: str
    retrievals: int
    task_leaked: bool | None = Field(default=None, exclude_if=lambda known: known is None)
    online: OnlineStep | None = Field(default=None, exclude_if=not_)
    ended_on_approval: bool
    seconds: float | None = Field(default=None, exclude=True)
    """How long it was played for. No total holds this, so that equal episodes give equal totals."""
    task_type: str | None
    task_digest: str | None = None
    evidence: Evidence
    agent_model: AgentModel | None
    agent_pricing: Json | None
    protocol_id: str | None
    provenance: Annotated[Provenance | None, AfterValidator(_shared)]

    @classmethod
    def of(cls, result: Result, run: int) -> Self:
        verdict = _verdict(result)
        agent = result.usage.get("agent")
        pricing = getattr(result, "agent_pricing", None)
        return cls(
            task_id=result.task_id,
            run=run,
            verdict=verdict,
            score=result.reward.scalar if result.reward else result.task_completion_pass,
            cause=result.fault.message if result.fault else None,
            figures=_figures(result),
            cost=_cost(result),
            replayed=_replayed(result),
            not_recorded=bool(result.fault and result.fault.not_recorded),
            agent_cost_known=bool(
                result.cost_usd or (agent and None not in (agent.cost_usd, agent.replayed_cost_usd))
            ),
            models={role: sorted(spend.models) for role, spend in result.usage.items() if spend.models},
            adaptations=[(one.role, one.change) for one in result.events if isinstance(one, Adapted)],
            checks={name: one.model_copy(update={"reason": ""}) for name, one in result.own_checks.items()},
            track=result.track,
            retrievals=len(result.retrievals),
            task_leaked=result.task_leaked,
            online=result.online_step,
            ended_on_approval=result.ended_on_approval,
            seconds=result.duration_seconds,
            task_type=result.task_type,
            task_digest=result.task_digest,
            evidence=result.evidence,
            agent_model=result.agent_model,
            agent_pricing=pricing if isinstance(pricing, dict) else None,
            protocol_id=result.evaluation_protocol_id,
            provenance=result.provenance,
        )

    @property
    def slot(self) -> Slot:
        return Slot(self.task_id, self.run)

    @property
    def scored(self) -> bool:
        return self.verdict in ("pass", "fail")


def _verdict(result: Result) -> Verdict | None:
    if result.task_completion_pass is not None:
        return "pass" if result.task_completion_pass else "fail"
    # STATE-Bench saves a failed judge as a state verdict with no overall one.
    judge_failed = result.format_version is None and result.state_requirements_met is not None
    return "void" if result.verdict == "void" or judge_failed else None


def _figures(result: Result) -> Json:
    usage = result.token_usage or {}
    figures: Json = {}
    for key in (*UX_KEYS, *VERDICT_KEYS, *COUNT_KEYS, *COST_KEYS, *REASON_KEYS):
        value = getattr(result, key, None)
        figures[key] = usage.get("total_cost_usd" if key == "cost_usd" else key) if value is None else value
    if not figures["task_requirements_reasoning"] and result.task_requirements_details is not None:
        missed = (f"{item.get('id')}: {item.get('reasoning', '')}" for item in result.missed_requirements)
        figures["task_requirements_reasoning"] = "; ".join(missed)
    return figures


def _cost(result: Result) -> dict[Role, Cost]:
    if result.format_version is None:
        return {"agent": _one(result.cost_usd)}
    cost: dict[Role, Cost] = {}
    for attempt in result.as_attempts():
        for role, spend in attempt.usage.items():
            # An agent that an outage stopped before any answer has an unknown cost of, in practice, nothing.
            if spend.cost_usd is not None or spend.calls or spend.incomplete or attempt.verdict != "void":
                cost[role] = cost.get(role, Cost()) + _one(spend.cost_usd, spend.known_cost_usd)
    return cost


def _replayed(result: Result) -> dict[Role, Replayed]:
    found: dict[Role, Replayed] = {}
    for role, spend in (pair for attempt in result.as_attempts() for pair in attempt.usage.items()):
        if calls := sum(call.replayed for call in spend.calls):
            one = Replayed(calls=calls, first_cost=_one(spend.replayed_cost_usd))
            found[role] = found.get(role, Replayed()) + one
    return found


def _one(usd: float | None, known_part: float = 0.0) -> Cost:
    return Cost(usd=known_part, unknown=1) if usd is None else Cost(usd=usd, known=1)
