"""Hill-climbing on a suite."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pytest_statebench.bench import checked_options
from pytest_statebench.bench.running import bench, is_domain
from pytest_statebench.errors import BenchError
from pytest_statebench.pull.suite import SuiteSource
from pytest_statebench.records.transcript import Json
from pytest_statebench.results.store import ResultsFolder

ROUNDS = "rounds"


def optimize(
    suite: SuiteSource, initial: Any, propose: Callable[[Any, list[Json]], Any], rounds: int, **options: Any
) -> Json:
    """Try `initial`, then up to `rounds` policies from `propose(best so far, history)`. None stops early.

    A policy is kept when it has no void row and improves `pass_rate`, or ties on that and improves
    `mean_score`. Returns the best `policy`, its `result` and the `history`; the first two are None when
    every trial had a void row. `stopped` is why the rounds ended early, if a dead endpoint or the budget did it.
    `options` are those of `run_bench`, and `max_cost` is for all rounds together.
    """
    if not isinstance(rounds, int) or rounds < 0:
        raise BenchError(f"rounds must be a whole number that is not negative, not {rounds!r}")
    mode = {
        name: options.pop(name)
        for name in ("control_mode", "submission", "evidence_class")
        if name in options
    }
    if is_domain(suite) and not (options.get("split") or options.get("tasks")):
        options["split"] = "train"
    settings = checked_options(options)
    home, budget, stopped = settings.output_dir, settings.max_cost, None
    best: Json = {"policy": None, "result": None}
    history: list[Json] = []
    try:
        for number in range(rounds + 1):
            policy = (
                propose(best["policy"] if best["result"] else initial, list(history)) if number else initial
            )
            if number and policy is None:
                break
            this_round = replace(settings, output_dir=home and home / ROUNDS / str(number), max_cost=budget)
            result, run, _ = bench(suite, policy, this_round, "", **mode)
            trial = {"policy": policy, "result": result}
            kept = not result["aggregate"]["void"] and (not best["result"] or _rank(trial) > _rank(best))
            history.append({"round": number, "kept": kept, **trial})
            best, budget = trial if kept else best, budget and budget - run.spent
            if stopped := run.stop.reason:
                break
    finally:
        if home and history:
            _keep_the_best(ResultsFolder(home.absolute()), history)
    return best | {"history": history, "stopped": stopped}


def _rank(trial: Json) -> tuple[float, float]:
    total = trial["result"]["aggregate"]
    return total["pass_rate"], total["mean_score"]


def _keep_the_best(folder: ResultsFolder, history: list[Json]) -> None:
    with folder.locked():
        folder.archive()
        for best in [trial for trial in history if trial["kept"]][-1:]:
            source = folder.path / ROUNDS / str(best["round"])
            shutil.copytree(source, folder.path, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
