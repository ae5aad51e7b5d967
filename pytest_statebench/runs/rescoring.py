"""`statebench score` as a run: its episodes are played already, and its folder is rewritten in place."""

from collections.abc import Collection, Sequence
from typing import Literal

from pytest_statebench.checks.running import with_checks
from pytest_statebench.episodes.judging import score, with_judge_stamp
from pytest_statebench.episodes.verdicts import voided, with_fault, with_verdict
from pytest_statebench.errors import BenchError, some, unknown
from pytest_statebench.lanes.base import Benchmark, Given
from pytest_statebench.lanes.conversations import Conversations
from pytest_statebench.protocols.base import EvalProtocol
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Fault, Result
from pytest_statebench.records.usage import Spend
from pytest_statebench.results.baselines import Baseline
from pytest_statebench.results.metrics import Metrics, Plan
from pytest_statebench.results.reading import SavedRun
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.runs.run import Run
from pytest_statebench.runs.writer import Tally
from pytest_statebench.settings import Settings

Scope = Literal["all", "no_ux", "only_ux", "only_checks", "stamp"]

_UX_KEYS = [name for name in Result.model_fields if name.startswith("ux_")]


class Rescoring(Conversations):
    """What is outside `scope` stays as it was. So does a check that is neither given again nor `dropped`."""

    def __init__(
        self,
        settings: Settings,
        protocol: EvalProtocol,
        folder: ResultsFolder,
        saved: SavedRun,
        scope: Scope,
        dropped: Collection[str] = (),
    ) -> None:
        super().__init__(settings, protocol, agent="saved", simulator_model=None)
        self.folder, self.saved, self.scope = folder, saved, scope
        recorded = saved.rows[0].provenance
        if recorded and recorded.setup.lock_digest != protocol.lock.digest:
            raise BenchError(
                f"the results were played under another lock than that of {protocol.domain.folder.root}; "
                "name their data with --data"
            )
        setups = [row.provenance.setup for row in saved.rows if row.provenance]
        earlier = {name: digest for setup in setups for name, digest in setup.checks.items()}
        self.kept = {name: earlier[name] for name in earlier if name not in (*self.checks, *dropped)}
        """The checks whose saved findings stand, with their digests. Results never choose what is imported."""
        self._all_checks = dict(sorted((self.kept | self.provenance.setup.checks).items()))
        self._check_request(earlier, dropped)

    def _check_request(self, earlier: Collection[str], dropped: Collection[str]) -> None:
        for name in dropped:
            if name not in earlier:
                raise unknown("check", name, earlier or ["none, as the results have no checks"])
            if name in self.checks:
                raise BenchError(
                    f"the check {name} is the world's or is in --checks, so it cannot be dropped"
                )
        changes, rows = self.settings.checks or dropped, self.saved.rows
        if changes and self.scope == "stamp":
            raise BenchError("--no-score changes no verdict, so it cannot go with --checks or --drop-checks")
        if changes and not rows[0].provenance:
            raise BenchError(
                "STATE-Bench's files have no place to say which checks scored them; use `statebench bench "
                "--mode artifact_in --checks`"
            )
        if self.scope == "only_checks" and not (self.checks or dropped):
            raise BenchError("--only-checks has no check to run; name some with --checks")
        if self.kept and self.scope != "stamp" and any(row.verdict is None for row in rows):
            raise BenchError(self._cannot_run(list(self.kept)))

    @staticmethod
    def _cannot_run(names: Sequence[str]) -> str:
        return (
            f"checks of the run are still to be run ({some(names)}); name them in --checks or --drop-checks"
        )

    def _restamped(self, recorded: Provenance) -> Provenance:
        """What an episode's provenance becomes."""
        if self.scope in ("all", "no_ux"):
            recorded = recorded.judged_by(*self.provenance.setup.judges)
        return recorded if self.scope == "stamp" else recorded.checked_by(self._all_checks)

    def slots(self) -> list[Slot]:
        """A resume leaves out what these judges and checks have scored already."""

        def is_done(row: Row) -> bool:
            if not row.provenance:
                return row.scored
            setup = row.provenance.setup
            judged = self.scope == "only_checks" or setup.judges == self.provenance.setup.judges
            return row.scored and judged and setup.checks == self._all_checks

        return [row.slot for row in self.saved.rows if not (self.settings.resume and is_done(row))]

    def play(self, slot: Slot, given: Given) -> Result:
        """The saved result, without the verdicts to ask for again."""
        result, scope = self.folder.read(slot), self.scope
        update: dict[str, object] = dict.fromkeys(_UX_KEYS if scope in ("all", "only_ux") else ())
        update["provenance"] = result.provenance and self._restamped(result.provenance)
        if scope in ("all", "no_ux") and result.finished:
            update |= {"task_requirements_met": None, "task_requirements_details": None}
        if scope != "stamp" and result.finished:
            kept = {name: found for name, found in result.own_checks.items() if name in self.kept}
            update |= {"verdict": None, "task_completion_pass": None, "own_checks": kept}
            if scope != "only_checks" or not _awaits_a_judge(result):
                result = with_fault(result, None)
        return result.model_copy(update=update)

    def score(self, result: Result, given: Given) -> Result:
        if self.scope == "stamp":
            return with_judge_stamp(result, self.protocol)
        task, timeout = self.domain.task(result.task_id), self.settings.timeout
        if self.scope != "only_checks":
            asked = {"requirements": self.scope != "only_ux", "experience": self.scope != "no_ux"}
            result = score(result, self.protocol, task, self.protocol.judge(), timeout, **asked)
        result = with_checks(with_verdict(result), task, self.checks, timeout)
        unseen = [name for name in self.kept if name not in result.own_checks]
        if unseen and result.finished and result.scored:
            return voided(result, Fault(source="harness", message=self._cannot_run(unseen)))
        return result


def _awaits_a_judge(result: Result) -> bool:
    return result.task_requirements_met is None or bool(result.fault and result.fault.source == "judge")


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
        if len({str(row.provenance.setup.checks) for row in self.rows.values() if row.provenance}) > 1:
            raise BenchError("only some episodes have these checks' verdicts; run this again to finish")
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
