"""Reading a run for the table of several."""

from pathlib import Path
from statistics import fmean

from pytest_statebench.results.reading import read_metrics
from pytest_statebench.results.sources import OpenedRun, Source, find_folders, open_run
from pytest_statebench.results.table import Entrant, Measured


def read_entrant(path: Path, source: Source) -> Entrant:
    """From a domain's folder, the parent of several, or a metrics.json."""
    if path.is_file():
        return Entrant(str(path), [Measured(read_metrics(path))])
    domains = [
        measured(open_run(folder, source)) if folder.runs() else Measured(read_metrics(folder.path))
        for folder in find_folders(path)
    ]
    return Entrant(str(path), domains)


def measured(run: OpenedRun) -> Measured:
    seconds = [row.seconds for row in run.rows if row.scored and row.seconds is not None]
    return Measured(run.metrics, fmean(seconds) if seconds else None)
