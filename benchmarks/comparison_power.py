"""How often the paired test cries wolf, and how large a drop it finds. The figures of docs/comparing.md.

python benchmarks/comparison_power.py
"""

import argparse
import random
from collections.abc import Callable
from dataclasses import dataclass

from pytest_statebench.results.aggregate import TaskTally
from pytest_statebench.results.significance import ALPHA, Pair, estimate

Chances = Callable[[random.Random], tuple[float, float]]
"""Draws a task: its chance of passing under the baseline, and under the new agent."""

MEAN = 0.65


@dataclass(frozen=True)
class Design:
    tasks: int = 50
    runs: tuple[int, int] = (5, 5)
    void: float = 0.0

    def __str__(self) -> str:
        runs = " against ".join(map(str, dict.fromkeys(self.runs)))
        return f"{self.tasks} x {runs}" + f", {self.void:.0%} void" * bool(self.void)


def mixed(rng: random.Random) -> float:
    """Many tasks nearly always pass or nearly always fail, and the rest lie between."""
    return rng.betavariate(MEAN * 1.5, (1 - MEAN) * 1.5)


def itself(difficulty: Callable[[random.Random], float]) -> Chances:
    return lambda rng: (chance := difficulty(rng), chance)


def all_slip(drop: float) -> Chances:
    return lambda rng: (chance := mixed(rng), chance * (1 - drop / MEAN))


def some_break(drop: float) -> Chances:
    return lambda rng: (chance := mixed(rng), 0.0 if rng.random() < drop / MEAN else chance)


def simulate(design: Design, chances: Chances, truth: float, trials: int) -> tuple[float, float, float]:
    """The shares of trials with a significant difference, a significant drop, and `truth` in the interval."""
    rng = random.Random(0)

    def play(chance: float, runs: int) -> TaskTally:
        scored = sum(rng.random() >= design.void for _ in range(runs))
        return TaskTally(passed=sum(rng.random() < chance for _ in range(scored)), scored=scored)

    differences = drops = covered = 0
    for _ in range(trials):
        pairs = (Pair(*map(play, chances(rng), design.runs)) for _ in range(design.tasks))
        found = estimate([pair for pair in pairs if pair.a.scored and pair.b.scored])
        differences += found.p_value < ALPHA
        drops += found.p_value < ALPHA and found.difference < 0
        covered += found.interval[0] <= truth <= found.interval[1]
    return differences / trials, drops / trials, covered / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials

    print("An agent against itself: significant differences (and drops, which fail a gate)")
    agents = {"mixed": itself(mixed), "all 50%": itself(lambda _: 0.5), "all 95%": itself(lambda _: 0.95)}
    designs = [Design(10), Design(runs=(1, 1)), Design(), Design(150), Design(runs=(5, 1)), Design(void=0.1)]
    for design in designs:
        rates = {name: simulate(design, chances, 0, trials) for name, chances in agents.items()}
        print(
            f"  {design!s:<18}", *(f"{name} {rate[0]:.1%} ({rate[1]:.1%}) " for name, rate in rates.items())
        )

    print("Drops that are found (and intervals that hold the true drop)")
    for design in (Design(runs=(1, 1)), Design(), Design(150)):
        for shape in (all_slip, some_break):
            found = {
                drop: simulate(design, shape(drop), -drop, trials) for drop in (0.05, 0.1, 0.15, 0.2, 0.25)
            }
            cells = (
                f"{drop * 100:.0f} points {rate[1]:.0%} ({rate[2]:.1%}) " for drop, rate in found.items()
            )
            print(f"  {design!s:<8} {shape.__name__:<11}", *cells)


if __name__ == "__main__":
    main()
