"""Playing every episode of a lane, and shaping the results."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

from pytest_statebench.aliases import register_aliases
from pytest_statebench.bench.artifacts import artifact_lane
from pytest_statebench.bench.lanes import Lane, pull_lane, push_lane
from pytest_statebench.episodes.faults import describe
from pytest_statebench.errors import BenchError, unknown
from pytest_statebench.pull.outcome import explanation, voided
from pytest_statebench.pull.suite import SuiteSource, suite_file
from pytest_statebench.records.result import Fault, Result, Reward
from pytest_statebench.records.transcript import Json
from pytest_statebench.redaction import redact
from pytest_statebench.results.aggregate import aggregate
from pytest_statebench.results.baselines import Baseline
from pytest_statebench.results.ledger import Ledger
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.settings import Settings
from pytest_statebench.variables import load_dotenv

CONTROL_MODES = ("pull", "push", "artifact_in")
EVIDENCE_CLASSES = ("captured_fixture", "live_lane")


class Outcome(NamedTuple):
    document: Json
    rows: list[Row]


class Bench:
    """Everything is checked when it is made, and nothing is played until `run`."""

    def __init__(
        self,
        suite: SuiteSource,
        agent: object,
        control_mode: str,
        submission: object,
        evidence_class: str | None,
        settings: Settings,
    ) -> None:
        if evidence_class not in (None, *EVIDENCE_CLASSES):
            raise unknown("evidence_class", str(evidence_class), EVIDENCE_CLASSES)
        self.lane = _lane(suite, agent, control_mode, submission, settings)
        self.ledger: Ledger | None = None
        self._mode, self._claims_live, self._settings = control_mode, evidence_class == "live_lane", settings
        self._stopped_by: str | None = None

    def run(self, baseline: Baseline | None = None) -> Outcome:
        lane, settings = self.lane, self._settings
        with ExitStack() as stack:
            if settings.output_dir:
                folder = ResultsFolder(settings.output_dir)
                stack.enter_context(folder.locked())
                self.ledger = Ledger(
                    folder, lane.provenance, lane.split_ids, lane.slots, settings, lane.blank
                )
                self.ledger.begin(baseline)
                stack.callback(self.ledger.finish)
            if settings.num_workers == 1:
                episodes = list(map(self._episode, lane.slots))
            else:
                pool = ThreadPoolExecutor(settings.num_workers)
                stack.callback(pool.shutdown, wait=False, cancel_futures=True)
                episodes = list(pool.map(self._episode, lane.slots))
        rows = [row for _, row in episodes]
        document = {
            "control_mode": self._mode,
            "dataset_name": lane.name,
            "dataset_version": lane.provenance.benchmark_version,
            "agent": lane.provenance.setup.agent,
            "modalities": sorted({row.evidence.modality for row in rows}),
            "per_task": [entry for entry, _ in episodes],
            "aggregate": aggregate(rows).model_dump(),
        }
        return Outcome(document, rows)

    def _episode(self, slot: Slot) -> tuple[Json, Row]:
        result = self._play(slot)
        if result.fault and result.fault.fatal:
            self._stopped_by = result.fault.message
        overclaim = self._claims_live and result.evidence.evidence_class != "live_lane"
        evidence = result.evidence.model_copy(update={"control_mode": self._mode, "overclaim": overclaim})
        result = result.model_copy(update={"evidence": evidence})
        row = (self.ledger and self.ledger.record(slot, result, final=True)) or Row.of(result, slot.run)
        return _entry(result), row

    def _play(self, slot: Slot) -> Result:
        if self._stopped_by:
            fault = Fault(source="harness", message=f"not played, because of this: {self._stopped_by}")
        else:
            try:
                return self.lane.run(*slot)
            except Exception as error:
                fault = describe("harness", error)
        return voided(self.lane.blank(*slot), fault)


def _lane(suite: SuiteSource, agent: object, mode: str, submission: object, settings: Settings) -> Lane:
    if mode not in CONTROL_MODES:
        raise unknown("control_mode", mode, CONTROL_MODES)
    if mode != "pull" and (isinstance(suite, Mapping) or suite_file(suite)):
        raise BenchError(f"a pull suite needs control_mode='pull'; {mode} takes the name of a domain")
    load_dotenv()
    if mode == "artifact_in":
        if agent is not None:
            raise BenchError("control_mode='artifact_in' plays no agent; give the trajectories as submission")
        return artifact_lane(str(suite), submission, settings)
    if submission is not None:
        raise BenchError("a submission goes with control_mode='artifact_in'")
    if agent is None:
        raise BenchError(f"control_mode={mode!r} needs an agent; to check the suite itself, give reference")
    if mode == "pull":
        return pull_lane(suite, agent, settings)
    register_aliases()
    return push_lane(str(suite), agent, settings)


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
        components={"reward": float(result.task_completion_pass), "turns": result.turns or 0},
        pass_fail={"goal_reached": result.verdict == "pass"}
        | {name: bool(value) for name, value in met.items() if value is not None},
        explanation=explanation(result),
    )
