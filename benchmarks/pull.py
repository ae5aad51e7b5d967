"""Steps and episodes a second in the pull lane, beside a bare loop over the same environments.

    python benchmarks/pull.py

Both sides play the same episodes with the same policy. Times are the process's CPU seconds, all threads.
A second table has what training costs under `offline`: a reset, a branch, and steps under each reward.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

import pytest_statebench as sb
from pytest_statebench.domains import BUILT_IN
from pytest_statebench.pull.benchmark import SuiteBenchmark
from pytest_statebench.pull.policies import load_policy
from pytest_statebench.pull.rollout import REWARDS, Rollout
from pytest_statebench.settings import Settings

TASKS = 10


def balance(obs: Any) -> int:
    return int(0.1 * obs[0] + 0.5 * obs[1] + 10 * obs[2] + 2 * obs[3] > 0)


def bare(env: Any, spec: dict[str, Any], policy: Callable[[Any], Any]) -> int:
    (state, obs), done, steps = env.reset(spec), False, 0
    while not done:
        state, obs, _, done, _ = env.step(state, policy(obs))
        steps += 1
    return steps


def driven(benchmark: SuiteBenchmark) -> int:
    result = benchmark.play_and_score("task")
    assert result.reward
    assert result.verdict == "pass", result.reward.explanation
    return int(result.reward.components["steps"])


def a_second(work: Callable[[], object], seconds: float) -> float:
    began, count = time.process_time(), 0
    while (spent := time.process_time() - began) <= seconds or not count:
        work()
        count += 1
    return count / spent


def median_rates(sides: Sequence[Callable[[], object]], seconds: float, rounds: int) -> list[float]:
    rates = [[a_second(side, seconds) for side in sides] for _ in range(rounds)]
    return list(map(median, zip(*rates, strict=True)))


def measure(kind: str, spec: dict[str, Any], seconds: float, rounds: int) -> str:
    env = sb.make_env(kind, protocol="offline") if kind == "statebench" else sb.make_env(kind)
    policy = balance if kind == "gymnasium" else None
    suite = {"tasks": [{"id": "task", "env": {"kind": kind, "spec": spec}}]}
    benchmark = SuiteBenchmark(Settings(protocol="offline"), suite, load_policy(policy or "reference"))
    sides = partial(bare, env, spec, policy or env.optimal_action), partial(driven, benchmark)
    [steps] = {side() for side in sides}
    alone, ours = median_rates(sides, seconds, rounds)
    figures = "".join(f"{rate * steps:>14,.0f}{rate:>12,.0f}" for rate in (alone, ours))
    return f"{kind:<14}{steps:>7,}{figures}{alone / ours:>8.1f}x"


def each(work: Callable[[Any], object], items: Sequence[Any]) -> None:
    for item in items:
        work(item)


def measure_training(domain: str, seconds: float, rounds: int) -> str:
    """The branches are of each reference play's last state, which has the longest history."""
    plain, dense = (sb.make_env("statebench", protocol="offline", reward=name) for name in REWARDS)
    specs = [{"domain": domain, "task": task} for task in sb.load_domain(domain).task_ids("train")[:TASKS]]
    last_states, steps = [], 0
    for spec in specs:
        following, obs = plain.reset(spec)
        while following is not None:
            state, steps = following, steps + 1
            following, obs, *_ = plain.step(state, plain.optimal_action(obs))
        last_states.append(state)
    sides = [
        partial(each, plain.reset, specs),
        partial(each, Rollout.branch, last_states),
        *(partial(each, partial(bare, env, policy=env.optimal_action), specs) for env in (plain, dense)),
    ]
    resets, branches, *plays = median_rates(sides, seconds, rounds)
    costs = "".join(f"{1000 / (rate * len(specs)):>12.2f}" for rate in (resets, branches))
    return f"{domain:<20}{''.join(f'{rate * steps:>18,.0f}' for rate in plays)}{costs}{resets / branches:>15.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each side in each round")
    parser.add_argument("--rounds", type=int, default=5, help="the median is reported")
    args = parser.parse_args()
    cases: list[tuple[str, dict[str, Any]]] = [
        ("guess_number", {"secret": 71}),
        ("reach_target", {"target": 7}),
        ("reach_target", {"target": 5000, "max_steps": 5000}),
        ("gymnasium", {"id": "CartPole-v1"}),
        ("statebench", {"domain": "travel", "task": sb.load_domain("travel").task_ids()[0]}),
    ]
    rates = "".join(f"{side + ' steps/s':>14}{'episodes/s':>12}" for side in ("bare", "lane"))
    print(f"{'kind':<14}{'steps':>7}{rates}{'cost':>9}")
    for kind, spec in cases:
        print(measure(kind, spec, args.seconds, args.rounds))
    rates = "".join(f"{name + ' steps/s':>18}" for name in REWARDS)
    print(f"\n{'offline':<20}{rates}{'reset ms':>12}{'branch ms':>12}{'branch/reset':>16}")
    for domain in BUILT_IN:
        print(measure_training(domain, args.seconds, args.rounds))


if __name__ == "__main__":
    main()
