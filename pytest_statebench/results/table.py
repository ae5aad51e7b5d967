"""Several runs against the first, as figures. `tabulate` reads no file, and `Table` is the form of `--json`."""

from collections.abc import Sequence
from operator import not_
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from pytest_statebench.errors import BenchError
from pytest_statebench.records.learned import LearningCost
from pytest_statebench.records.provenance import Commit
from pytest_statebench.results.aggregate import all_runs_pass, pass_rate_interval
from pytest_statebench.results.comparison import Comparison, check_alike, compare
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.rows import Replayed
from pytest_statebench.results.significance import ALPHA, estimate
from pytest_statebench.results.summary import describe_replayed, learning_warnings


class Measured(NamedTuple):
    """One domain of one run."""

    metrics: Metrics
    seconds: float | None = None
    """The mean time of a scored episode, which only trajectories tell."""


class Entrant(NamedTuple):
    name: str
    domains: Sequence[Measured]

    @property
    def is_one_run(self) -> bool:
        """A parent folder may also hold several runs of one domain."""
        return len({one.metrics.domain for one in self.domains}) == len(self.domains)


class Difference(BaseModel):
    """From the first run, with every task weighing the same. All of it is corrected for `Table.comparisons`."""

    pass_rate: float
    tasks: int
    finding: Literal["drop", "gain", "too few runs", "not significant"]
    p_on_these_tasks: float
    p_on_tasks_like_these: float
    """Both are two-sided, and significant below 0.05."""
    interval: tuple[float, float]
    """For tasks like these. All of a table's hold together 95% of the time."""


class TableRow(BaseModel):
    run: str
    domain: str | None
    """Null for the row that pools the domains."""
    agent: str
    commits: list[Commit]
    planned: int
    scored: int
    pass_rate: float
    pass_rate_interval: tuple[float, float]
    pass_all_runs: float | None
    ux: float | None
    cost_usd: float | None
    """The agent's, for an episode, with replayed calls at what they first cost."""
    seconds: float | None
    replayed: Replayed | None
    """Of every role, over the whole run."""
    learning_cost: LearningCost | None = Field(default=None, exclude_if=not_)
    """Of building the agent's learnings."""
    difference: Difference | None


class Table(BaseModel):
    format_version: Literal[1] = 1
    num_runs: int
    """The N of pass^N: the fewest that any run has."""
    comparisons: int
    rows: list[TableRow]
    """Domain by domain and then pooled, each with the first run first."""
    warnings: list[str]

    @property
    def groups(self) -> dict[str | None, list[TableRow]]:
        return {row.domain: [one for one in self.rows if one.domain == row.domain] for row in self.rows}


def tabulate(entrants: Sequence[Entrant]) -> Table:
    """Of the domains that the later runs have. Raises BenchError for a run that cannot be held against the first."""
    first, *others = entrants
    runs = [_by_domain(entrant) for entrant in entrants]
    paired = [
        {domain: _paired(first.name, runs[0], entrant.name, one) for domain, one in run.items()}
        for entrant, run in zip(others, runs[1:], strict=True)
    ]
    domains = [domain for domain in runs[0] if any(domain in run for run in runs[1:])]
    shared = [domain for domain in domains if all(domain in run for run in runs)]
    groups: dict[str | None, list[str]] = {domain: [domain] for domain in domains}
    if len(shared) > 1:
        groups[None] = shared
    count = sum(set(group) <= run.keys() for group in groups.values() for run in runs[1:])
    num_runs = min(run[domain].metrics.num_runs for run in runs for domain in domains if domain in run)
    rows, warnings = [], []
    for label, group in groups.items():
        for entrant, run, comparisons in zip(entrants, runs, [{}, *paired], strict=True):
            if set(group) <= run.keys():
                against = {domain: comparisons[domain] for domain in group if comparisons}
                difference = _difference(against, count) if against else None
                rows.append(_row(entrant.name, label, [run[one] for one in group], num_runs, difference))
            if label and label in run:
                found = caveats(run[label].metrics)
                found += [f"is paired in part: {note}" for note in _notes(comparisons.get(label))]
                warnings += [f"{entrant.name}{f' in {label}' * (len(domains) > 1)} {text}" for text in found]
    if None in groups and shared != domains:
        warnings.append(f"only the domains that every run has are pooled: {', '.join(shared)}")
    return Table(num_runs=num_runs, comparisons=count, rows=rows, warnings=warnings)


def agent_of(metrics: Metrics) -> str:
    agent = metrics.provenance.setup.agent if metrics.provenance else None
    model = metrics.agent_model.model_name if metrics.agent_model else None
    return " on ".join(dict.fromkeys(filter(None, (agent, model)))) or "unknown"


def caveats(metrics: Metrics) -> list[str]:
    """What any comparison has to say of a run. Each follows the run's name."""
    unscored, cost = metrics.planned - metrics.aggregate.scored, metrics.cost.get("agent")
    found = {
        f"is partial ({metrics.stopped_early})": metrics.stopped_early,
        f"has {unscored} void or unscored episode(s), which are left out": unscored,
        **{f"is to be read with care: {warning}": True for warning in learning_warnings(metrics)},
        "has episodes of unknown cost, taken to be like the rest": cost and cost.known and cost.unknown,
        f"replayed {describe_replayed(metrics)}; cost per episode is at first cost": metrics.replayed,
    }
    return [caveat for caveat, applies in found.items() if applies]


def _notes(comparison: Comparison | None) -> list[str]:
    return comparison.notes if comparison else []


def _by_domain(entrant: Entrant) -> dict[str, Measured]:
    if not entrant.is_one_run:
        raise BenchError(f"{entrant.name} holds several runs of one domain; name each run's own folder")
    return {one.metrics.domain: one for one in entrant.domains}


def _paired(first: str, baselines: dict[str, Measured], name: str, run: Measured) -> Comparison:
    if not (baseline := baselines.get(run.metrics.domain)):
        raise BenchError(f"{name} has a run of {run.metrics.domain}, but {first} has none to hold it against")
    try:
        check_alike(baseline.metrics, run.metrics)
        return compare(baseline.metrics, run.metrics)
    except BenchError as error:
        raise BenchError(f"{name} against {first}: {error}") from None


def _difference(by_domain: dict[str, Comparison], count: int) -> Difference:
    """By Bonferroni's correction, which holds however the comparisons depend on each other."""
    pairs = {
        f"{domain}/{task}": pair for domain, one in by_domain.items() for task, pair in one.pairs.items()
    }
    pooled = Comparison(pairs, [], ALPHA / 2 / count)
    interval, p_value = estimate(list(pairs.values()), ALPHA / count)
    findings = {
        "drop": pooled.significant_drop,
        "gain": pooled.significant_gain,
        "too few runs": pooled.large_drop,
    }
    return Difference(
        pass_rate=pooled.difference,
        tasks=len(pairs),
        finding=next((finding for finding, applies in findings.items() if applies), "not significant"),
        p_on_these_tasks=min(1.0, 2 * count * pooled.p_value),
        p_on_tasks_like_these=min(1.0, count * p_value),
        interval=interval,
    )


def _row(
    name: str, domain: str | None, parts: Sequence[Measured], num_runs: int, difference: Difference | None
) -> TableRow:
    every = [part.metrics for part in parts]
    tasks = [task for metrics in every for task in metrics.tasks.values()]
    weights = [metrics.aggregate.scored for metrics in every]
    always = all_runs_pass(tasks, num_runs)
    replayed = [one for metrics in every for one in metrics.replayed.values()]
    learned = [one.learning.learned.cost for one in every if one.learning and one.learning.learned]

    def mean(values: Sequence[float | None]) -> float | None:
        """Over episodes. One domain that does not know leaves it unknown."""
        known = [value for value in values if value is not None]
        return round(fmean(known, weights), 6) if len(known) == len(values) else None

    return TableRow(
        run=name,
        domain=domain,
        agent=", ".join(dict.fromkeys(map(agent_of, every))),
        commits=list(dict.fromkeys(commit for metrics in every for commit in metrics.commits)),
        planned=sum(metrics.planned for metrics in every),
        scored=sum(weights),
        pass_rate=sum(task.passed for task in tasks) / sum(task.scored for task in tasks),
        pass_rate_interval=pass_rate_interval(tasks) or (0, 1),
        pass_all_runs=fmean(always) if always else None,
        ux=mean([metrics.metrics.get("mean_ux_score") for metrics in every]),
        cost_usd=mean(list(map(_mean_cost, every))),
        # A replayed call takes no time, so such a run would look quick.
        seconds=None if replayed else mean([part.seconds for part in parts]),
        replayed=sum(replayed, Replayed()) if replayed else None,
        learning_cost=sum(learned, LearningCost()) if learned else None,
        difference=difference,
    )


def _mean_cost(metrics: Metrics) -> float | None:
    """STATE-Bench's key counts an episode of unknown cost as free, which would flatter a run that is partly priced."""
    usd, cost = metrics.metrics.get("mean_cost_usd"), metrics.cost.get("agent")
    return usd * (cost.known + cost.unknown) / cost.known if usd and cost and cost.known else usd
