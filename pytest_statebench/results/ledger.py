"""One run's hold on a results folder: what it keeps of earlier results, and what it adds."""

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_statebench.errors import BenchError, some
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Attempt, Result
from pytest_statebench.results.metrics import Metrics, Plan
from pytest_statebench.results.prices import Prices
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.settings import Settings

OUTPUTS = Path("outputs")
PARTIAL = "partial"


def choose_folder(settings: Settings, provenance: Provenance, *, several: bool) -> ResultsFolder:
    """The path is absolute, because an agent or a fixture may change the current folder."""
    name = provenance.setup.domain
    if settings.output_dir:
        return ResultsFolder((settings.output_dir / name if several else settings.output_dir).absolute())
    folder = ResultsFolder((OUTPUTS / name).absolute())
    if provenance.subset and _holds_a_whole_split(folder):
        return ResultsFolder(folder.path / PARTIAL)
    return folder


def _holds_a_whole_split(folder: ResultsFolder) -> bool:
    try:
        recorded = (folder.read(slot).provenance for slot in folder.slots())
        return any(not (provenance and provenance.subset) for provenance in recorded)
    except BenchError:
        return True


class Ledger:
    """Used only in the process that holds the folder's lock, but from any of its threads."""

    def __init__(
        self, folder: ResultsFolder, provenance: Provenance, split_ids: Sequence[str], settings: Settings
    ) -> None:
        """Reads what the run builds on, and refuses what it may not. Nothing is moved until `begin`."""
        self.folder, self.provenance = folder, provenance
        self.rows: dict[Slot, Row] = {}
        self.slots: dict[Slot, None] = {}
        """What this session was asked to do, in order."""
        self.moved_to: Path | None = None
        self.spent = 0.0
        self._split_ids, self._settings = split_ids, settings
        self._prices = Prices(settings.prices)
        self._joins = settings.resume or settings.num_runs_idx_start > 1
        self._attempts: dict[Slot, list[Attempt]] = {}
        self._lock = threading.Lock()
        self._open = False
        if self._joins:
            self.rows = {row.slot: row for row in folder.rows()}
            self._refuse_mixing()

    def earlier(self) -> Iterable[tuple[Slot, Result]]:
        """For a resume: the results that need no new conversation."""
        for slot, row in self.rows.items() if self._settings.resume else ():
            result = self.folder.read(slot)
            if row.scored or result.judgeable:
                yield slot, result

    def begin(self, slots: Iterable[Slot]) -> None:
        self.slots = dict.fromkeys(slots)
        self._open = True
        # What was really selected, which the options could only suggest.
        subset = not {slot.task_id for slot in self.slots} >= set(self._split_ids)
        last_run = max(slot.run for slot in self.slots)
        self.provenance = self.provenance.model_copy(update={"subset": subset, "last_run": last_run})
        if not self._joins:
            self.moved_to = self.folder.archive()
            return
        found = [slot for slot in self.slots if slot in self.rows]
        self.spent = sum(_usd(self.rows[slot]) for slot in found)
        for slot in (slot for slot in found if self.rows[slot].verdict == "void"):
            result = self.folder.read(slot)
            if not result.judgeable:
                self._attempts[slot] = result.as_attempts()
        self.folder.back_up(self._attempts)

    def record(self, slot: Slot, result: Result) -> Row:
        """Price and save an episode, scored or not yet. Raises OSError when it cannot be saved."""
        if differences := self.provenance.differences_from(result.provenance):
            raise BenchError(f"refused {slot}, a result from other settings ({'; '.join(differences)})")
        attempts = [*self._attempts.get(slot, ()), *result.earlier_attempts]
        with self._lock:
            update = {"earlier_attempts": attempts, "provenance": self.provenance}
            result = self._prices.applied_to(result.model_copy(update=update))
            row = Row.of(result, slot.run)
            if self._open:
                self.folder.save(result, slot.run)
                self.spent += _usd(row) - _usd(self.rows.get(slot))
                self.rows[slot] = row
        return row

    def finish(self) -> Metrics:
        """Episodes that end after this are dropped, so that the folder agrees with its metrics."""
        with self._lock:
            self._open = False
        setup = self.provenance.setup
        plan = Plan(setup.domain, self.provenance.split, self._split_ids, {*self.slots, *self.rows})
        return self.folder.write_metrics(self.rows.values(), plan)

    def _refuse_mixing(self) -> None:
        action = "resume" if self._settings.resume else "add runs to"
        for row in self.rows.values():
            if differences := self.provenance.differences_from(row.provenance):
                raise BenchError(
                    f"cannot {action} {self.folder.path}: its results come from other settings "
                    f"({'; '.join(differences)}). Restore those, or use another output-dir"
                )
        taken = sorted({slot.run for slot in self.rows} & set(self._settings.runs))
        if taken and not self._settings.resume:
            raise BenchError(
                f"{self.folder.path} already holds run {some(taken)}; start at a higher number, or resume"
            )


def _usd(row: Row | None) -> float:
    return sum(cost.usd for cost in row.cost.values()) if row else 0.0
