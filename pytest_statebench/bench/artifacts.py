"""`artifact_in`: scoring trajectories that somebody saved, with no live agent.

Only the words and the tool calls are believed. The calls are run again, and everything else is worked out.
"""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from pytest_statebench.bench.lanes import Lane, planned
from pytest_statebench.episodes.judging import score
from pytest_statebench.episodes.recording import Recorder
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_model, validate
from pytest_statebench.harness import provenance_of
from pytest_statebench.protocols import default_protocol, open_protocol
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.pull.outcome import voided
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Ending, Fault, Result
from pytest_statebench.records.transcript import EfficiencyMetrics, Json, Transcript, calls_in
from pytest_statebench.results.reading import PULL
from pytest_statebench.results.rows import Slot
from pytest_statebench.results.store import METRICS, ResultsFolder
from pytest_statebench.settings import Settings


class _Call(BaseModel):
    name: str
    arguments: Any = {}
    result: Any = None


class _Item(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str
    tool_calls: list[_Call] | None = None


class Saved(BaseModel):
    conversation: list[_Item] = Field(min_length=1)
    state_diff: StateDiff | None = None
    ended_by: Ending | None = None
    fault: Fault | None = None
    provenance: Provenance | None = None

    def transcript(self) -> Transcript:
        return [
            item.model_dump(exclude={"tool_calls"} if item.role == "user" else None)
            for item in self.conversation
            if item.role != "system"
        ]


class Artifacts:
    def __init__(self, protocol: EvalProtocol, saved: dict[Slot, Saved], settings: Settings) -> None:
        self._protocol, self._saved, self._settings = protocol, saved, settings
        self.provenance = provenance_of(protocol, settings, agent="artifact_in")

    def blank(self, task_id: str, run: int) -> Result:
        blank = Recorder(self._protocol, self.provenance, self._protocol.domain.task(task_id), run).blank()
        evidence = {"execution_class": "not_run", "evidence_class": "captured_fixture"}
        return blank.model_copy(update={"evidence": blank.evidence.model_copy(update=evidence)})

    def run(self, task_id: str, run: int) -> Result:
        blank, protocol = self.blank(task_id, run), self._protocol
        if not (saved := self._saved.get(Slot(task_id, run))):
            return voided(blank, Fault(source="harness", message="no trajectory was submitted for it"))
        task, transcript = protocol.domain.task(task_id), saved.transcript()
        env = protocol.domain.environment(task)
        for call in calls_in(transcript):
            if call["name"] in env.tool_handlers:
                call["result"] = env.call(call["name"], call["arguments"])
        update: Json = {"conversation": transcript, "state_diff": env.diff(), "ended_by": saved.ended_by}
        result = blank.model_copy(update=update | EfficiencyMetrics.count(transcript).to_dict())
        if not result.finished:
            result.fault = saved.fault or Fault(source="harness", message=f"it ended by {saved.ended_by}")
        elif saved.state_diff not in (None, result.state_diff):
            message = "its tool calls do not give its state_diff; it was edited, or played on other data"
            return voided(blank, Fault(source="harness", message=message))
        experience = not self._settings.no_ux_score
        result = score(
            result, protocol, task, protocol.judge(), self._settings.timeout, experience=experience
        )
        live = any(spend.calls for spend in result.usage.values())
        evidence = {
            "execution_class": "executable",
            "evidence_class": "live_lane" if live else "captured_fixture",
        }
        return result.model_copy(update={"evidence": result.evidence.model_copy(update=evidence)})


def artifact_lane(domain: str, submission: object, settings: Settings) -> Lane:
    """The rows are what was submitted. When a split or tasks are named, a missing trajectory is void."""
    saved = _read(submission, settings)
    recorded = [item.provenance for item in saved.values() if item.provenance]
    pushed = [provenance for provenance in recorded if provenance.setup.protocol != PULL]
    name = settings.protocol or (pushed[0].setup.protocol if pushed else None)
    data = settings.data or (Path(recorded[0].data) if recorded and recorded[0].data else None)
    protocol = open_protocol(name or default_protocol(), domain, data, roles=["judge"])
    if any(provenance.setup.lock_digest != protocol.lock.digest for provenance in pushed):
        raise BenchError(
            f"the trajectories were not played on this copy of {domain}; check the domain, data and protocol"
        )
    split = settings.split or "all"
    split_ids = protocol.domain.task_ids(split)
    slots = list(saved)
    if settings.split or settings.tasks:
        runs = sorted({slot.run for slot in saved})
        task_ids = dict.fromkeys(slot.task_id for slot in planned(split_ids, settings))
        slots = [Slot(task_id, run) for run in runs for task_id in task_ids]
    protocol.validate(dict.fromkeys(slot.task_id for slot in slots))
    artifacts = Artifacts(protocol, saved, settings.model_copy(update={"data": data, "split": split}))
    defaulted = protocol.name == "offline" and not name
    return Lane(domain, artifacts.provenance, split_ids, slots, artifacts.blank, artifacts.run, defaulted)


def _read(submission: object, settings: Settings) -> dict[Slot, Saved]:
    if isinstance(submission, Mapping):
        saved = {
            Slot(task_id, 1): validate(Saved, document, source=f"the trajectory of {task_id}")
            for task_id, document in submission.items()
        }
    elif isinstance(submission, str | PathLike):
        folder = ResultsFolder(Path(submission).expanduser())
        if settings.output_dir and settings.output_dir.resolve() == folder.path.resolve():
            raise BenchError("the output folder is the submission; name another, or use `statebench score`")
        files = {slot: folder.file(slot) for slot in folder.slots()} or {
            Slot(path.stem, 1): path
            for path in sorted(folder.path.glob("[!.]*.json"))
            if path.name != METRICS
        }
        saved = {slot: read_model(path, Saved) for slot, path in files.items()}
    else:
        raise BenchError("control_mode='artifact_in' needs a submission: a folder, or {task id: trajectory}")
    if not saved:
        raise BenchError(f"the submission {submission} holds no trajectories (<task_id>.json, or run<N>/)")
    return saved
