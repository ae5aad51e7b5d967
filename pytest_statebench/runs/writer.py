"""Pricing and saving each episode of one benchmark, and keeping its row."""

import threading
from collections.abc import Iterable
from pathlib import Path

from pytest_statebench.episodes.verdicts import lost
from pytest_statebench.errors import BenchError, some
from pytest_statebench.identity.agent import edited
from pytest_statebench.lanes.base import Benchmark
from pytest_statebench.records.provenance import Commit
from pytest_statebench.records.result import Result
from pytest_statebench.results.baselines import Baseline
from pytest_statebench.results.in_flight import InFlight
from pytest_statebench.results.judge_versions import for_judge, judge_change
from pytest_statebench.results.metrics import Metrics, Plan, compute_metrics
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.store import OUTPUTS, PARTIAL, ResultsFolder
from pytest_statebench.settings import Settings


class Tally:
    """The rows of a run that saves nothing. Any thread may call it."""

    path: Path | None = None
    moved_to: Path | None = None
    """Where the results that were in the folder went."""

    def __init__(self, benchmark: Benchmark, slots: Iterable[Slot], commit: Commit | None = None) -> None:
        settings = benchmark.settings
        self.slots = dict.fromkeys(slots)
        """What this run was asked to do, in order."""
        self.rows: dict[Slot, Row] = {}
        self.kept: set[Slot] = set()
        self.spent, self.played, self.only_judged = 0.0, 0, 0
        self._selection = {
            "subset": not {slot.task_id for slot in self.slots} >= set(benchmark.split_ids),
            "last_run": max(slot.run for slot in self.slots),
            "commit": commit,
            "stops_at_rate": settings.min_pass_rate if settings.stop_when_decided else None,
        }
        self.provenance = benchmark.provenance.model_copy(update=self._selection)
        self._benchmark, self._prices = benchmark, Prices(settings.prices)
        self._lock, self._open = threading.RLock(), True

    def begin(self, baseline: Baseline | None) -> None:
        pass

    def saved(self, slot: Slot) -> Result | None:
        return None

    def start(self, slot: Slot) -> Result | None:
        """Note that an episode is under way, and return what was saved of it before."""
        saved = self.saved(slot)
        if slot not in self.kept:
            self._note(slot, under_way=True)
            self.only_judged += bool(saved and saved.judgeable)
            self.played += not (saved and saved.judgeable)
        return saved

    def record(self, slot: Slot, result: Result | None, *, final: bool) -> Row | None:
        """Raises OSError when the episode cannot be saved."""
        with self._lock:
            if not self._open:
                return None
            if result:
                result = self._prices.applied_to(self._accepted(slot, result))
                self._save(slot, result, final=final)
                earlier, self.rows[slot] = self.rows.get(slot), Row.of(result, slot.run)
                self.spent += _usd(self.rows[slot]) - _usd(earlier)
            if final:
                self._note(slot, under_way=False)
            return self.rows[slot] if result else None

    def lost(self, slot: Slot, cause: str) -> Result:
        saved = self.saved(slot)
        return saved if saved and saved.scored else lost(saved, self._benchmark.blank(slot), cause)

    def finish(self, reported: Iterable[Row]) -> Metrics:
        """Episodes that end after this are dropped, so that the folder agrees with its metrics."""
        with self._lock:
            self._open = False
        self.rows |= {row.slot: row for row in reported}
        slots = {*self.slots, *self.rows}
        return self._total(
            Plan(self._benchmark.name, self.provenance.split, self._benchmark.split_ids, slots)
        )

    def _accepted(self, slot: Slot, result: Result) -> Result:
        if (differences := self.provenance.differences_from(result.provenance)) or not result.provenance:
            raise BenchError(f"refused {slot}, a result from other settings ({'; '.join(differences)})")
        provenance = result.provenance.model_copy(update=self._selection)
        digest = self._benchmark.task_digest(slot.task_id)
        return result.model_copy(update={"provenance": provenance, "task_digest": digest})

    def _note(self, slot: Slot, *, under_way: bool) -> None:
        pass

    def _save(self, slot: Slot, result: Result, *, final: bool) -> None:
        pass

    def _total(self, plan: Plan) -> Metrics:
        return compute_metrics(self.rows.values(), plan)


class ResultsWriter(Tally):
    """Also saves each episode, in a folder whose lock the caller holds."""

    def __init__(
        self, benchmark: Benchmark, slots: Iterable[Slot], folder: ResultsFolder, commit: Commit | None
    ) -> None:
        """Reads what the run builds on, and refuses what it may not. Nothing is moved until `begin`."""
        super().__init__(benchmark, slots, commit)
        self.path, self._folder, self._in_flight = folder.path, folder, InFlight(folder)
        self._judged_anew: list[Slot] = []
        """The episodes to resume that another version of the rule judge decided."""
        if benchmark.settings.joins:
            self.rows = {row.slot: row for row in folder.rows()}
            for slot in self.slots:
                if slot in self.rows and judge_change(self.rows[slot].provenance, self.provenance):
                    self._judged_anew.append(slot)
                    self.rows[slot] = Row.of(self._for_this_judge(slot), slot.run)
            self.kept = {slot for slot in self.slots if slot in self.rows and self.rows[slot].scored}
            self._refuse_mixing(benchmark.settings)

    def begin(self, baseline: Baseline | None) -> None:
        folder = self._folder
        carried = bool(baseline and baseline.carry_forward(folder.path))
        if not self._benchmark.settings.joins:
            self.moved_to = folder.archive(keep_baseline=carried)
            return
        self.moved_to = folder.archive_foreign_totals(list(self.rows.values()))
        folder.back_up(self._judged_anew)
        for slot in self._judged_anew:
            self._save(slot, self._for_this_judge(slot), final=True)
        found = [self.rows[slot] for slot in self.slots if slot in self.rows]
        folder.back_up(
            row.slot for row in found if row.verdict == "void" and not folder.read(row.slot).judgeable
        )
        self.spent = sum(map(_usd, found))
        self._void_the_lost("the run was killed")

    def saved(self, slot: Slot) -> Result | None:
        return self._folder.read(slot) if slot in self.rows else None

    def finish(self, reported: Iterable[Row]) -> Metrics:
        with self._lock:
            self._void_the_lost("the run ended before the episode did")
            return super().finish(reported)

    def _note(self, slot: Slot, *, under_way: bool) -> None:
        self._in_flight.note(slot, under_way)

    def _save(self, slot: Slot, result: Result, *, final: bool) -> None:
        self._folder.save(result, slot.run, final=final)

    def _total(self, plan: Plan) -> Metrics:
        return self._folder.write_metrics(self.rows.values(), plan)

    def _for_this_judge(self, slot: Slot) -> Result:
        return for_judge(self._folder.read(slot), self.provenance.setup.judge_version)

    def _void_the_lost(self, cause: str) -> None:
        for slot in self._in_flight.slots():
            if slot.task_id in self._benchmark.split_ids and not (result := self.lost(slot, cause)).scored:
                self.record(slot, result, final=True)
        self._in_flight.clear()

    def _refuse_mixing(self, settings: Settings) -> None:
        action = "resume" if settings.resume else "add runs to"
        for provenance in dict.fromkeys(row.provenance for row in self.rows.values()):
            if judge_change(provenance, self.provenance):
                raise BenchError(
                    f"cannot {action} {self.path}: it holds other episodes, which another version of the rule "
                    "judge decided. Run `statebench score --results-dir` on it first, or start afresh"
                )
            differences = self.provenance.differences_from(provenance)
            if provenance and (files := edited(provenance.late_sources)):
                differences.append(f"agent source: {some(files)}")
            if provenance and provenance.remote_agent and not provenance.setup.agent_version:
                raise BenchError(
                    f"cannot {action} {self.path}: its agent is a service that was given no version, so it may "
                    "have changed since. Start afresh, with the agent-version option"
                )
            if differences:
                raise BenchError(
                    f"cannot {action} {self.path}: its results come from other settings "
                    f"({'; '.join(differences)}). Restore those, or start afresh"
                )
        taken = sorted({slot.run for slot in self.rows} & set(settings.runs))
        if taken and not settings.resume:
            raise BenchError(
                f"{self.path} already holds run {some(taken)}; start at a higher number, or resume"
            )


def choose_folder(settings: Settings, name: str, *, whole: bool, several: bool) -> ResultsFolder:
    """The path is absolute, because an agent or a fixture may change the current folder."""
    if settings.output_dir:
        return ResultsFolder((settings.output_dir / name if several else settings.output_dir).absolute())
    folder = ResultsFolder((OUTPUTS / name).absolute())
    return ResultsFolder(folder.path / PARTIAL) if not whole and _holds_a_whole_split(folder) else folder


def _holds_a_whole_split(folder: ResultsFolder) -> bool:
    try:
        recorded = (folder.read(slot).provenance for slot in folder.slots())
        return any(not (provenance and provenance.subset) for provenance in recorded)
    except BenchError:
        return True


def _usd(row: Row | None) -> float:
    return sum(cost.usd for cost in row.cost.values()) if row else 0.0
