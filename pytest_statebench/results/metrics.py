"""metrics.json, as a pure function of rows. A pytest run and `statebench metrics` both call it."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import combinations
from operator import not_
from statistics import fmean
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from pytest_statebench.data.fingerprints import RELEASE
from pytest_statebench.errors import BenchError
from pytest_statebench.records.provenance import Commit, Provenance
from pytest_statebench.records.result import AgentModel
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import Role
from pytest_statebench.results import upstream
from pytest_statebench.results.aggregate import (
    Aggregate,
    TaskTally,
    aggregate,
    all_runs_pass,
    pass_rate_interval,
    tally_by_task,
)
from pytest_statebench.results.certainty import why_partial
from pytest_statebench.results.checks import CheckTally, mean_scores, tally_checks
from pytest_statebench.results.eligibility import unofficial_reasons
from pytest_statebench.results.learning import Learning, learning_of
from pytest_statebench.results.rows import Cost, Replayed, Row, Slot


@dataclass(frozen=True)
class Plan:
    """What a results folder should hold."""

    domain: str
    split: str
    split_ids: Sequence[str]
    """Every task of the split, asked for or not."""
    slots: Collection[Slot]

    @property
    def runs(self) -> list[int]:
        return sorted({slot.run for slot in self.slots})


class Metrics(BaseModel):
    """STATE-Bench's keys, and from `format_version` on, ours."""

    benchmark_version: str
    timestamp: str
    evaluation_protocol_id: str | None
    num_runs: int
    agent_model: AgentModel | None
    agent_pricing: Json | None
    metrics: dict[str, float | None]

    format_version: Literal[1] = 1
    domain: str
    protocol: str | None
    split: str
    track: Literal["main", "learning"]
    lock_digest: str | None
    runs: list[int]
    planned: int
    aggregate: Aggregate
    pass_rate_interval: tuple[float, float] | None
    """95%, with the task as the unit."""
    checks: dict[str, CheckTally] = Field(default={}, exclude_if=not_)
    scores: dict[str, float] = Field(default={}, exclude_if=not_)
    """The mean of the numbers that each check returned."""
    complete: bool
    """The whole split was scored in every run."""
    stopped_early: str | None = Field(default=None, exclude_if=not_)
    """Why `stop-when-decided` left episodes out."""
    official: bool
    unofficial_reasons: list[str]
    cost: dict[Role, Cost]
    """What was paid, by role, over every attempt, void ones too."""
    replayed: dict[Role, Replayed] = Field(default={}, exclude_if=not_)
    not_recorded: int = Field(default=0, exclude_if=not_)
    """The episodes that are void because a replay lacked something."""
    models: dict[Role, list[str]]
    adaptations: dict[Role, list[str]] = {}
    """How requests were changed for a server that refused something of ours."""
    ended_on_approval: int
    learning: Learning | None
    ingests_trajectories: bool = Field(default=False, exclude_if=not_)
    """Outside `online`, the agent overrides `ingest_trajectory`, so episodes may have taught later ones."""
    provenance: Provenance | None
    commits: list[Commit] = Field(default=[], exclude_if=not_)
    """Of the user's project. A resume or a merge can make them several."""
    tasks: dict[str, TaskTally]
    task_digests: dict[str, str] = {}
    """Of every task that was played, scored or not."""

    def describes(self, rows: Sequence[Row]) -> bool:
        """Whether these are the totals of `rows`, and not of an earlier state of them or of other episodes."""
        rows = sorted(rows, key=lambda row: (row.run, row.task_id))
        if not rows or (self.aggregate, self.tasks) != (aggregate(rows), tally_by_task(rows)):
            return False
        return (self.provenance, self.cost) == (rows[0].provenance, _cost(rows, self.cost))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pass_all_runs(self) -> float | None:
        """The pass^N that we show. STATE-Bench's leaves out a task with a void run, even one that also failed."""
        settled = all_runs_pass(self.tasks.values(), self.num_runs)
        return fmean(settled) if settled else None


def in_order(rows: Iterable[Row], plan: Plan) -> list[Row]:
    """The planned rows in a fixed order, so that sums do not depend on which episode ended first."""
    planned = set(plan.slots)
    return sorted((row for row in rows if row.slot in planned), key=lambda row: (row.run, row.task_id))


def compute_metrics(rows: Iterable[Row], plan: Plan, *, verbose: bool = False) -> Metrics:
    rows = in_order(rows, plan)
    check_poolable(rows)
    first, runs = rows[0] if rows else None, plan.runs
    provenance = first.provenance if first else None
    scored = {row.slot for row in rows if row.scored}
    complete = bool(scored) and all(
        Slot(task_id, run) in scored for task_id in plan.split_ids for run in runs
    )
    reasons = unofficial_reasons(rows, split=plan.split, runs=len(runs), complete=complete)
    total, tasks, learning = aggregate(rows), tally_by_task(rows), learning_of(rows)
    commits = (row.provenance.commit for row in rows if row.provenance)
    roles = sorted({role for row in rows for role in (*row.cost, *row.models)})
    return Metrics(
        benchmark_version=provenance.benchmark_version if provenance else RELEASE,
        timestamp=datetime.now(UTC).isoformat(timespec="microseconds"),
        evaluation_protocol_id=first.protocol_id if first else None,
        num_runs=len(runs),
        agent_model=first.agent_model if first else None,
        agent_pricing=first.agent_pricing if first else None,
        metrics=upstream.headline(rows, runs, verbose=verbose),
        domain=plan.domain,
        protocol=provenance.setup.protocol if provenance else None,
        split=plan.split,
        track="learning" if learning else "main",
        lock_digest=provenance.setup.lock_digest if provenance else None,
        runs=runs,
        planned=len(plan.slots),
        aggregate=total,
        pass_rate_interval=pass_rate_interval(list(tasks.values())),
        checks=tally_checks(rows),
        scores=mean_scores(rows),
        complete=complete,
        stopped_early=why_partial(rows, total, len(plan.slots)),
        official=not reasons,
        unofficial_reasons=reasons,
        cost=_cost(rows, roles),
        replayed=_replayed(rows),
        not_recorded=sum(row.not_recorded for row in rows),
        models={
            role: sorted({model for row in rows for model in row.models.get(role, ())}) for role in roles
        },
        adaptations=_adaptations(rows),
        ended_on_approval=sum(row.ended_on_approval for row in rows),
        learning=learning,
        ingests_trajectories=any(row.provenance and row.provenance.ingests_trajectories for row in rows),
        provenance=provenance,
        commits=list(dict.fromkeys(filter(None, commits))),
        tasks=tasks,
        task_digests={row.task_id: row.task_digest for row in rows if row.task_digest},
    )


def check_poolable(rows: Sequence[Row]) -> None:
    """Refuse to average over different agents, models, locks or protocols."""
    distinct: dict[Provenance | None, Row] = {}
    for row in rows:
        distinct.setdefault(row.provenance, row)
    # Every pair, since one that did not record something agrees with two that differ in it.
    for first, row in [*combinations(distinct.values(), 2), *((rows[0], row) for row in rows[1:])]:
        differences = []
        if first.provenance and row.provenance:
            if first.provenance is not row.provenance:
                differences = first.provenance.conflicts(row.provenance)
        elif first.provenance or row.provenance:
            differences = ["one was written by STATE-Bench"]
        if not differences and first.agent_model != row.agent_model:
            differences = [f"agent model: {first.agent_model} against {row.agent_model}"]
        if differences:
            raise BenchError(
                f"{first.slot} and {row.slot} come from different settings ({'; '.join(differences)}); "
                "keep their results in separate folders"
            )


def _cost(rows: Sequence[Row], roles: Iterable[Role]) -> dict[Role, Cost]:
    return {role: sum((row.cost.get(role, Cost()) for row in rows), Cost()) for role in roles}


def _replayed(rows: Sequence[Row]) -> dict[Role, Replayed]:
    roles = sorted({role for row in rows for role in row.replayed})
    return {
        role: sum((row.replayed[role] for row in rows if role in row.replayed), Replayed()) for role in roles
    }


def _adaptations(rows: Sequence[Row]) -> dict[Role, list[str]]:
    found = sorted({pair for row in rows for pair in row.adaptations})
    return {role: [change for whose, change in found if whose == role] for role, _ in found}
