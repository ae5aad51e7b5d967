"""Finding the baseline of a gate. A run that is gated on its own folder never becomes that baseline."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_text, write_text
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.reading import read_metrics
from pytest_statebench.results.store import BASELINE, METRICS


@dataclass(frozen=True)
class Baseline:
    metrics: Metrics
    file: Path
    carried_in: Path | None
    """The baseline.json that holds it from run to run, when the baseline's folder is also written to."""

    @classmethod
    def find(cls, path: Path, name: str, output: Path | None, *, several: bool, joins: bool) -> Self:
        """`output` is where the run writes, and `joins` says that it keeps the episodes that are there."""
        path = path / name if several or (path / name).is_dir() else path
        named = (path / METRICS if path.is_dir() else path).resolve()
        carried = named.with_name(BASELINE)
        if named.name in (METRICS, BASELINE) and carried.is_file():
            return cls(read_metrics(carried), carried, carried)
        metrics = read_metrics(path)
        if not output or named != output.resolve() / METRICS:
            return cls(metrics, named, None)
        if joins:
            raise BenchError(
                f"the baseline {path} holds the very episodes that this run would keep, so they would be "
                "compared with themselves; name an earlier run, or start afresh"
            )
        return cls(metrics, named, carried)

    def carry_forward(self, output: Path) -> bool:
        """Called before a run moves the results in `output` aside. Says whether the baseline stays there."""
        if self.carried_in and self.carried_in != self.file:
            write_text(self.carried_in, read_text(self.file))
        return self.carried_in == output.resolve() / BASELINE

    @property
    def advice(self) -> str | None:
        if not self.carried_in:
            return None
        return (
            f"the run of {self.metrics.timestamp[:16]} UTC, kept in {self.carried_in.parent.name}/{BASELINE}. "
            "To set a new one, run without the baseline option, or delete that file to accept these results"
        )
