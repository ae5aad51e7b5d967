"""Two runs side by side, ready for any of the three kinds of output."""

from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

from pytest_statebench.results.aggregate import all_runs_pass
from pytest_statebench.results.comparison import Comparison, check_alike, compare
from pytest_statebench.results.judge_versions import judge_change
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.summary import learning_dollars
from pytest_statebench.results.table import agent_of, caveats


class Line(NamedTuple):
    label: str
    a: str
    b: str
    change: str = ""


@dataclass(frozen=True)
class Contrast:
    a: Metrics
    b: Metrics
    comparison: Comparison

    @classmethod
    def of(cls, a: Metrics, b: Metrics) -> Self:
        check_alike(a, b)
        return cls(a, b, compare(a, b))

    @property
    def figures(self) -> list[Line]:
        a, b = self.a, self.b
        rates, runs = self.comparison.rates, min(a.num_runs, b.num_runs)
        figures = [
            Line("agent", agent_of(a), agent_of(b)),
            Line("scored", f"{a.aggregate.scored} of {a.planned}", f"{b.aggregate.scored} of {b.planned}"),
            _share("pass@1", *rates),
            _share(f"pass^{runs}", self._always(0, runs), self._always(1, runs)),
        ]
        for label, key, form in (
            ("UX", "mean_ux_score", ".2f"),
            ("cost per episode ($)", "mean_cost_usd", ".4f"),
        ):
            first, second = a.metrics.get(key), b.metrics.get(key)
            change = "" if first is None or second is None else f"{second - first:+{form}}"
            figures.append(Line(label, _shown(first, form), _shown(second, form), change))
        if a.commits or b.commits:
            figures.insert(1, Line("commit", *(", ".join(map(str, one.commits)) or "n/a" for one in (a, b))))
        learned = [metrics.learning and metrics.learning.learned for metrics in (a, b)]
        if any(learned):
            costs = [learning_dollars(one.cost) if one else "n/a" for one in learned]
            figures.append(Line("cost of learning", *costs))
        for name in sorted(a.scores.keys() & b.scores.keys()):
            before, after = a.scores[name], b.scores[name]
            figures.append(Line(name, f"{before:.4g}", f"{after:.4g}", f"{after - before:+.4g}"))
        return figures

    @property
    def flips(self) -> list[Line]:
        """The tasks whose pass rate changed, the largest drop first."""
        return [
            Line(
                task_id,
                f"{pair.a.passed}/{pair.a.scored}",
                f"{pair.b.passed}/{pair.b.scored}",
                _points(pair.change),
            )
            for task_id, pair in self.comparison.changed.items()
        ]

    @property
    def warnings(self) -> list[str]:
        change = judge_change(self.a.provenance, self.b.provenance)
        found = [change] if change else []
        for name, metrics in (("the baseline", self.a), ("the new run", self.b)):
            found += [f"{name} {caveat}" for caveat in caveats(metrics)]
        changes = self.comparison.changes
        if changes.added or changes.edited or changes.removed:
            found.append("UX and cost are over all the tasks of each run, which are not the same")
        return found

    def _always(self, side: int, runs: int) -> float | None:
        """The chance that `runs` runs of a task all pass, which is fair to a side that has more runs."""
        settled = all_runs_pass((pair[side] for pair in self.comparison.pairs.values()), runs)
        return fmean(settled) if settled else None


def _share(label: str, a: float | None, b: float | None) -> Line:
    return Line(label, _shown(a, ".1%"), _shown(b, ".1%"), "" if a is None or b is None else _points(b - a))


def _shown(value: float | None, form: str) -> str:
    return "n/a" if value is None else format(value, form)


def _points(change: float) -> str:
    return f"{change * 100:+z.1f} points"
