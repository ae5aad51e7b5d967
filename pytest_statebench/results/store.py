"""A results folder: run<N>/<task_id>.json, per_task_metrics/ and metrics.json."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count, filterfalse
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_json, read_model, read_text, validate, write_text
from pytest_statebench.records.result import Result
from pytest_statebench.redaction import redacted_json
from pytest_statebench.results import upstream
from pytest_statebench.results.metrics import Metrics, Plan, compute_metrics, in_order
from pytest_statebench.results.rows import Row, Slot

OUTPUTS = Path("outputs")
METRICS = "metrics.json"
PER_TASK = "per_task_metrics"
REPORT = "report.html"
HISTORY = ".history"
PARTIAL = "partial"
BASELINE = "baseline.json"
IN_FLIGHT = ".in-flight"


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

    def caveats(self) -> list[str]:
        """What someone who is shown these results should know about the folder."""
        partial = ResultsFolder(self.path / PARTIAL)
        found = {
            f"{partial.path} holds a newer run of some tasks, which is not what is shown here; name it to see that": (
                partial.runs() and partial._last_start() > self._last_start()
            ),
            f"a run in {self.path} was killed or is still going, so its cost is only a floor": (
                self.path / IN_FLIGHT
            ).exists(),
        }
        return [caveat for caveat, applies in found.items() if applies]

    def _last_start(self) -> str:
        with suppress(BenchError, ValueError):
            return (
                self.read(max(self.slots(), key=lambda slot: self.file(slot).stat().st_mtime)).started_at
                or ""
            )
        return ""

    def save(self, result: Result, run: int, *, final: bool = True) -> None:
        """A file that is about to be replaced is not indented, which takes Python several times as long."""
        text = redacted_json(result.to_dict(), indent=2 if final else None)
        write_text(self.file(Slot(result.task_id, run)), text)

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
        write_text(self.path / METRICS, redacted_json(metrics.model_dump()))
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

    def archive(self, *, keep_baseline: bool = False) -> Path | None:
        """Move the results to .history/<time>/, and say where. Files that are not ours stay."""
        names = [METRICS, PER_TASK, REPORT, IN_FLIGHT, *(f"run{run}" for run in self.runs())]
        return self._move_to_history(self.path / name for name in names + [BASELINE] * (not keep_baseline))

    def archive_foreign_totals(self, rows: Sequence[Row]) -> Path | None:
        """Move to .history/<time>/ whichever of metrics.json and per_task_metrics/ `rows` do not give."""
        derived = {}
        with suppress(BenchError):
            document = read_json(self.path / METRICS)
            saved = validate(Metrics, document, source=METRICS)
            if saved.describes(rows) and document.keys() <= saved.model_dump().keys():
                tasks = upstream.per_task(sorted(rows, key=lambda row: row.run), saved.runs)
                derived = {self.path / PER_TASK / f"{task['task_id']}.json": task for task in tasks}
                derived[self.path / METRICS] = document

        def is_derived(path: Path) -> bool:
            with suppress(BenchError):
                return path in derived and read_json(path) == derived[path]
            return False

        totals = [self.path / METRICS, *(self.path / PER_TASK).glob("*.json")]
        return self._move_to_history(filterfalse(is_derived, totals))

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

    def _move_to_history(self, paths: Iterable[Path]) -> Path | None:
        if not (paths := [path for path in paths if path.exists()]):
            return None
        target = self._new_history_folder()
        for path in paths:
            moved = target / path.relative_to(self.path)
            moved.parent.mkdir(exist_ok=True)
            path.rename(moved)
        return target

    def _new_history_folder(self) -> Path:
        time = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%SZ")
        candidates = (self.path / HISTORY / (f"{time}-{n}" if n > 1 else time) for n in count(1))
        target = next(path for path in candidates if not path.exists())
        target.mkdir(parents=True)
        return target
