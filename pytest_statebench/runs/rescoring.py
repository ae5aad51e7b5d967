"""`statebench score` as a run: its episodes are played already, and its folder is rewritten in place."""

from collections.abc import Sequence
from typing import Literal

from pytest_statebench.episodes.judging import score, with_judge_stamp
from pytest_statebench.errors import BenchError
from pytest_statebench.lanes.base import Benchmark, Given
from pytest_statebench.lanes.conversations import Conversations
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.result import Result
from pytest_statebench.records.usage import Spend
from pytest_statebench.results.baselines import Baseline
from pytest_statebench.results.metrics import Metrics, Plan
from pytest_statebench.results.reading import SavedRun
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.runs.run import Run
from pytest_statebench.runs.writer import Tally
from pytest_statebench.settings import Settings

Scope = Literal["all", "no_ux", "only_ux", "stamp"]

_UX_KEYS = [name for name in Result.model_fields if name.startswith("ux_")]


class Rescoring(Conversations):
    """What is outside `scope` stays as it was."""

    def __init__(
        self, settings: Settings, protocol: EvalProtocol, folder: ResultsFolder, saved: SavedRun, scope: Scope
    ) -> None:
        super().__init__(settings, protocol, agent="saved", simulator_model=None)
        self.folder, self.saved, self.scope = folder, saved, scope
        recorded = saved.rows[0].provenance
        if recorded and recorded.setup.lock_digest != protocol.lock.digest:
            raise BenchError(
                f"the results were played under another lock than that of {protocol.domain.folder.root}; "
                "name their data with --data"
            )

    def slots(self) -> list[Slot]:
        """A resume leaves out what these judges have scored already."""
        judges = self.provenance.setup.judges
        return [
            row.slot
            for row in self.saved.rows
            if not (
                self.settings.resume
                and row.scored
                and (not row.provenance or row.provenance.setup.judges == judges)
            )
        ]

    def play(self, slot: Slot, given: Given) -> Result:
        """The saved result, without the verdicts to ask for again."""
        result, scope = self.folder.read(slot), self.scope
        update: dict[str, object] = dict.fromkeys(_UX_KEYS if scope in ("all", "only_ux") else ())
        if scope in ("all", "no_ux") and result.finished:
            update |= {"task_requirements_met": None, "task_requirements_details": None}
        if scope in ("all", "no_ux") and result.provenance:
            update["provenance"] = result.provenance.judged_by(*self.provenance.setup.judges)
        if scope != "stamp" and result.finished:
            update |= {"verdict": None, "task_completion_pass": None, "fault": None}
        return result.model_copy(update=update)

    def score(self, result: Result, given: Given) -> Result:
        if self.scope == "stamp":
            return with_judge_stamp(result, self.protocol)
        task, judge = self.domain.task(result.task_id), self.protocol.judge()
        asked = {"requirements": self.scope != "only_ux", "experience": self.scope != "no_ux"}
        return score(result, self.protocol, task, judge, self.settings.timeout, **asked)


class _Rewriter(Tally):
    _benchmark: Rescoring

    def begin(self, baseline: Baseline | None) -> None:
        self._folder, rows = self._benchmark.folder, self._benchmark.saved.rows
        self.rows = {row.slot: row for row in rows}
        self.moved_to = self._folder.back_up(slot for slot in self.slots if self.rows[slot].verdict)
        self._folder.archive_foreign_totals(rows)

    def _save(self, slot: Slot, result: Result, *, final: bool) -> None:
        self._folder.save(result, slot.run, final=final)

    def _accepted(self, slot: Slot, result: Result) -> Result:
        """A judge's outage must not cost a verdict that was paid for."""
        if self.rows[slot].scored and not result.scored:
            earlier = self._folder.read(slot)
            before, after = (one.usage.get("judge", Spend()).calls for one in (earlier, result))
            return earlier if before == after else earlier.model_copy(update={"usage": result.usage})
        return result

    def _total(self, plan: Plan) -> Metrics:
        if len({row.provenance.setup.judges for row in self.rows.values() if row.provenance}) > 1:
            raise BenchError("the folder now mixes two judges' scores; run this again to finish")
        return self._folder.write_metrics(self.rows.values(), self._benchmark.saved.plan)


class RescoringRun(Run):
    def __init__(self, benchmark: Rescoring) -> None:
        super().__init__(benchmark.settings, [benchmark], "--")
        self._benchmark = benchmark
        self.failures: dict[str, list[Slot]] = {}
        """The episodes that a judge failed on, by cause."""

    def open(self, benchmark: Benchmark, slots: Sequence[Slot], failures_only: bool) -> Tally:
        self.enter_context(self._benchmark.folder.locked())
        return _Rewriter(benchmark, slots)

    def record(self, name: str, slot: Slot, result: Result | None, *, final: bool) -> Row | None:
        """The conversation is on disk already, with the verdict that has to stand until there is a new one."""
        return super().record(name, slot, result, final=True) if final else None

    def watch(self, name: str, slot: Slot, result: Result) -> None:
        """What cut a conversation short is no news of this run."""
        if result.finished and self._benchmark.scope != "stamp":
            super().watch(name, slot, result)
            if result.fault:
                self.failures.setdefault(result.fault.message, []).append(slot)
