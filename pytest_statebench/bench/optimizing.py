"""Hill-climbing on a suite."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pytest_statebench.bench import run_bench
from pytest_statebench.errors import BenchError
from pytest_statebench.pull.suite import SuiteSource, suite_file
from pytest_statebench.records.transcript import Json
from pytest_statebench.results.store import ResultsFolder

ROUNDS = "rounds"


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
    is_domain = not isinstance(suite, Mapping) and not suite_file(suite)
    if is_domain and not (options.get("split") or options.get("tasks")):
        options["split"] = "train"
    folder = ResultsFolder(Path(given).expanduser()) if (given := options.get("output_dir")) else None
    best: Json = {"policy": None, "result": None}
    history: list[Json] = []
    for number in range(rounds + 1):
        policy = propose(best["policy"] if best["result"] else initial, list(history)) if number else initial
        if number and policy is None:
            break
        if folder:
            options["output_dir"] = folder.path / ROUNDS / str(number)
        trial = {"policy": policy, "result": (result := run_bench(suite, policy, **options))}
        kept = not result["aggregate"]["void"] and (not best["result"] or _rank(trial) > _rank(best))
        history.append({"round": number, "kept": kept, **trial})
        best = trial if kept else best
    if folder:
        with folder.locked():
            folder.archive()
            for trial in [trial for trial in history if trial["kept"]][-1:]:
                source = folder.path / ROUNDS / str(trial["round"])
                shutil.copytree(source, folder.path, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    return best | {"history": history}


def _rank(trial: Json) -> tuple[float, float]:
    total = trial["result"]["aggregate"]
    return total["pass_rate"], total["mean_score"]
