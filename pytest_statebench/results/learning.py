"""The Learning Track's part of metrics.json."""

from collections.abc import Sequence
from operator import not_

from pydantic import BaseModel, Field

from pytest_statebench.records.learned import Learned
from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.rows import Row


class Learning(BaseModel):
    top_k: int | None
    learnings_digest: str | None
    retrievals: int
    episodes_without_retrieval: int
    memory_ingestion_cost_usd: float
    memory_retrieval_cost_usd: float
    learned: Learned | None = Field(default=None, exclude_if=not_)
    leaked_tasks: list[str] | None = None
    """The tasks of the run that the artifact was learned from. Null when that cannot be told."""
    over_time: list[TaskTally] = Field(default=[], exclude_if=not_)
    """Under `online`: the verdicts of every run's first episode, of every run's second, and so on."""


def learning_of(rows: Sequence[Row]) -> Learning | None:
    if not any(row.track == "learning" for row in rows):
        return None
    recorded = [row.provenance for row in rows if row.provenance]
    return Learning(
        top_k=recorded[0].setup.top_k if recorded else None,
        learnings_digest=recorded[0].setup.learnings_digest if recorded else None,
        retrievals=sum(row.retrievals for row in rows),
        episodes_without_retrieval=sum(row.scored and not row.retrievals for row in rows),
        memory_ingestion_cost_usd=sum(row.figures["memory_ingestion_cost_usd"] or 0.0 for row in rows),
        memory_retrieval_cost_usd=sum(row.figures["memory_retrieval_cost_usd"] or 0.0 for row in rows),
        learned=next((one.learned for one in recorded if one.learned), None),
        leaked_tasks=leaked_tasks(rows),
        over_time=_over_time(rows),
    )


def leaked_tasks(rows: Sequence[Row]) -> list[str] | None:
    leaked = sorted({row.task_id for row in rows if row.task_leaked})
    unknown = any(row.track == "learning" and row.task_leaked is None for row in rows)
    return None if unknown and not leaked else leaked


def _over_time(rows: Sequence[Row]) -> list[TaskTally]:
    placed = [(row.online.position, row) for row in rows if row.online and row.scored]
    tallies = [TaskTally(passed=0, scored=0) for _ in range(max((at for at, _ in placed), default=0))]
    for position, row in placed:
        tallies[position - 1].passed += row.verdict == "pass"
        tallies[position - 1].scored += 1
    return tallies
