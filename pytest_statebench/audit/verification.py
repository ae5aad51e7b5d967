"""Verifying one results folder.

The folder may be a stranger's, so it has no say in what is imported or where the tasks are read from.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_statebench.audit.checks import Rechecker
from pytest_statebench.audit.differences import differences
from pytest_statebench.audit.episode import EpisodeChecker
from pytest_statebench.audit.origin import check_stamps, lock_of
from pytest_statebench.audit.totals import Claims, Problem, check_gaps, check_metrics, check_per_task
from pytest_statebench.data.domain import Domain, load_domain
from pytest_statebench.data.folder import BUNDLED_SETS
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_model
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Result
from pytest_statebench.results.metrics import Metrics, Plan, check_poolable, compute_metrics
from pytest_statebench.results.reading import PULL, domain_name
from pytest_statebench.results.rows import Row, Slot
from pytest_statebench.results.sources import Source
from pytest_statebench.results.store import METRICS, ResultsFolder


@dataclass(frozen=True)
class Verification:
    folder: ResultsFolder
    metrics: Metrics
    """Worked out from the trajectories, not read from metrics.json."""
    covered: list[Slot]
    """The trajectories that the metrics cover."""
    others: int
    """How many more the folder holds. They are checked too."""
    problems: list[Problem]
    unchecked: list[str]


class _Totals(NamedTuple):
    plan: Plan
    metrics: Metrics
    problems: list[Problem]


def verify(folder: ResultsFolder, source: Source, checks: Sequence[object] = ()) -> Verification:
    rows, problems = _read_rows(folder)
    provenance = rows[0].provenance
    domain = _domain(folder, provenance, source)
    found, unchecked = _check_episodes(folder, rows, domain, checks)
    problems += found

    claims = None
    try:
        claims = read_model(folder.path / METRICS, Claims)
    except BenchError as error:
        problems.append(Problem.unreadable(folder.path / METRICS, error))
    subset = any(row.provenance and row.provenance.subset for row in rows)
    splits = _splits(source, rows, domain, claims)
    plans = (_plan(folder, rows, domain, split, claims, subset=subset) for split in splits)
    totals = [_check_totals(folder, rows, plan, claims, subset=subset) for plan in plans]
    # The split that fits, or else the one that leaves out the fewest trajectories.
    plan, metrics, found = min(
        totals, key=lambda total: (bool(total.problems), -total.metrics.aggregate.count)
    )
    problems += found

    if metrics.aggregate.void:
        unchecked.append(f"that the {metrics.aggregate.void} void episode(s) really met an outage")
    unchecked.append(
        "which agent and models really wrote the messages, what they cost, and what was run before"
    )
    covered = [row.slot for row in rows if row.slot in plan.slots]
    return Verification(folder, metrics, covered, len(rows) - len(covered), problems, unchecked)


def _splits(source: Source, rows: Sequence[Row], domain: Domain | None, claims: Claims | None) -> list[str]:
    """Those that the totals may be of. STATE-Bench records none, and unless told it takes every task."""
    provenance = rows[0].provenance
    if known := source.split or (claims and claims.split) or (provenance and provenance.split):
        return [known]
    assert domain
    present = {row.task_id for row in rows}
    return [split for split in ("test", "train", "all") if present & set(domain.task_ids(split))] or ["test"]


def _check_totals(
    folder: ResultsFolder, rows: Sequence[Row], plan: Plan, claims: Claims | None, *, subset: bool
) -> _Totals:
    metrics = compute_metrics(rows, plan, verbose=bool(claims and "mean_turns" in claims.metrics))
    if not claims:
        return _Totals(plan, metrics, [])
    wrong = list(check_metrics(folder, rows, metrics, subset=subset))
    gaps = check_gaps(folder, plan, claims, totals_agree=not wrong)
    by_task = check_per_task(folder, rows, plan, ours=bool(claims.format_version))
    return _Totals(plan, metrics, [*gaps, *wrong, *by_task])


def _read_rows(folder: ResultsFolder) -> tuple[list[Row], list[Problem]]:
    """The rows of the commonest setup, and what is wrong with every other file."""
    rows, problems = [], []
    for slot in folder.slots():
        try:
            rows.append(Row.of(folder.read(slot), slot.run))
        except BenchError as error:
            problems.append(Problem.unreadable(folder.file(slot), error))
    if not rows:
        first = f" ({problems[0].file.name}: {problems[0].message})" if problems else ""
        raise BenchError(f"{folder.path} holds no readable trajectory{first}; check the folder")

    def setup(row: Row) -> object:
        return row.provenance and row.provenance.setup, str(row.agent_model)

    votes = Counter(map(setup, rows))
    usual, alike = max(rows, key=lambda row: votes[setup(row)]), []
    for row in rows:
        try:
            check_poolable([usual, row])
            alike.append(row)
        except BenchError as error:
            problems.append(Problem(folder.file(row.slot), str(error)))
    return alike, problems


def _domain(folder: ResultsFolder, provenance: Provenance | None, source: Source) -> Domain | None:
    """None for a pull suite."""
    if provenance and provenance.setup.protocol == PULL:
        return None
    # Any other folder that the results name is the submitter's choice.
    data = source.data or (provenance.data if provenance and provenance.data in BUNDLED_SETS else None)
    if not data and (not provenance or provenance.data):
        made_on = f"the data folder {provenance.data}" if provenance else "STATE-Bench's data"
        raise BenchError(f"the results were made on {made_on}; name a copy that you trust with --data")
    domain = load_domain(domain_name(folder, provenance, source.domain), data)
    if provenance and provenance.setup.domain != domain.name:
        raise BenchError(f"the results are for {provenance.setup.domain}, not {domain.name}; check --domain")
    return domain


def _check_episodes(
    folder: ResultsFolder, rows: Sequence[Row], domain: Domain | None, checks: Sequence[object]
) -> tuple[list[Problem], list[str]]:
    """What is wrong, and what cannot be checked."""
    provenance = rows[0].provenance
    if domain:
        lock = lock_of(domain, provenance.setup if provenance else None)
        checker, known = EpisodeChecker(domain, provenance), set(domain.task_ids("all"))
        rechecker = Rechecker(domain, provenance, checks)

    def check(result: Result, run: int) -> Iterator[str]:
        if result.format_version:
            yield from differences(result.run, run, "run")
        if not domain:
            verdict = {"pass": 1, "fail": 0}.get(result.verdict or "")
            yield from differences(result.task_completion_pass, verdict, "task_completion_pass")
        elif result.task_id in known:
            yield from check_stamps(result, lock)
            if result.task_digest:
                yield from differences(result.task_digest, domain.task_digest(result.task_id), "task_digest")
            yield from checker.check(result)
            yield from rechecker.check(result)
        else:
            yield f"{domain.name} has no such task"

    problems = [
        Problem(folder.file(row.slot), message)
        for row in rows
        for message in check(folder.read(row.slot), row.run)
    ]
    if domain:
        return problems, checker.unchecked + rechecker.unchecked
    return problems, [
        "the steps, the rewards and the lock: a pull suite's environment is code, and is not run"
    ]


def _plan(
    folder: ResultsFolder,
    rows: Sequence[Row],
    domain: Domain | None,
    split: str,
    claims: Claims | None,
    *,
    subset: bool,
) -> Plan:
    """What metrics.json says that it covers, as far as it says."""
    provenance = rows[0].provenance
    if domain:
        name, split_ids = domain.name, domain.task_ids(split)
    else:
        assert provenance
        name, split_ids = provenance.setup.domain, list(provenance.suite_tasks)
    runs: Sequence[int] = folder.runs()
    if claims:
        first = runs[0] if runs[-1] > claims.num_runs else 1
        # STATE-Bench counts the run folders that it finds, and skips one that is not there.
        found = runs[: claims.num_runs] if len(runs) >= claims.num_runs else None
        runs = claims.runs or found or range(first, first + claims.num_runs)
    asked = {*(row.task_id for row in rows), *(claims.tasks if claims else ())} if subset else split_ids
    slots = dict.fromkeys(Slot(task_id, run) for run in runs for task_id in split_ids if task_id in asked)
    return Plan(name, split, split_ids, slots)
