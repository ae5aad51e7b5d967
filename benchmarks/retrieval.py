"""How often BM25MemoryAgent finds a train task of the same kind, beside random choice.

    python benchmarks/retrieval.py --data path/to/STATE-Bench

The query is each test task's opening message. `task_type` only grades the result: the agent never sees it.
"""

import argparse
import inspect
import sys
from collections import Counter
from contextlib import chdir
from math import comb
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from pytest_statebench.agents.loader import BUNDLED_AGENTS, load_root_agent_class
from pytest_statebench.data.domain import Domain, load_domain
from pytest_statebench.data.learnings import Shelf
from pytest_statebench.domains import BUILT_IN
from pytest_statebench.errors import BenchError
from pytest_statebench.learning.building import Learner
from pytest_statebench.learning.lessons import Lessons
from pytest_statebench.settings import Settings

TOP_K = 3


def measure(domain: Domain) -> tuple[int, float, float]:
    """The number of test tasks, and the share with a hit in the top k for BM25 and for random choice."""
    agent_class = load_root_agent_class("BM25MemoryAgent", root=BUNDLED_AGENTS.parent)
    lessons, shelf = Lessons.read(domain), Shelf.of(agent_class, domain)
    with TemporaryDirectory() as scratch, chdir(scratch):
        Learner(agent_class, Settings(), say=lambda line: None).learn(lessons, shelf, budget=None)
        open_library = vars(inspect.getmodule(agent_class))["open_library"]
        library = open_library(shelf.artifact.absolute())
    kinds = {task_id: domain.task(task_id).task_type for task_id in lessons.trajectories}
    sizes, tests = Counter(kinds.values()), [domain.task(task_id) for task_id in domain.task_ids("test")]
    hits = [
        any(
            kinds[entry["task_id"]] == task.task_type for entry in library.search(task.opening_message, TOP_K)
        )
        for task in tests
    ]
    # Exact, not sampled: the chance that k distinct draws are not all of other kinds.
    chances = [
        1 - comb(len(kinds) - sizes[task.task_type], TOP_K) / comb(len(kinds), TOP_K) for task in tests
    ]
    return len(tests), mean(hits), mean(chances)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="default: the bundled tasks")
    data = parser.parse_args().data
    try:
        rows = {name: measure(load_domain(name, data)) for name in BUILT_IN}
    except BenchError as error:
        sys.exit(f"ERROR: {error}")
    print(f"{'domain':<20}{'tasks':>6}{'BM25':>7}{'random':>8}{'ratio':>7}")
    for name, (count, found, chance) in rows.items():
        print(f"{name:<20}{count:>6}{found:>7.0%}{chance:>8.0%}{found / chance:>7.2f}")


if __name__ == "__main__":
    main()
