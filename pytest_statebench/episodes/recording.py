"""Writing down a conversation that has ended, and what its agent used."""

import time
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pytest_statebench.agents.base import BaseAgent
from pytest_statebench.data.folder import CUSTOMER_PROMPT
from pytest_statebench.episodes.conversation import Conversation
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import FORMAT_VERSION, AgentModel, Evidence, Result
from pytest_statebench.records.task import Task
from pytest_statebench.records.trajectory import Trajectory
from pytest_statebench.records.transcript import EfficiencyMetrics, Json, plain, user_item
from pytest_statebench.records.usage import COST_FIELDS, ModelCall, Spend, TokenUsage

_COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens")


@dataclass(frozen=True)
class Recorder:
    """Made when an episode starts."""

    protocol: EvalProtocol
    provenance: Provenance
    task: Task
    run: int
    started: float = field(default_factory=time.time)

    def blank(self) -> Result:
        """The record of an episode in which nothing has happened."""
        setup, lock = self.provenance.setup, self.protocol.lock
        used_a_model = setup.protocol != "offline" or bool(setup.agent_model or setup.agent_client)
        conversation = [user_item(self.task.opening_message)]
        return Result(
            task_id=self.task.task_id,
            user_id=self.task.user_id,
            task_summary=self.task.task_summary,
            conversation=conversation,
            evaluation_protocol_id=lock.protocol_id,
            simulator_model=setup.simulator_model,
            simulator_prompt_hash=lock.prompt_hashes.get(CUSTOMER_PROMPT),
            agent_name=setup.agent,
            agent_model=AgentModel(
                model_name=setup.agent_model_name or setup.agent_model or setup.agent,
                reasoning_level=setup.agent_reasoning_level,
            ),
            format_version=FORMAT_VERSION,
            run=self.run,
            task_type=self.task.task_type,
            evidence=Evidence(evidence_class="live_lane" if used_a_model else "captured_fixture"),
            started_at=datetime.fromtimestamp(self.started, UTC).isoformat(),
            provenance=self.provenance,
            **EfficiencyMetrics.count(conversation).to_dict(),
            **TokenUsage().result_keys(),
        )

    def record(self, conversation: Conversation) -> Result:
        """The unscored record of a conversation that has ended."""
        blank, meter = self.blank(), conversation.customer.meter
        customer = meter.spend()
        return blank.model_copy(
            update={
                "conversation": conversation.transcript,
                **EfficiencyMetrics.count(conversation.transcript).to_dict(),
                "state_diff": conversation.env.diff(),
                "simulator_model": ", ".join(sorted(customer.models)) or blank.simulator_model,
                "ended_by": conversation.ended_by,
                "fault": conversation.fault,
                "ended_on_approval": conversation.ended_on_approval,
                "notes": [*conversation.notes, *(f"customer: {note}" for note in sorted(meter.notes))],
                "usage": {"agent": Spend(), "simulator": customer},
                "duration_seconds": round(time.time() - self.started, 3),
            }
        )


def trajectory_for(agent: BaseAgent, result: Result) -> Trajectory:
    """What `ingest_trajectory` is handed: copies, and no answers."""
    return Trajectory(
        task_id=result.task_id,
        user_id=result.user_id or "",
        task_summary="",
        conversation=deepcopy(result.conversation),
        state_diff=deepcopy(result.state_diff),
        efficiency=EfficiencyMetrics.count(result.conversation),
        token_usage=agent.token_usage,
        metadata=result.model_dump(
            include={
                "evaluation_protocol_id",
                "simulator_model",
                "simulator_prompt_hash",
                "agent_name",
                "agent_model",
            }
        ),
    )


def additions_to(trajectory: Trajectory, result: Result) -> Json:
    """What an agent's hook left for the results file. It may add keys, but not replace ours."""
    metadata = plain(dict(trajectory.metadata or {}))
    added = {key: value for key, value in metadata.items() if key not in Result.model_fields}
    ours = result.model_dump(include=set(metadata))
    clashing = {key: value for key, value in metadata.items() if key not in added and value != ours[key]}
    error = None if trajectory.error is None else str(trajectory.error)
    return added | {"error": error, "agent_metadata": clashing or None}


def agent_usage(agent: BaseAgent | None, seen: Spend, model: str | None) -> tuple[TokenUsage, Spend]:
    """The agent's own reports, completed by what the built-in client saw and the agent left out."""
    # By field, because under the official protocol an agent may hold the checkout's class of this name.
    own = agent.token_usage if agent else None
    usage = TokenUsage(**{name: getattr(own, name, zero) for name, zero in vars(TokenUsage()).items()})
    told = agent.reported_spend if agent else Spend()
    reported = told.reported | {name: cost for name in COST_FIELDS if (cost := getattr(usage, name))}
    if usage.total_cost_usd and not reported:
        reported = {"agent_turn_cost_usd": usage.total_cost_usd}

    metered, unclaimed = seen.calls, list(seen.calls)
    names = (
        {"model": metered[0].model, "deployment": metered[0].deployment}
        if metered
        else {"model": model or ""}
    )
    calls = []
    for call in told.calls:
        twin = next((other for other in unclaimed if _counts(other) == _counts(call)), None)
        if twin:
            unclaimed.remove(twin)
        calls.append(
            twin.model_copy(update={"category": call.category}) if twin else call.model_copy(update=names)
        )
    if len(metered) - len(unclaimed) < len(told.calls) and unclaimed:
        # The agent reports sums of its own making. Only what it falls short by is certain to be unreported.
        short = {
            name: sum(getattr(call, name) for call in metered) - getattr(usage, name) for name in _COUNTS
        }
        unclaimed = [ModelCall.model_validate(names | {name: max(0, count) for name, count in short.items()})]
    if not (usage.total_tokens and not told.calls):
        for call in unclaimed:
            usage.add_tokens(call)
    return usage, Spend(calls=[*calls, *unclaimed], reported=reported, incomplete=seen.incomplete)


def _counts(call: ModelCall) -> tuple[int, int]:
    return call.input_tokens, call.output_tokens
