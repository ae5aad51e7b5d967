"""A results folder: run<N>/<task_id>.json, per_task_metrics/ and metrics.json."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_model, read_text, write_json, write_text
from pytest_statebench.records.result import Result
from pytest_statebench.redaction import redacted_json
from pytest_statebench.results import upstream
from pytest_statebench.results.metrics import Metrics, Plan, compute_metrics, in_order
from pytest_statebench.results.rows import Row, Slot

METRICS = "metrics.json"
PER_TASK = "per_task_metrics"
REPORT = "report.html"
HISTORY = ".history"


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def file(self, slot: Slot) -> Path:
        return self.path / f"run{slot.run}" / f"{slot.task_id}.json"

    def runs(self) -> list[int]:
        names = (re.fullmatch(r"run([1-9][0-9]*)", path.name) for path in self.path.glob("run*/"))
        return sorted(int(name[1]) for name in names if name)

    def slots(self) -> list[Slot]:
        return [
            Slot(path.stem, run)
            for run in self.runs()
            for path in sorted((self.path / f"run{run}").glob("[!.]*.json"))
        ]

    def read(self, slot: Slot) -> Result:
        result = read_model(self.file(slot), Result)
        if result.task_id != slot.task_id:
            raise BenchError(f"{self.file(slot)} holds the task {result.task_id}; remove or rename the file")
        return result

    def rows(self) -> list[Row]:
        return [Row.of(self.read(slot), slot.run) for slot in self.slots()]

    def save(self, result: Result, run: int) -> None:
        write_text(self.file(Slot(result.task_id, run)), redacted_json(result.to_dict()))

    def write_metrics(self, rows: Iterable[Row], plan: Plan, *, verbose: bool = False) -> Metrics:
        rows = in_order(rows, plan)
        metrics = compute_metrics(rows, plan, verbose=verbose)
        stale = set((self.path / PER_TASK).glob("*.json"))
        for task in upstream.per_task(rows, plan.runs):
            path = self.path / PER_TASK / f"{task['task_id']}.json"
            write_text(path, redacted_json(task))
            stale.discard(path)
        for path in stale:
            path.unlink()
        write_json(self.path / METRICS, metrics.model_dump())
        return metrics

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The system drops the lock when its process dies, however that happens."""
        lock = FileLock(self.path / ".lock", blocking=False, thread_local=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise BenchError(
                f"another run is writing to {self.path}; wait, or use another output-dir"
            ) from None
        except OSError as error:
            raise BenchError(
                f"cannot write to {self.path}: {error.strerror}; use another output-dir"
            ) from None
        try:
            yield
        finally:
            lock.release()

    def archive(self) -> Path | None:
        """Move the results to .history/<time>/, and say where. Files that are not ours stay."""
        names = [METRICS, PER_TASK, REPORT, *(f"run{run}" for run in self.runs())]
        if not (paths := [self.path / name for name in names if (self.path / name).exists()]):
            return None
        target = self._new_history_folder()
        for path in paths:
            path.rename(target / path.name)
        return target

    def back_up(self, slots: Iterable[Slot]) -> Path | None:
        """Copy trajectories that are about to be replaced to .history/<time>/."""
        if not (slots := list(slots)):
            return None
        target = ResultsFolder(self._new_history_folder())
        self.copy_to(target, slots)
        return target.path

    def copy_to(self, target: "ResultsFolder", slots: Iterable[Slot]) -> None:
        for slot in slots:
            write_text(target.file(slot), read_text(self.file(slot)))

    def _new_history_folder(self) -> Path:
        time = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%SZ")
        candidates = (self.path / HISTORY / (f"{time}-{n}" if n > 1 else time) for n in count(1))
        target = next(path for path in candidates if not path.exists())
        target.mkdir(parents=True)
        return target
