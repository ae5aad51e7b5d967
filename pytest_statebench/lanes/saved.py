"""`artifact_in`: scoring trajectories that somebody saved, with no live agent.

Only the words and the tool calls are believed. They are played again, and everything else is worked out.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import groupby
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

from pydantic import BaseModel, Field

from pytest_statebench.agents.protocol import Agent, Seat
from pytest_statebench.episodes.episode import Ended
from pytest_statebench.episodes.verdicts import voided
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest_json, read_model, validate
from pytest_statebench.lanes.base import Given
from pytest_statebench.lanes.conversations import Conversations
from pytest_statebench.protocols import default_protocol, open_protocol
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Ending, Evidence, Fault, Result
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json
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


class Replay(Agent):
    """Both sides of a saved conversation. Messages that follow one another from one side are one turn."""

    def __init__(self, saved: Saved) -> None:
        spoken = (item for item in saved.conversation if item.role != "system")
        self._turns = [list(items) for _, items in groupby(spoken, key=lambda item: item.role)]
        self.opening = self.reply() if self._turns and self._turns[0][0].role == "user" else None
        self._ending, self._fault = saved.ended_by or Ending.CUSTOMER_DONE, None
        if self._ending not in (Ending.CUSTOMER_DONE, Ending.TURN_LIMIT):
            fault = saved.fault or Fault(source="harness", message=f"it ended by {saved.ended_by}")
            # What stopped that run must not stop this one.
            self._fault = fault.model_copy(update={"fatal": False, "no_connection": False})

    def respond(self, seat: Seat) -> str:
        tools = {tool["name"] for tool in seat.tools}
        calls = [
            call.model_dump() for items in self._turns[:1] for item in items for call in item.tool_calls or ()
        ]
        for call in (call for call in calls if call["name"] in tools):
            call["result"] = seat.call(call["name"], call["arguments"])
        seat.report(calls)
        return self.reply()

    def reply(self, conversation: object = None) -> str:
        if not self._turns:
            raise Ended(self._ending, self._fault)
        return "\n\n".join(item.content for item in self._turns.pop(0) if item.content)

    def reflect(self, get_result: Callable[[], Result]) -> Json:
        if self._fault:
            raise Ended(self._ending, self._fault)
        return {}


class SavedConversations(Conversations):
    """Its episodes are what was submitted. When a split or tasks are named, a missing trajectory is void."""

    def __init__(self, settings: Settings, domain: str, submission: object) -> None:
        self._saved, self._named = _read(submission, settings), bool(settings.split or settings.tasks)
        recorded = [item.provenance for item in self._saved.values() if item.provenance]
        pushed = [provenance.setup for provenance in recorded if provenance.setup.protocol != PULL]
        name = settings.protocol or (pushed[0].protocol if pushed else None)
        data = settings.data or (Path(recorded[0].data) if recorded and recorded[0].data else None)
        protocol = open_protocol(name or default_protocol(), domain, data, roles=["judge"])
        if any(setup.lock_digest != protocol.lock.digest for setup in pushed):
            raise BenchError(
                f"the trajectories were not played on this copy of {domain}; check the domain, data and protocol"
            )
        found: Json = {"data": data, "split": settings.split or "all", "protocol": name}
        # A resume must not keep the verdicts of another submission.
        submitted = {"the submission": digest_json([item.model_dump() for item in self._saved.values()])[:16]}
        super().__init__(replace(settings, **found), protocol, agent="artifact_in", sources=submitted)
        protocol.validate(list(dict.fromkeys(slot.task_id for slot in self.slots())))

    def slots(self) -> list[Slot]:
        runs = sorted({slot.run for slot in self._saved})
        return (
            [Slot(task_id, run) for run in runs for task_id in self.task_ids]
            if self._named
            else list(self._saved)
        )

    def blank(self, slot: Slot, task: Task | None = None) -> Result:
        evidence = Evidence(control_mode="artifact_in", execution_class="not_run")
        return super().blank(slot, task).model_copy(update={"evidence": evidence})

    def play(self, slot: Slot, given: Given) -> Result:
        message = "no trajectory was submitted for it"
        if saved := self._saved.get(slot):
            replay, task = Replay(saved), self.domain.task(slot.task_id)
            task = task.model_copy(update={"opening_message": replay.opening or task.opening_message})
            episode = self.episode(slot, task, simulator=SimpleNamespace(respond=replay.reply))
            episode.admit(lambda: replay)
            result = episode.play()
            if not result.finished or saved.state_diff in (None, result.state_diff):
                return result.model_copy(
                    update={"evidence": Evidence(control_mode="artifact_in"), "usage": {}}
                )
            message = "its tool calls do not give its state_diff; it was edited, or played on other data"
        return voided(self.blank(slot), Fault(source="harness", message=message))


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
