"""Scoring a saved conversation again."""

from typing import Literal

from pytest_statebench.episodes.judging import score, with_judge_stamp
from pytest_statebench.errors import BenchError
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Result
from pytest_statebench.settings import DEFAULT_TIMEOUT

Scope = Literal["all", "no_ux", "only_ux", "stamp"]

_UX_KEYS = [name for name in Result.model_fields if name.startswith("ux_")]


def check_same_benchmark(recorded: Provenance | None, protocol: EvalProtocol) -> None:
    if recorded and recorded.setup.lock_digest != protocol.lock.digest:
        raise BenchError(
            f"the results were played under another lock than that of {protocol.domain.folder.root}; "
            "name their data with --data"
        )


def rescored(result: Result, protocol: EvalProtocol, scope: Scope) -> Result:
    """`result` with fresh verdicts, or void if a judge fails. What is outside `scope` stays as it was."""
    if scope == "stamp":
        return with_judge_stamp(result, protocol)
    update: dict[str, object] = {}
    if scope != "only_ux" and result.finished:
        update |= {"task_requirements_met": None, "task_requirements_details": None}
    if scope != "no_ux":
        update |= dict.fromkeys(_UX_KEYS)
    if result.provenance and scope != "only_ux":
        judges = {"judge_model": protocol.judge_name, "judge_reasoning_effort": protocol.judge_effort}
        setup = result.provenance.setup.model_copy(update=judges)
        update["provenance"] = result.provenance.model_copy(update={"setup": setup})
    return score(
        result.model_copy(update=update),
        protocol,
        protocol.domain.task(result.task_id),
        protocol.judge(),
        DEFAULT_TIMEOUT,
        requirements=scope != "only_ux",
        experience=scope != "no_ux",
    )
