"""How close a run comes to the speed of its models, beside a plain SDK loop over the same requests.

python -m benchmarks.throughput [--data STATE_BENCH_CHECKOUT] [CASE ...]
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Usage, measure, model_server

ROOT = Path(__file__).resolve().parents[1]
LATENCY = ("--latency=0.25", "--judge-latency=1")


@dataclass(frozen=True)
class Workload:
    data: Path
    folder: Path

    def pytest(self, *options: str) -> list[str]:
        benchmark = ["--statebench-domain=customer_support", f"--statebench-data={self.data}"]
        return [sys.executable, "-m", "pytest", "-q", *benchmark, *options]

    def passed(self) -> str:
        total = json.loads((self.folder / "outputs/customer_support/metrics.json").read_bytes())["aggregate"]
        return f"{total['passed']} of {total['scored']}"

    def live(self, label: str, in_flight: int, option: str, runs: int = 5) -> str:
        command = self.pytest("--statebench-split=train", f"--statebench-num-runs={runs}", option)
        with model_server(self.data, *LATENCY) as server:
            usage = measure(command, self.folder, server.variables)
            return row(label, 100 * runs, usage, server.summed_latency() / in_flight, self.passed())

    def baseline(self, in_flight: int) -> str:
        log = self.folder / "requests.jsonl"
        with model_server(self.data, f"--log={log}") as server:
            measure(
                self.pytest("--statebench-split=train", "--statebench-num-runs=1"),
                self.folder,
                server.variables,
            )
        with model_server(self.data, *LATENCY) as server:
            command = [
                sys.executable,
                "-m",
                "benchmarks.sdk_loop",
                str(log),
                f"{server.url}/v1",
                "5",
                str(in_flight),
            ]
            usage = measure(command, self.folder, {"PYTHONPATH": str(ROOT)})
            return row(f"SDK loop, {in_flight} threads", 500, usage, server.summed_latency() / in_flight, "")

    def offline(self) -> str:
        command = Workload(ROOT / "datasets", self.folder).pytest()
        return row("offline, one at a time", 250, measure(command, self.folder, {}), None, self.passed())


def row(label: str, episodes: int, usage: Usage, ideal: float | None, passed: str) -> str:
    ratio = f"{usage.wall / ideal:.2f}" if ideal else ""
    cpu = f"{1000 * usage.cpu / episodes:.0f} ms"
    return f"| {label} | {episodes:,} | {usage.wall:.1f} s | {ratio} | {cpu} | {usage.peak_mb:.0f} MB | {passed} |"


CASES: dict[str, Callable[[Workload], str]] = {
    "offline": lambda work: work.offline(),
    "baseline": lambda work: work.baseline(128),
    "threads-128": lambda work: work.live("128 threads", 128, "--statebench-num-workers=128"),
    "ten-times": lambda work: work.live("128 threads", 128, "--statebench-num-workers=128", runs=50),
    "threads-16": lambda work: work.live("16 threads", 16, "--statebench-num-workers=16"),
    "xdist-16": lambda work: work.live("`-n 16`", 16, "-n16"),
}


def table(data: Path, cases: list[str]) -> Iterator[str]:
    yield "| Run | Episodes | Wall | Wall / ideal | CPU an episode | Peak memory | Passed |"
    yield "| --- " * 7 + "|"
    for case in cases:
        with TemporaryDirectory() as folder:
            yield CASES[case](Workload(data.resolve(), Path(folder)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT / "datasets")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (default: all)")
    arguments = parser.parse_args()
    for line in table(arguments.data, arguments.cases or list(CASES)):
        print(line, flush=True)
