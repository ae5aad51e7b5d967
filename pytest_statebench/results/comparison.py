"""Holding one run against another: `statebench compare` and the baseline gate."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple, Self

from pytest_statebench.errors import BenchError, some
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.transcript import Json
from pytest_statebench.records.usage import Role
from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.pairing import TaskChanges
from pytest_statebench.results.significance import (
    ALPHA,
    Pair,
    estimate,
    mean_change,
    p_of_drop,
    p_of_gain,
    runs_to_tell,
)

FEWEST_TASKS = 6
"""Five tasks that all change the same way do so by chance once in sixteen."""
LARGE_DROP = 0.2
"""One this large is never taken for no change, however few the runs."""
_MODELS: dict[Role, str] = {"simulator": "customer's model", "judge": "judges' model"}


@dataclass(frozen=True)
class Comparison:
    pairs: dict[str, Pair]
    """The unchanged tasks that were scored in both runs."""
    left_out: list[str]
    """Those that were scored in only one."""
    level: float
    """The one-sided p below which a change on these tasks is significant."""
    changes: TaskChanges = field(default_factory=TaskChanges)

    @cached_property
    def difference(self) -> float:
        """In pass@1, b minus a, with every task weighing the same."""
        return mean_change(self._pairs)

    @property
    def rates(self) -> tuple[float, float]:
        a, b = (
            fmean(task.passed / task.scored for task in side)
            for side in zip(*self.pairs.values(), strict=True)
        )
        return a, b

    @property
    def p_value(self) -> float:
        """On these tasks, and one-sided: of a drop or of a gain, whichever is smaller."""
        return min(self._p_of_drop, self._p_of_gain)

    @property
    def significant_drop(self) -> bool:
        return self._p_of_drop < self.level

    @property
    def significant_gain(self) -> bool:
        return self._p_of_gain < self.level

    @property
    def large_drop(self) -> bool:
        # To the digit that is shown.
        return round(self.difference, 3) <= -LARGE_DROP

    @property
    def changed(self) -> dict[str, Pair]:
        """The largest drop first."""
        changed = (item for item in self.pairs.items() if item[1].change)
        return dict(sorted(changed, key=lambda item: item[1].change))

    @property
    def on_these_tasks(self) -> str:
        """Did the agent get worse or better here? The gate's question."""
        finding, advice = "no significant difference", ""
        if self.significant_drop or self.significant_gain:
            finding = f"a significant {'drop' if self.significant_drop else 'gain'}"
        elif self.large_drop:
            finding, advice = "too few runs to tell", f"; at these rates, {self._runs_to_tell()}"
        left_out = f", leaving out {len(self.left_out)} scored in only one run" if self.left_out else ""
        return (
            f"on these tasks, {finding}: pass@1 moved {self.difference * 100:+.1f} points over "
            f"{len(self.pairs)} task(s){left_out} (one-sided {show_p(self.p_value)}, significant below "
            f"{self.level:.2g}){advice}"
        )

    @property
    def on_tasks_like_these(self) -> str:
        """Would the change carry over to other tasks of the kind?"""
        (low, high), p_value = estimate(self._pairs)
        finding = "too few tasks to tell" if len(self.pairs) < FEWEST_TASKS else "no significant difference"
        if p_value < ALPHA:
            finding = f"a significant {'drop' if self.difference < 0 else 'gain'}"
        return (
            f"on tasks like these, {finding}: 95% interval {low * 100:+.1f} to {high * 100:+.1f} points "
            f"(two-sided {show_p(p_value)})"
        )

    @property
    def notes(self) -> list[str]:
        return [f"the tasks have changed, and only the unchanged ones are paired: {self.changes}"] * bool(
            self.changes
        )

    @property
    def answers(self) -> list[str]:
        return [self.on_these_tasks, self.on_tasks_like_these, *self.notes]

    @property
    def _pairs(self) -> list[Pair]:
        return list(self.pairs.values())

    @cached_property
    def _p_of_drop(self) -> float:
        return p_of_drop(self._pairs)

    @cached_property
    def _p_of_gain(self) -> float:
        return p_of_gain(self._pairs)

    def _runs_to_tell(self) -> str:
        alone, both = (runs_to_tell(self._pairs, self.level, both=both) for both in (False, True))
        if alone is None:
            return f"more runs of the new agent alone cannot tell, but {both or 'more'} runs of both would"
        return f"{alone} runs of the new agent would tell" + (
            f", or {both} of both" if both and both < alone else ""
        )


def compare(a: Metrics, b: Metrics, *, domains: int = 1) -> Comparison:
    """How `b` differs from `a`. The caller has checked that they measure the same thing."""
    changes = task_changes(a, b)
    before, after = changes.unchanged_before(a.tasks), changes.unchanged_after(b.tasks)
    pairs = {task_id: Pair(task, after[task_id]) for task_id, task in before.items() if task_id in after}
    if not pairs:
        raise BenchError("no task was scored in both runs, so there is nothing to compare")
    return Comparison(pairs, sorted(before.keys() ^ after.keys()), _level(domains), changes)


def task_changes(a: Metrics, b: Metrics) -> TaskChanges:
    return _changes(a, _Side.of(b)) or TaskChanges()


def enough_scored(scored: int, tasks: int) -> bool:
    """A baseline gate needs nine tenths of the tasks scored on both sides."""
    return 10 * scored >= 9 * tasks


def could_fall(tasks: Iterable[tuple[TaskTally, int]], domains: int) -> bool:
    """Would it be significant to fail every new run? Takes each task's baseline and number of new runs."""
    return p_of_drop([Pair(task, TaskTally(passed=0, scored=runs)) for task, runs in tasks]) < _level(domains)


def task_count(metrics: Metrics) -> int:
    """Scored or not."""
    return max(len(metrics.tasks), metrics.planned // max(1, metrics.num_runs))


def check_alike(a: Metrics, b: Metrics) -> None:
    """Refuse two finished runs that differ in more than the agent and a few tasks."""
    first, second = _conditions_of(a), _conditions_of(b)
    for role, label in _MODELS.items():
        # Deployments go by any name, so what the responses called the model counts for more.
        served = [", ".join(metrics.models.get(role, ())) for metrics in (a, b)]
        if all(served):
            first[label], second[label] = served
    if differences := _differences(first, second, a, _Side.of(b)):
        raise BenchError(f"the runs cannot be compared, as they differ in {'; '.join(differences)}")


def check_comparable(
    baseline: Metrics,
    provenance: Provenance,
    task_ids: Collection[str],
    digest_of: Callable[[str], str | None] = lambda task_id: None,
    *,
    domains: int = 1,
) -> None:
    """Refuse, before a run starts, a baseline that it could not be held against or could never fall below."""
    if baseline.stopped_early:
        raise BenchError(
            f"the baseline is partial ({baseline.stopped_early}). Finish it with resume and without "
            "stop-when-decided, or record a new one"
        )
    if not baseline.tasks:
        raise BenchError("nothing was scored in the baseline; name a run that was")
    if baseline.learning and (baseline.learning.leaked_tasks or baseline.learning.over_time):
        raise BenchError("the baseline's agent learned from the tasks that it was scored on; name another")
    digests = {task_id: digest for task_id in task_ids if (digest := digest_of(task_id))}
    run = _Side(provenance, task_ids, len(task_ids), digests)
    if differences := _differences(_conditions_of(baseline), _conditions(provenance), baseline, run):
        raise BenchError(
            f"the baseline and this run differ in {'; '.join(differences)}. "
            "Use the baseline's settings, or record a new baseline"
        )
    changes = _changes(baseline, run) or TaskChanges()
    paired, tasks = changes.unchanged_before(baseline.tasks).values(), task_count(baseline)
    if not enough_scored(len(paired), tasks):
        raise BenchError(
            f"the baseline scored only {len(paired)} of {tasks} tasks{' as they are now' * bool(changes)}, and a "
            "gate needs nine tenths. Finish the baseline with resume, or record a new one"
        )
    if not could_fall(((task, provenance.last_run) for task in paired), domains):
        raise BenchError(
            f"the baseline gate could never fail: the baseline passes {sum(task.passed for task in paired)} "
            "episode(s), and even failing every one would not be significant. Use more tasks or runs, or gate "
            "with min-pass-rate"
        )


class _Side(NamedTuple):
    """The run that is held against a baseline, whether it is over or about to start."""

    provenance: Provenance | None
    task_ids: Collection[str]
    planned: int
    digests: Mapping[str, str]

    @classmethod
    def of(cls, metrics: Metrics) -> Self:
        return cls(metrics.provenance, metrics.tasks, task_count(metrics), metrics.task_digests)


def _changes(baseline: Metrics, run: _Side) -> TaskChanges | None:
    """None unless the two have different locks, and record enough to tell what became of each task."""
    a, b = baseline.provenance, run.provenance
    if not (a and b and a.lock_parts and b.lock_parts) or a.setup.lock_digest == b.setup.lock_digest:
        return None
    if baseline.tasks.keys() - baseline.task_digests.keys() or set(run.task_ids) - run.digests.keys():
        return None
    return TaskChanges.between(baseline.task_digests, run.digests)


def _level(domains: int) -> float:
    """Shared out, so that the domains of one command together raise no more false alarms than one."""
    return ALPHA / 2 / domains


def show_p(p_value: float) -> str:
    # Rounding to the nearest would show 0.0496 as 0.050.
    return "p < 0.001" if p_value < 0.001 else f"p = {int(p_value * 1000) / 1000:.3f}"


def _conditions(provenance: Provenance) -> dict[str, object]:
    """Everything but the agent that decides a score."""
    setup = provenance.setup
    return {
        "domain": setup.domain,
        "protocol": setup.protocol,
        "lock": setup.lock_digest[:12],
        **({"world's code": setup.world_digest[:12]} if setup.world_digest else {}),
        "benchmark version": provenance.benchmark_version,
        "modified STATE-Bench files": ", ".join(provenance.not_pristine),
        _MODELS["simulator"]: setup.simulator_model,
        _MODELS["judge"]: setup.judge_model,
        "judges' reasoning effort": setup.judge_reasoning_effort,
        "customer's request settings": setup.simulator_settings,
        "judges' request settings": setup.judge_settings,
        "overridden fixtures": ", ".join(sorted(set(setup.overridden_fixtures) - {"statebench_agent"})),
        "checks": ", ".join(f"{name} {digest}" for name, digest in setup.checks.items()),
        "retry-attempts": setup.retry_attempts,
    }


def _conditions_of(metrics: Metrics) -> dict[str, object]:
    if metrics.provenance:
        return _conditions(metrics.provenance)
    # STATE-Bench's own files record little, and are taken to follow its rules.
    version = (metrics.evaluation_protocol_id or "").removeprefix("state_bench_v").rpartition("_")[0]
    return {
        "domain": metrics.domain,
        "protocol": "official",
        "benchmark version": version or metrics.benchmark_version,
        "modified STATE-Bench files": "",
        "overridden fixtures": "",
        "checks": "",
    }


def _differences(a: Json, b: Json, baseline: Metrics, run: _Side) -> list[str]:
    """Why the two cannot be compared. `a` and `b` are their conditions."""
    changes = _changes(baseline, run)
    if changes is None:
        return _unlike(a, b) or _task_differences(
            baseline.tasks, task_count(baseline), run.task_ids, run.planned
        )
    assert baseline.provenance
    assert run.provenance
    a, b = (
        conditions | provenance.lock_parts | {"lock": None, "split": provenance.split}
        for conditions, provenance in ((a, baseline.provenance), (b, run.provenance))
    )
    if differences := _unlike(a, b):
        return differences
    if changes.removed and run.provenance.subset:
        return [f"tasks (only the first has {some(changes.removed)}, and the second is part of a split)"]
    kept, tasks = len(changes.unchanged_before(baseline.task_digests)), len(baseline.task_digests)
    if not enough_scored(kept, tasks):
        return [f"tasks (only {kept} of {tasks} are unchanged, and it takes nine tenths: {changes})"]
    return []


def _unlike(a: Json, b: Json) -> list[str]:
    found = {
        name: f"{name} ({a[name] or 'none'} against {b[name] or 'none'})"
        for name in a
        if name in b and a[name] != b[name]
    }
    # Another domain or protocol brings another lock and other models, which would only bury the cause.
    return [found[name] for name in ("domain", "protocol") if name in found] or list(found.values())


def _task_differences(a: Collection[str], planned_a: int, b: Collection[str], planned_b: int) -> list[str]:
    """Metrics name only scored tasks, so one that was void in every run is known by the count alone."""
    if planned_a == planned_b >= len({*a, *b}):
        return []
    sides = {"first": sorted(set(a) - set(b)), "second": sorted(set(b) - set(a))}
    only = "".join(f"; only the {side} has {some(ids)}" for side, ids in sides.items() if ids)
    return [f"tasks ({planned_a} against {planned_b}{only})"]
