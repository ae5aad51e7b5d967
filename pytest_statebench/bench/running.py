"""The benchmark of each control mode, and its results as one plain dict."""

from collections.abc import Mapping
from typing import NamedTuple

from pytest_statebench.clients.recording import recording_for
from pytest_statebench.episodes.verdicts import voided
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.lanes.base import Benchmark, check_tasks_known
from pytest_statebench.lanes.online import conversations_for
from pytest_statebench.lanes.saved import SavedConversations
from pytest_statebench.pull.benchmark import SuiteBenchmark
from pytest_statebench.pull.outcome import explanation
from pytest_statebench.pull.policies import load_policy
from pytest_statebench.pull.suite import SuiteSource, suite_file
from pytest_statebench.records.result import Fault, Result, Reward
from pytest_statebench.records.transcript import Json
from pytest_statebench.redaction import redact
from pytest_statebench.results.aggregate import aggregate
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.runs.execute import execute
from pytest_statebench.runs.run import Run, Summary
from pytest_statebench.settings import Settings
from pytest_statebench.variables import load_dotenv

CONTROL_MODES = ("pull", "push", "artifact_in")
EVIDENCE_CLASSES = ("captured_fixture", "live_lane")


class Benched(NamedTuple):
    document: Json
    run: Run
    summary: Summary


def bench(
    suite: SuiteSource,
    agent: object,
    settings: Settings,
    prefix: str,
    control_mode: str = "pull",
    submission: object = None,
    evidence_class: str | None = None,
) -> Benched:
    if evidence_class not in (None, *EVIDENCE_CLASSES):
        raise unknown("evidence_class", str(evidence_class), EVIDENCE_CLASSES)
    if settings.resume and not settings.output_dir:
        raise BenchError("a resume needs the output folder of the run to go on with; name it")
    entries: dict[Slot, tuple[Json, Row]] = {}

    def note(slot: Slot, result: Result) -> None:
        entries[slot] = _entry(result), Row.of(result, slot.run)

    with recording_for(settings):
        benchmark = _benchmark(suite, agent, control_mode, submission, settings)
        benchmark.claims_live = evidence_class == "live_lane"
        check_tasks_known(settings, [benchmark.split_ids])
        run = Run(settings, [benchmark], prefix, saves=bool(settings.output_dir))
        summary = execute(run, note)
    for slot in (slot for slot in benchmark.slots() if slot not in entries):
        fault = Fault(source="harness", message=f"not played, because of this: {run.stop.reason}")
        saved = run.tallies[benchmark.name].saved(slot)
        if saved and saved.scored:
            note(slot, saved)
        elif not run.decided:
            note(slot, voided(benchmark.blank(slot), fault))
    per_task, rows = zip(*(entries[slot] for slot in benchmark.slots() if slot in entries), strict=True)
    document = {
        "control_mode": control_mode,
        "dataset_name": benchmark.suite.name if isinstance(benchmark, SuiteBenchmark) else benchmark.name,
        "dataset_version": benchmark.provenance.benchmark_version,
        "agent": benchmark.provenance.setup.agent,
        "modalities": sorted({row.evidence.modality for row in rows}),
        "per_task": list(per_task),
        "aggregate": aggregate(rows).model_dump(),
    }
    if coverage := run.coverage.get(benchmark.name):
        replayed = sum(one.calls for row in rows for one in row.replayed.values())
        document["cache"] = {"replayed_calls": replayed, "warning": coverage.warning}
    metrics = summary.metrics.get(benchmark.name)
    if stopped := run.stop.reason or (metrics and metrics.stopped_early):
        document["stopped"] = stopped
    return Benched(document, run, summary)


def is_domain(suite: SuiteSource) -> bool:
    return not isinstance(suite, Mapping) and not suite_file(suite)


def _benchmark(
    suite: SuiteSource, agent: object, mode: str, submission: object, settings: Settings
) -> Benchmark:
    if mode not in CONTROL_MODES:
        raise unknown("control_mode", mode, CONTROL_MODES)
    if mode != "pull" and not is_domain(suite):
        raise BenchError(f"a pull suite needs control_mode='pull'; {mode} takes the name of a domain")
    if settings.online and mode != "push":
        raise BenchError("online needs control_mode='push'")
    load_dotenv()
    if mode == "artifact_in":
        if agent is not None:
            raise BenchError("control_mode='artifact_in' plays no agent; give the trajectories as submission")
        return SavedConversations(settings, str(suite), submission)
    if submission is not None:
        raise BenchError("a submission goes with control_mode='artifact_in'")
    if agent is None:
        raise BenchError(f"control_mode={mode!r} needs an agent; to check the suite itself, give reference")
    if mode == "pull":
        return SuiteBenchmark(settings, suite, load_policy(agent))
    agent = agent.get("type") if isinstance(agent, Mapping) else agent
    pushed = conversations_for(settings).assemble(settings, str(suite), agent=agent or "")
    pushed.validate()
    return pushed


def _entry(result: Result) -> Json:
    reward = result.reward or _as_reward(result)
    reward = reward.model_copy(update={"explanation": redact(reward.explanation)})
    entry = {"task_id": result.task_id, "run": result.run, "verdict": result.verdict}
    error = {"error": reward.explanation} if result.verdict == "void" else {}
    return entry | result.evidence.model_dump() | {"result": reward.model_dump()} | error


def _as_reward(result: Result) -> Reward:
    if result.task_completion_pass is None:
        return Reward(scalar=None, explanation=explanation(result))
    met = {"state": result.state_requirements_met, "conduct": result.task_requirements_met}
    return Reward(
        scalar=result.task_completion_pass,
        components={"reward": float(result.task_completion_pass), "turns": result.turns or 0}
        | {f"scores.{name}": score for name, score in result.check_scores.items()},
        pass_fail={"goal_reached": result.verdict == "pass"}
        | {name: bool(value) for name, value in met.items() if value is not None}
        | {f"checks.{name}": found.passed for name, found in result.own_checks.items()},
        explanation=explanation(result),
    )
