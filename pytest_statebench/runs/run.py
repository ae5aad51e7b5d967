"""One run of one or more benchmarks. Every front goes through here, and this knows none of them."""

import signal
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_statebench.agents.factory import CONTROLS
from pytest_statebench.clients.recording import current_recording
from pytest_statebench.errors import BenchError, ExitStatus
from pytest_statebench.lanes.base import Benchmark
from pytest_statebench.records.provenance import Commit
from pytest_statebench.records.result import Result
from pytest_statebench.results.baselines import Baseline
from pytest_statebench.results.comparison import check_comparable
from pytest_statebench.results.gates import Check, exit_status, run_checks
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.runs.commit import current_commit
from pytest_statebench.runs.deciding import Count, decided
from pytest_statebench.runs.exporting import why_not_exported
from pytest_statebench.runs.job import ABORT_SECONDS, Claim
from pytest_statebench.runs.recorded import Coverage
from pytest_statebench.runs.stopping import StopRules, check_priced
from pytest_statebench.runs.writer import ResultsWriter, Tally, choose_folder
from pytest_statebench.settings import Settings


@dataclass
class Summary:
    """By benchmark. One whose results could not be totalled has no metrics, and a check that says why."""

    metrics: dict[str, Metrics] = field(default_factory=dict)
    checks: dict[str, list[Check]] = field(default_factory=dict)

    @property
    def status(self) -> ExitStatus:
        return exit_status(check for checks in self.checks.values() for check in checks)


class Run(ExitStack):
    """`begin` it, let jobs `claim` and `record` episodes from any thread, `finish` it, and close it."""

    def __init__(
        self, settings: Settings, benchmarks: Iterable[Benchmark], prefix: str, *, saves: bool = True
    ) -> None:
        """`prefix` is how the user spells an option."""
        super().__init__()
        self.settings, self._saves = settings, saves
        self.benchmarks = {benchmark.name: benchmark for benchmark in benchmarks}
        self.tallies: dict[str, Tally] = {}
        self.baselines: dict[str, Baseline] = {}
        self.stop = StopRules(settings)
        self.decided: set[str] = set()
        """The benchmarks of which `stop-when-decided` starts no more episodes. Those in flight go on as ever."""
        self._counts: dict[str, Count] = {}
        self._in_flight: set[tuple[str, Slot]] = set()
        self._changed = threading.Condition()
        self._unsaved = False
        recording = current_recording()
        self.coverage = {name: Coverage(recording, one) for name, one in self.benchmarks.items() if recording}
        for benchmark in self.benchmarks.values():
            setup = benchmark.provenance.setup
            check_priced(setup, settings)
            if settings.gated and benchmark.fell_to_offline and setup.agent not in CONTROLS:
                # A missing CI secret must not turn a build green.
                raise BenchError(
                    "a gate needs a chosen protocol, but no STATE_BENCH_EVAL_* variable is set, so the run fell "
                    f"to `offline`. Set the variables, or pass {prefix}protocol=offline"
                )

    @property
    def spent(self) -> float:
        return sum(tally.spent for tally in self.tallies.values())

    @cached_property
    def _commit(self) -> Commit | None:
        return current_commit()

    def begin(self, selection: Mapping[str, Sequence[Slot]], *, failures_only: bool = False) -> None:
        """Refuse what cannot be measured, and only then move earlier results aside."""
        selection = {name: slots for name, slots in selection.items() if slots}
        tallies = {
            name: self.open(self.benchmarks[name], slots, failures_only) for name, slots in selection.items()
        }
        for name, tally in tallies.items():
            self.benchmarks[name].prepare(list(tally.slots), tally.rows, tally.path)
            if self.settings.baseline:
                self.baselines[name] = baseline = Baseline.find(
                    self.settings.baseline,
                    name,
                    tally.path,
                    several=len(self.benchmarks) > 1,
                    joins=self.settings.joins,
                )
                task_ids = {slot.task_id for slot in (*tally.slots, *tally.rows)}
                digest_of = self.benchmarks[name].task_digest
                check_comparable(
                    baseline.metrics, tally.provenance, task_ids, digest_of, domains=len(tallies)
                )
        if (
            tallies
            and self.settings.gated
            and all(tally.kept == set(tally.slots) for tally in tallies.values())
        ):
            raise BenchError(
                "the resume has nothing left to play or judge, so the gate would not measure the agent as it is "
                "now; drop the resume option"
            )
        if (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        ):
            # A cancelled CI job gets SIGTERM, which would end the process with no total written.
            self.callback(
                signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
            )
        for name, tally in tallies.items():
            tally.begin(self.baselines.get(name))
        self.tallies = tallies
        if self.settings.stop_when_decided:
            self._counts = {name: Count(tally.slots, tally.rows) for name, tally in tallies.items()}
        self.stop.after_spending(self.spent, None)

    def open(self, benchmark: Benchmark, slots: Sequence[Slot], failures_only: bool) -> Tally:
        if not self._saves:
            return Tally(benchmark, slots)
        whole = {slot.task_id for slot in slots} >= set(benchmark.split_ids)
        whole &= not failures_only or len(slots) == len(benchmark.slots())
        folder = choose_folder(self.settings, benchmark.name, whole=whole, several=len(self.benchmarks) > 1)
        self.enter_context(folder.locked())
        return ResultsWriter(benchmark, slots, folder, self._commit)

    def is_stopping(self) -> bool:
        return self.stop.requested

    def claim(self, name: str, slot: Slot) -> Claim | None:
        """None once the run is stopping, or this benchmark is decided."""
        tally = self.tallies[name]
        with self._changed:
            if self.stop.requested or name in self.decided:
                return None
            try:
                claim = Claim(tally.path, tally.start(slot))
            except (BenchError, OSError) as error:
                self._could_not_save(error)
                return None
            if slot not in tally.kept:
                self._in_flight.add((name, slot))
        return claim

    def record(self, name: str, slot: Slot, result: Result | None, *, final: bool) -> Row | None:
        """Save an episode, judged or not yet. None with `final` gives up a claim."""
        row = None
        if result:
            self.watch(name, slot, result)
        try:
            row = self.tallies[name].record(slot, result, final=final)
            self.stop.after_spending(self.spent, row)
        except (BenchError, OSError) as error:
            self._could_not_save(error)
        if final:
            with self._changed:
                # Never before an episode has ended, or a resume could go green without trying the agent.
                if row and self._counts:
                    self._counts[name].add(row)
                    self.decided |= decided(self._counts, self.settings)
                self._in_flight.discard((name, slot))
                self._changed.notify_all()
        return row

    def lose(self, name: str, slot: Slot, cause: str) -> Result:
        """Void an episode whose process died, unless its verdict had been saved."""
        result = self.tallies[name].lost(slot, cause)
        self.record(name, slot, None if result.scored else result, final=True)
        return result

    def finish(self, reported: Mapping[str, Sequence[Row]]) -> Summary:
        """Total the rows that the front reports, with those that were saved and never reached it."""
        self.stop.requested = True
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight, ABORT_SECONDS)
        summary = Summary()
        for name, tally in self.tallies.items():
            baseline = self.baselines[name].metrics if name in self.baselines else None
            try:
                metrics = summary.metrics[name] = tally.finish(reported.get(name, ()))
                checks = run_checks(
                    metrics, self.settings, baseline, domains=len(self.tallies), decided=name in self.decided
                )
            except (BenchError, OSError) as error:
                checks = [Check(ExitStatus.INCONCLUSIVE, f"inconclusive: {error}")]
            unsaved = Check(ExitStatus.INCONCLUSIVE, "inconclusive: not every episode could be saved")
            summary.checks[name] = [unsaved] if self._unsaved else checks
        return summary

    def describe(self, name: str, shown: Callable[[Path], Path] = Path) -> list[str]:
        """What the run did with one benchmark's folder and baseline."""
        tally, baseline = self.tallies[name], self.baselines.get(name)
        resumed = f"kept {len(tally.kept)}, played {tally.played}, only judged {tally.only_judged}"
        table = {
            "results": tally.path and shown(tally.path),
            "earlier": tally.moved_to and f"results were moved to {shown(tally.moved_to)}",
            "resumed": self.settings.resume and resumed,
            "baseline": baseline and baseline.advice,
            "cache": name in self.coverage and self.coverage[name].warning,
            "traces": why_not_exported(),
        }
        return [f"{label:<9}{text}" for label, text in table.items() if text]

    def watch(self, name: str, slot: Slot, result: Result) -> None:
        self.stop.after_episode((name, slot), result)
        if name in self.coverage:
            self.coverage[name].watch(result)

    def _could_not_save(self, error: Exception) -> None:
        self._unsaved = True
        self.stop.request(f"cannot save results: {error}")
