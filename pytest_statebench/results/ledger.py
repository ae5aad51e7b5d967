"""One run's hold on a results folder: what it keeps of earlier results, and what it adds."""

import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pytest_statebench.episodes.judging import lost
from pytest_statebench.errors import BenchError, some
from pytest_statebench.identity.agent import edited
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Result
from pytest_statebench.results.baselines import Baseline
from pytest_statebench.results.in_flight import InFlight
from pytest_statebench.results.metrics import Metrics, Plan
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.store import PARTIAL, ResultsFolder
from pytest_statebench.settings import Settings

OUTPUTS = Path("outputs")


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


class Ledger:
    """Used only in the process that holds the folder's lock, but from any of its threads."""

    def __init__(
        self,
        folder: ResultsFolder,
        provenance: Provenance,
        split_ids: Sequence[str],
        slots: Iterable[Slot],
        settings: Settings,
        blank: Callable[[str, int], Result],
    ) -> None:
        """Reads what the run builds on, and refuses what it may not. Nothing is moved until `begin`."""
        self.folder = folder
        self.slots = dict.fromkeys(slots)
        """What this session was asked to do, in order."""
        subset = not {slot.task_id for slot in self.slots} >= set(split_ids)
        last_run = max(slot.run for slot in self.slots)
        self.provenance = provenance.model_copy(update={"subset": subset, "last_run": last_run})
        self.rows: dict[Slot, Row] = {}
        self.moved_to: Path | None = None
        self.spent = 0.0
        self.played = self.judged = 0
        self._split_ids, self._settings, self._blank = split_ids, settings, blank
        self._prices = Prices(settings.prices)
        self._in_flight = InFlight(folder)
        self._lock = threading.RLock()
        self._open = False
        if settings.joins:
            self.rows = {row.slot: row for row in folder.rows()}
            self._refuse_mixing()
        self.kept = {slot for slot in self.slots if slot in self.rows and self.rows[slot].scored}

    def begin(self, baseline: Baseline | None) -> None:
        self._open = True
        carries = bool(
            baseline and baseline.carried_in and baseline.carried_in.parent.samefile(self.folder.path)
        )
        if baseline:
            baseline.carry_forward()
        if not self._settings.joins:
            self.moved_to = self.folder.archive(keep_baseline=carries)
            return
        self.moved_to = self.folder.archive_foreign_totals(list(self.rows.values()))
        found = [slot for slot in self.slots if slot in self.rows]
        voids = (slot for slot in found if self.rows[slot].verdict == "void")
        self.folder.back_up(slot for slot in voids if not self.folder.read(slot).judgeable)
        self.spent = sum(_usd(self.rows[slot]) for slot in found)
        self._void_the_lost("the run was killed")

    def saved(self, slot: Slot) -> Result | None:
        return self.folder.read(slot) if slot in self.rows else None

    def start(self, slot: Slot) -> Result | None:
        """Note that an episode is under way, and return what the folder holds of it."""
        with self._lock:
            saved = self.saved(slot)
            if slot not in self.kept and self._open:
                self._in_flight.note(slot, True)
                self.judged += bool(saved and saved.judgeable)
                self.played += not (saved and saved.judgeable)
        return saved

    def record(self, slot: Slot, result: Result | None, *, final: bool) -> Row | None:
        """Price and save an episode, scored or not yet. Raises OSError when it cannot be saved."""
        with self._lock:
            if not self._open:
                return None
            row = self._save(slot, result) if result else None
            if final:
                self._in_flight.note(slot, False)
            return row

    def lose(self, slot: Slot, cause: str) -> Result:
        """Void an episode whose process is gone, unless its verdict had been saved."""
        saved = self.saved(slot)
        if saved and saved.task_completion_pass is not None:
            return saved
        result = lost(saved, self._blank(*slot), cause)
        self.record(slot, result, final=True)
        return result

    def finish(self) -> Metrics:
        """Episodes that end after this are dropped, so that the folder agrees with its metrics."""
        with self._lock:
            try:
                self._void_the_lost("the run ended before the episode did")
            finally:
                self._open = False
        setup = self.provenance.setup
        plan = Plan(setup.domain, self.provenance.split, self._split_ids, {*self.slots, *self.rows})
        return self.folder.write_metrics(self.rows.values(), plan)

    def _save(self, slot: Slot, result: Result) -> Row:
        made_under = result.provenance
        if (differences := self.provenance.differences_from(made_under)) or not made_under:
            raise BenchError(f"refused {slot}, a result from other settings ({'; '.join(differences)})")
        selection = self.provenance.model_dump(include={"subset", "last_run"})
        result.provenance = made_under.model_copy(update=selection)
        result = self._prices.applied_to(result)
        row = Row.of(result, slot.run)
        self.folder.save(result, slot.run)
        self.spent += _usd(row) - _usd(self.rows.get(slot))
        self.rows[slot] = row
        return row

    def _void_the_lost(self, cause: str) -> None:
        for slot in self._in_flight.slots():
            if slot.task_id in self._split_ids:
                self.lose(slot, cause)
        self._in_flight.clear()

    def _refuse_mixing(self) -> None:
        action = "resume" if self._settings.resume else "add runs to"
        for provenance in dict.fromkeys(row.provenance for row in self.rows.values()):
            differences = self.provenance.differences_from(provenance)
            if provenance and (files := edited(provenance.late_sources)):
                differences.append(f"agent source: {some(files)}")
            if differences:
                raise BenchError(
                    f"cannot {action} {self.folder.path}: its results come from other settings "
                    f"({'; '.join(differences)}). Restore those, or start afresh"
                )
        taken = sorted({slot.run for slot in self.rows} & set(self._settings.runs))
        if taken and not self._settings.resume:
            raise BenchError(
                f"{self.folder.path} already holds run {some(taken)}; start at a higher number, or resume"
            )


def _usd(row: Row | None) -> float:
    return sum(cost.usd for cost in row.cost.values()) if row else 0.0
