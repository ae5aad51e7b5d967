"""Finding the results that a path stands for: one domain's folder, their parent, or a metrics.json."""

from dataclasses import dataclass
from pathlib import Path

from pytest_statebench.data.domain import Domain
from pytest_statebench.errors import BenchError
from pytest_statebench.results.metrics import Metrics, compute_metrics
from pytest_statebench.results.reading import read_metrics, read_run
from pytest_statebench.results.rows import Row
from pytest_statebench.results.store import METRICS, ResultsFolder


@dataclass(frozen=True)
class Source:
    """What the user says about the tasks behind some results."""

    domain: str | None = None
    data: Path | None = None
    split: str | None = None


@dataclass(frozen=True)
class OpenedRun:
    folder: ResultsFolder
    metrics: Metrics
    rows: list[Row]
    domain: Domain | None = None
    """Only when the tasks had to be read."""


def find_folders(path: Path) -> list[ResultsFolder]:
    """`path` itself, or else each domain's folder in it or in its outputs/."""
    if not path.is_dir():
        raise BenchError(f"{path} is not a folder; name one that holds results, such as outputs/travel")
    for candidates in ([path], path.glob("[!.]*/"), path.glob("outputs/[!.]*/")):
        folders = map(ResultsFolder, sorted(candidates))
        if found := [folder for folder in folders if folder.runs() or (folder.path / METRICS).is_file()]:
            return found
    raise BenchError(f"{path} holds no results (run<N>/<task_id>.json), nor do the folders in it")


def open_run(folder: ResultsFolder, source: Source) -> OpenedRun:
    """Our own metrics.json serves while it is in step with the trajectories, so the data may be elsewhere."""
    rows = folder.rows()
    provenance = rows[0].provenance if rows else None
    if provenance and not source.split and (saved := _saved_metrics(folder)) and saved.describes(rows):
        return OpenedRun(folder, saved, rows)
    run = read_run([folder], domain=source.domain, data=source.data, split=source.split)
    return OpenedRun(folder, compute_metrics(run.rows, run.plan), run.rows, run.domain)


def counterpart(metrics: Metrics, others: list[Metrics], where: Path) -> Metrics:
    """The one of `others` to hold `metrics` against. A lone one is taken, so that its difference is named."""
    matching = others if len(others) == 1 else [other for other in others if other.domain == metrics.domain]
    if len(matching) != 1:
        raise BenchError(f"{where} holds {len(matching)} runs of {metrics.domain}; name one run's own folder")
    return matching[0]


def _saved_metrics(folder: ResultsFolder) -> Metrics | None:
    try:
        return read_metrics(folder.path)
    except BenchError:
        return None
