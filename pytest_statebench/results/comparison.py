"""Holding one run against another: `statebench compare` and the baseline gate."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import fmean

from pytest_statebench.errors import BenchError, some
from pytest_statebench.records.provenance import Provenance
from pytest_statebench.records.result import Role
from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.significance import ALPHA, Pair, estimate

FEWEST_TASKS = 6
"""Five tasks that all change the same way do so by chance once in sixteen."""
_MODELS: dict[Role, str] = {"simulator": "customer's model", "judge": "judges' model"}


@dataclass(frozen=True)
class Comparison:
    pairs: dict[str, Pair]
    """The tasks that were scored in both runs."""
    left_out: list[str]
    """Those that were scored in only one."""
    difference: float
    """In pass@1, b minus a, with every task weighing the same."""
    interval: tuple[float, float]
    p_value: float

    @property
    def rates(self) -> tuple[float, float]:
        a, b = (
            fmean(task.passed / task.scored for task in side)
            for side in zip(*self.pairs.values(), strict=True)
        )
        return a, b

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA

    @property
    def significant_drop(self) -> bool:
        return self.significant and self.difference < 0

    @property
    def changed(self) -> dict[str, Pair]:
        """The largest drop first."""
        changed = (item for item in self.pairs.items() if item[1].change)
        return dict(sorted(changed, key=lambda item: item[1].change))

    @property
    def finding(self) -> str:
        if self.significant:
            return f"a significant {'drop' if self.difference < 0 else 'gain'}"
        return "too few tasks to tell" if len(self.pairs) < FEWEST_TASKS else "no significant difference"

    @property
    def sentence(self) -> str:
        low, high = self.interval
        # Rounding to the nearest would show 0.0496 as 0.050.
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {int(self.p_value * 1000) / 1000:.3f}"
        left_out = f", leaving out {len(self.left_out)} scored in only one run" if self.left_out else ""
        return (
            f"{self.finding}: pass@1 moved {self.difference * 100:+.1f} points over {len(self.pairs)} task(s)"
            f"{left_out} (95% interval {low * 100:+.1f} to {high * 100:+.1f}, {p_value})"
        )


def compare(a: Metrics, b: Metrics) -> Comparison:
    """How `b` differs from `a`. The caller has checked that they measure the same thing."""
    pairs = {task_id: Pair(task, b.tasks[task_id]) for task_id, task in a.tasks.items() if task_id in b.tasks}
    if not pairs:
        raise BenchError("no task was scored in both runs, so there is nothing to compare")
    return Comparison(pairs, sorted(a.tasks.keys() ^ b.tasks.keys()), *estimate(list(pairs.values())))


def check_alike(a: Metrics, b: Metrics) -> None:
    """Refuse two finished runs that differ in more than the agent."""
    first, second = _conditions_of(a), _conditions_of(b)
    for role, label in _MODELS.items():
        # Deployments go by any name, so what the responses called the model counts for more.
        served = [", ".join(metrics.models.get(role, ())) for metrics in (a, b)]
        if all(served):
            first[label], second[label] = served
    differences = _differences(first, second) or _task_differences(
        a.tasks, _task_count(a), b.tasks, _task_count(b)
    )
    if differences:
        raise BenchError(f"the runs cannot be compared, as they differ in {'; '.join(differences)}")


def check_comparable(baseline: Metrics, provenance: Provenance, task_ids: Collection[str]) -> None:
    """Refuse, before a run starts, a baseline that it could not be held against or could never fall below."""
    if not baseline.tasks:
        raise BenchError("nothing was scored in the baseline; name a run that was")
    differences = _differences(_conditions_of(baseline), _conditions(provenance)) or _task_differences(
        baseline.tasks, _task_count(baseline), task_ids, len(task_ids)
    )
    if differences:
        raise BenchError(
            f"the baseline and this run differ in {'; '.join(differences)}. "
            "Use the baseline's settings, or record a new baseline"
        )
    all_failed = TaskTally(passed=0, scored=provenance.last_run)
    if estimate([Pair(task, all_failed) for task in baseline.tasks.values()]).p_value >= ALPHA:
        passing = sum(task.passed > 0 for task in baseline.tasks.values())
        raise BenchError(
            f"the baseline gate could never fail: the baseline passes {passing} task(s), and even failing "
            f"them all would not be significant (that takes {FEWEST_TASKS} or more). "
            "Use more tasks or runs, or gate with min-pass-rate"
        )


def _conditions(provenance: Provenance) -> dict[str, object]:
    """Everything but the agent that decides a score."""
    setup = provenance.setup
    return {
        "domain": setup.domain,
        "protocol": setup.protocol,
        "lock": setup.lock_digest[:12],
        "benchmark version": provenance.benchmark_version,
        "modified STATE-Bench files": ", ".join(provenance.not_pristine),
        _MODELS["simulator"]: setup.simulator_model,
        _MODELS["judge"]: setup.judge_model,
        "judges' reasoning effort": setup.judge_reasoning_effort,
        "overridden fixtures": ", ".join(sorted(set(setup.overridden_fixtures) - {"statebench_agent"})),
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
    }


def _differences(a: Mapping[str, object], b: Mapping[str, object]) -> list[str]:
    found = {
        name: f"{name} ({a[name] or 'none'} against {b[name] or 'none'})"
        for name in a
        if name in b and a[name] != b[name]
    }
    # Another domain or protocol brings another lock and other models, which would only bury the cause.
    return [found[name] for name in ("domain", "protocol") if name in found] or list(found.values())


def _task_count(metrics: Metrics) -> int:
    return max(len(metrics.tasks), metrics.planned // max(1, metrics.num_runs))


def _task_differences(a: Collection[str], planned_a: int, b: Collection[str], planned_b: int) -> list[str]:
    """Metrics name only scored tasks, so one that was void in every run is known by the count alone."""
    if planned_a == planned_b >= len({*a, *b}):
        return []
    sides = {"first": sorted(set(a) - set(b)), "second": sorted(set(b) - set(a))}
    only = "".join(f"; only the {side} has {some(ids)}" for side, ids in sides.items() if ids)
    return [f"tasks ({planned_a} against {planned_b}{only})"]
