"""outputs.zip, in the layout that STATE-Bench's leaderboard takes."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_statebench.audit.verification import Verification
from pytest_statebench.errors import BenchError
from pytest_statebench.files import read_json
from pytest_statebench.redaction import redacted_json
from pytest_statebench.results.eligibility import RUNS
from pytest_statebench.results.store import METRICS


def objections(run: Verification) -> list[str]:
    """Why a sound run is still no submission."""
    metrics = run.metrics
    if metrics.official and metrics.runs != list(range(1, RUNS + 1)):
        return [f"the runs are numbered {', '.join(map(str, metrics.runs))}, not 1 to {RUNS}"]
    return metrics.unofficial_reasons


def write_archive(runs: Sequence[Verification], target: Path) -> int:
    """Pack the files that were verified and no others, and say how many."""
    files: dict[str, Path] = {}
    for run in runs:
        home, domain = run.folder.path, run.metrics.domain
        if Path(domain).name != domain or domain.startswith("."):
            raise BenchError(f"{home} holds results for {domain!r}, which cannot be the name of a folder")
        if f"outputs/{domain}/{METRICS}" in files:
            raise BenchError(f"more than one folder holds results for {domain}; name the one to submit")
        for file in (*map(run.folder.file, run.covered), home / METRICS):
            files[f"outputs/{domain}/{file.relative_to(home).as_posix()}"] = file
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
            draft = Path(scratch, "draft.zip")
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, file in files.items():
                    # STATE-Bench's files were never redacted, and ours only of the keys that were set then.
                    text = redacted_json(read_json(file))
                    archive.writestr(name, text.encode("utf-8", "backslashreplace"))
            draft.replace(target)
    except OSError as error:
        raise BenchError(f"cannot write {target}: {error.strerror}") from None
    return len(files)
