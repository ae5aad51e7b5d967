"""Reading a run for the table of several."""

import sys
from pathlib import Path
from statistics import fmean

from pytest_statebench.redaction import printable
from pytest_statebench.results.reading import read_metrics
from pytest_statebench.results.sources import OpenedRun, Source, find_folders, open_run
from pytest_statebench.results.store import ResultsFolder
from pytest_statebench.results.table import Entrant, Measured


def read_entrant(path: Path, source: Source) -> Entrant:
    """From a domain's folder, the parent of several, or a metrics.json."""
    if path.is_file():
        return Entrant(str(path), [Measured(read_metrics(path))])
    domains = [
        measured(open_run(folder, source)) if folder.runs() else Measured(read_metrics(folder.path))
        for folder in reached_folders(path)
    ]
    return Entrant(str(path), domains)


def reached_folders(path: Path, *, quietly: bool = False) -> list[ResultsFolder]:
    """Without the domains that a run which stopped never got to, so that the others can still be shown."""
    folders = find_folders(path)
    reached = [folder for folder in folders if folder.runs() or read_metrics(folder.path).aggregate.count]
    for folder in folders if reached and not quietly else ():
        if folder not in reached:
            print(printable(f"note: {folder.path} is left out, as none of its episodes ran"), file=sys.stderr)
    return reached or folders


def measured(run: OpenedRun) -> Measured:
    seconds = [row.seconds for row in run.rows if row.scored and row.seconds is not None]
    return Measured(run.metrics, fmean(seconds) if seconds else None)
