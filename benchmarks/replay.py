"""How long a recorded `live` run takes again, beside an offline run of the same episodes.

python -m benchmarks.replay [--runs N] [--rounds N]
"""

import argparse
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Usage, measure, model_server
from benchmarks.throughput import ROOT, Workload, spread


def table(folder: Path, runs: int, rounds: int) -> Iterator[str]:
    work = Workload(ROOT / "datasets", folder)

    def play(option: str, variables: Mapping[str, str]) -> tuple[Usage, object]:
        command = work.pytest("--statebench-split=train", f"--statebench-num-runs={runs}", option)
        usage = work.sample(measure(command, folder, variables)).usage
        return usage, json.loads((folder / "outputs/customer_support/metrics.json").read_bytes())["tasks"]

    with model_server(work.data) as server:
        _, recorded = play("--statebench-cache=replies", server.variables)
    # The server is gone, so a request would void its episode, and that ends the benchmark.
    cases = {
        "offline": ("--statebench-protocol=offline", {}),
        "`cache`": ("--statebench-cache=replies", server.variables),
        "`replay`": ("--statebench-replay=replies", {}),
    }
    taken: dict[str, list[Usage]] = {label: [] for label in cases}
    for label in [*cases] * rounds:
        usage, verdicts = play(*cases[label])
        if label != "offline" and verdicts != recorded:
            raise SystemExit(f"{label} did not give the recorded verdicts")
        taken[label].append(usage)
    yield "| Run | Wall | Wall / offline | CPU / offline |"
    yield "| --- " * 4 + "|"
    for label, usages in taken.items():
        pairs = list(zip(usages, taken["offline"], strict=True))
        wall = spread([one.wall / offline.wall for one, offline in pairs], ".2f")
        cpu = spread([one.cpu / offline.cpu for one, offline in pairs], ".2f")
        yield f"| {label} | {spread([one.wall for one in usages], '.1f', ' s')} | {wall} | {cpu} |"
    sizes = [file.stat().st_size for file in (folder / "replies").rglob("*.json")]
    yield f"\nThe recording has {len(sizes):,} files, of {sum(sizes) / 1e6:.1f} MB in all."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1, help="of the 100 train tasks (default: 1)")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print(*table(Path(scratch), arguments.runs, arguments.rounds), sep="\n")
