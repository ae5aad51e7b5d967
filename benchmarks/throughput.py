"""How close a run comes to the speed of its models, beside a plain SDK loop over the same requests.

python -m benchmarks.throughput [--data STATE_BENCH_CHECKOUT] [--rounds N] [CASE ...]
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measuring import Usage, measure, model_server

ROOT = Path(__file__).resolve().parents[1]
LATENCY = ("--latency=0.25", "--judge-latency=1")


@dataclass(frozen=True)
class Sample:
    episodes: int
    usage: Usage
    ideal: float | None = None
    passed: int | None = None


@dataclass(frozen=True)
class Workload:
    data: Path
    folder: Path

    def pytest(self, *options: str) -> list[str]:
        benchmark = ["--statebench-domain=customer_support", f"--statebench-data={self.data}"]
        return [sys.executable, "-m", "pytest", "-q", *benchmark, *options]

    def sample(self, usage: Usage, ideal: float | None = None) -> Sample:
        metrics = json.loads((self.folder / "outputs/customer_support/metrics.json").read_bytes())
        total = metrics["aggregate"]
        if metrics["adaptations"]:
            raise SystemExit(f"the requests were not the usual ones: {metrics['adaptations']}")
        if total["scored"] != total["count"]:
            raise SystemExit(f"only {total['scored']} of {total['count']} episodes were scored")
        return Sample(total["count"], usage, ideal, total["passed"])

    def live(self, threads: int, processes: int = 0, runs: int = 5) -> Sample:
        width = (f"--statebench-num-workers={threads}", f"-n{processes}")
        command = self.pytest("--statebench-split=train", f"--statebench-num-runs={runs}", *width)
        in_flight = threads * max(1, processes)
        with model_server(self.data, *LATENCY) as server:
            usage = measure(command, self.folder, server.variables)
            return self.sample(usage, server.summed_latency() / in_flight)

    def baseline(self, in_flight: int, runs: int = 5) -> Sample:
        log = self.folder / "requests.jsonl"
        once = self.pytest("--statebench-split=train", "--statebench-num-runs=1")
        with model_server(self.data, f"--log={log}") as server:
            tasks = self.sample(measure(once, self.folder, server.variables)).episodes
        with model_server(self.data, *LATENCY) as server:
            arguments = map(str, (log, f"{server.url}/v1", runs, in_flight))
            command = [sys.executable, "-m", "benchmarks.sdk_loop", *arguments]
            usage = measure(command, self.folder, {"PYTHONPATH": str(ROOT)})
            return Sample(tasks * runs, usage, server.summed_latency() / in_flight)

    def offline(self) -> Sample:
        return self.sample(measure(Workload(ROOT / "datasets", self.folder).pytest(), self.folder, {}))


@dataclass(frozen=True)
class Case:
    label: str
    play: Callable[[Workload], Sample]
    once: bool = False
    """It takes minutes and is steady, so one round is enough."""


CASES = {
    "offline": Case("offline, one at a time", Workload.offline),
    "baseline": Case("SDK loop, 128 threads", lambda work: work.baseline(128)),
    "threads-128": Case("128 threads", lambda work: work.live(128)),
    "ten-times": Case("128 threads", lambda work: work.live(128, runs=50), once=True),
    "threads-16": Case("16 threads", lambda work: work.live(16), once=True),
    "xdist-2x64": Case("`-n 2` x 64 threads", lambda work: work.live(64, processes=2)),
    "xdist-16": Case("`-n 16`", lambda work: work.live(1, processes=16), once=True),
}


def spread(values: Sequence[float], form: str, unit: str = "") -> str:
    """The median, and then the range if there is one."""
    if not values:
        return ""
    low, middle, high = (format(pick(values), form) for pick in (min, median, max))
    return f"{middle}{unit}" + (f" ({low} to {high})" if low != high else "")


def row(label: str, samples: Sequence[Sample]) -> str:
    cells = (
        label,
        spread([one.episodes for one in samples], ",.0f"),
        f"{median(one.usage.wall for one in samples):.1f} s",
        spread([one.usage.wall / one.ideal for one in samples if one.ideal], ".2f"),
        spread([1000 * one.usage.cpu / one.episodes for one in samples], ".1f", " ms"),
        f"{max(one.usage.peak_mb for one in samples):.0f} MB",
        spread([one.passed for one in samples if one.passed is not None], ",.0f"),
    )
    return f"| {' | '.join(cells)} |"


def table(data: Path, cases: Sequence[Case], rounds: int) -> Iterator[str]:
    """The cases take turns, so that a slow spell of the machine falls on all of them."""
    samples: dict[Case, list[Sample]] = {case: [] for case in cases}
    for number in range(rounds):
        for case in (case for case in cases if not (case.once and number)):
            with TemporaryDirectory() as folder:
                samples[case].append(case.play(Workload(data.resolve(), Path(folder))))
            print(row(case.label, samples[case][-1:]), file=sys.stderr)
    yield "| Run | Episodes | Wall | Wall / ideal | CPU an episode | Peak memory | Passed |"
    yield "| --- " * 7 + "|"
    yield from (row(case.label, taken) for case, taken in samples.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT / "datasets")
    parser.add_argument("--rounds", type=int, default=5, help="of the cases that vary (default: 5)")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (default: all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"there is no case {min(unknown)}")
    chosen = [CASES[name] for name in arguments.cases or CASES]
    print(*table(arguments.data, chosen, arguments.rounds), sep="\n")
