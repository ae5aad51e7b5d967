"""Running a command, and the model server, under measurement. POSIX only."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    """Of the command and its children, start-up included."""
    peak_mb: float
    """Of its largest process."""


def measure(command: Sequence[str], cwd: Path, variables: Mapping[str, str]) -> Usage:
    env = {name: value for name, value in os.environ.items() if not name.startswith("STATE_BENCH_")}
    began = time.monotonic()
    with (cwd / "output.txt").open("wb") as output:
        process = subprocess.Popen(command, cwd=cwd, env=env | dict(variables), stdout=output, stderr=output)
        _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise SystemExit((cwd / "output.txt").read_text(encoding="utf-8")[-3000:])
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Usage(time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / unit)


@dataclass(frozen=True)
class Server:
    url: str

    @property
    def variables(self) -> dict[str, str]:
        # It looks like a real key, so that searching every result for it is part of what is measured.
        values = {"BASE_URL": f"{self.url}/v1", "MODEL": "gpt-5.4", "API_KEY": "dummy-Zq7Lm2Xv9Rt4Bn6Kd1Wy"}
        return {f"STATE_BENCH_{role}_{name}": values[name] for role in ("AGENT", "EVAL") for name in values}

    def summed_latency(self) -> float:
        with urlopen(f"{self.url}/stats") as response:
            return float(json.load(response)["simulated_latency"])


@contextmanager
def model_server(data: Path, *options: str) -> Iterator[Server]:
    command = [sys.executable, str(Path(__file__).with_name("model_server.py")), f"--data={data}", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Server(process.stdout.readline().strip())
        finally:
            process.terminate()
