"""Hill-climbing on a suite."""

from collections.abc import Callable
from typing import Any

from pytest_statebench.bench import run_bench
from pytest_statebench.errors import BenchError
from pytest_statebench.pull.suite import SuiteSource
from pytest_statebench.records.transcript import Json


def optimize(
    suite: SuiteSource, initial: Any, propose: Callable[[Any, list[Json]], Any], rounds: int, **options: Any
) -> Json:
    """Try `initial`, then up to `rounds` policies from `propose(best so far, history)`. None stops early.

    A policy is kept when it has no void row and improves `pass_rate`, or ties on that and improves
    `mean_score`. Returns the best `policy`, its `result` and the `history`; the first two are None when
    every trial had a void row. `options` go to `run_bench`.
    """
    if not isinstance(rounds, int) or rounds < 0:
        raise BenchError(f"rounds must be a whole number that is not negative, not {rounds!r}")
    best: Json = {"policy": None, "result": None}
    history: list[Json] = []
    for number in range(rounds + 1):
        policy = propose(best["policy"] if best["result"] else initial, list(history)) if number else initial
        if number and policy is None:
            break
        trial = {"policy": policy, "result": (result := run_bench(suite, policy, **options))}
        kept = not result["aggregate"]["void"] and (not best["result"] or _rank(trial) > _rank(best))
        history.append({"round": number, "kept": kept, **trial})
        best = trial if kept else best
    return best | {"history": history}


def _rank(trial: Json) -> tuple[float, float]:
    total = trial["result"]["aggregate"]
    return total["pass_rate"], total["mean_score"]
