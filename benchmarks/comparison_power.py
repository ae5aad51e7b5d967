"""How often the baseline gate cries wolf, and how large a drop it finds. The figures of docs/comparing.md.

python benchmarks/comparison_power.py
"""

import argparse
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pytest_statebench.errors import ExitStatus
from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.comparison import compare
from pytest_statebench.results.gates import exit_status, run_checks
from pytest_statebench.results.metrics import Metrics, Plan, compute_metrics
from pytest_statebench.results.significance import estimate
from pytest_statebench.settings import Settings

Chances = Callable[[random.Random], tuple[float, float]]
"""Draws a task: its chance of passing under the baseline, and under the new agent."""

MEAN = 0.65
DROPS = (0.05, 0.1, 0.15, 0.2, 0.25)
GATED = Settings(baseline=Path("baseline"), max_void=1)
EMPTY = compute_metrics([], Plan("simulated", "test", [], []))


@dataclass(frozen=True)
class Design:
    tasks: int = 50
    runs: tuple[int, int] = (5, 5)
    void: float = 0.0
    domains: int = 1

    def __str__(self) -> str:
        runs = " against ".join(map(str, dict.fromkeys(self.runs)))
        extras = f", {self.void:.0%} void" * bool(self.void) + f", {self.domains} domains" * (
            self.domains > 1
        )
        return f"{self.tasks} x {runs}{extras}"


def mixed(rng: random.Random) -> float:
    """Many tasks nearly always pass or nearly always fail, and the rest lie between."""
    return rng.betavariate(MEAN * 1.5, (1 - MEAN) * 1.5)


def itself(difficulty: Callable[[random.Random], float]) -> Chances:
    return lambda rng: (chance := difficulty(rng), chance)


def all_slip(drop: float) -> Chances:
    return lambda rng: (chance := mixed(rng), chance * (1 - drop / MEAN))


def some_break(drop: float) -> Chances:
    return lambda rng: (chance := mixed(rng), 0.0 if rng.random() < drop / MEAN else chance)


@cache
def tally(passed: int, scored: int) -> TaskTally:
    return TaskTally(passed=passed, scored=scored)


def play(chances: tuple[float, ...], runs: int, void: float, rng: random.Random) -> Metrics:
    """As much of a run's metrics as a gate reads."""
    tasks = {}
    for number, chance in enumerate(chances):
        if scored := sum(rng.random() >= void for _ in range(runs)) if void else runs:
            tasks[str(number)] = tally(sum([rng.random() < chance for _ in range(scored)]), scored)
    planned, scored = len(chances) * runs, sum(task.scored for task in tasks.values())
    total = EMPTY.aggregate.model_copy(update={"count": planned, "scored": scored, "void": planned - scored})
    return EMPTY.model_copy(update={"tasks": tasks, "num_runs": runs, "planned": planned, "aggregate": total})


def both_runs(design: Design, chances: Chances, rng: random.Random) -> list[Metrics]:
    sides = zip(*(chances(rng) for _ in range(design.tasks)), strict=True)
    return [play(side, runs, design.void, rng) for side, runs in zip(sides, design.runs, strict=True)]


def simulate(design: Design, chances: Chances, trials: int) -> tuple[float, float]:
    """The shares of commands that exit 1 and 10. Any domain but the first is unchanged."""
    rng, statuses = random.Random(0), Counter[ExitStatus]()
    for _ in range(trials):
        checks = []
        for agent in (chances, *[itself(mixed)] * (design.domains - 1)):
            baseline, new = both_runs(design, agent, rng)
            checks += run_checks(new, GATED, baseline, domains=design.domains)
        statuses[exit_status(checks)] += 1
    return statuses[ExitStatus.FAILED] / trials, statuses[ExitStatus.INCONCLUSIVE] / trials


def coverage(design: Design, chances: Chances, truth: float, trials: int) -> float:
    """The share of trials in which the interval for tasks like these holds `truth`."""
    rng = random.Random(0)
    comparisons = (compare(*both_runs(design, chances, rng)) for _ in range(trials))
    intervals = (estimate(list(comparison.pairs.values())).interval for comparison in comparisons)
    return sum(low <= truth <= high for low, high in intervals) / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="for a cell; false alarms get twice as many")
    trials = parser.parse_args().trials

    def row(*cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    print("An unchanged agent, on mixed tasks, all at 50% and all at 95%: exit 1 (exit 10)")
    agents = [itself(mixed), itself(lambda _: 0.5), itself(lambda _: 0.95)]
    designs = [Design(10), Design(runs=(1, 1)), Design(), Design(150), Design(runs=(5, 1))]
    for design in (*designs, Design(void=0.02), Design(void=0.1), Design(domains=3)):
        row(design, *("{:.1%} ({:.1%})".format(*simulate(design, agent, 2 * trials)) for agent in agents))

    print(f"Drops of {DROPS}: exit 1 (exit 10)")
    for design in (Design(runs=(1, 1)), Design(), Design(150), Design(domains=3)):
        for shape in (all_slip, some_break):
            found = (simulate(design, shape(drop), trials) for drop in DROPS)
            row(design, shape.__name__, *("{:.0%} ({:.0%})".format(*shares) for shares in found))

    print("Intervals that hold the true drop")
    for shape in (all_slip, some_break):
        row(Design(), shape.__name__, *(f"{coverage(Design(), shape(d), -d, trials):.1%}" for d in DROPS))


if __name__ == "__main__":
    main()
