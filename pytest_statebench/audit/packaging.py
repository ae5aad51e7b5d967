"""outputs.zip, in the layout that STATE-Bench's leaderboard takes."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_statebench.audit.verification import Verification
from pytest_statebench.errors import BenchError
from pytest_statebench.files import digest_json, read_json
from pytest_statebench.redaction import redacted_json
from pytest_statebench.results.eligibility import RUNS
from pytest_statebench.results.metrics import Metrics
from pytest_statebench.results.store import METRICS

# Each domain has a lock, a world and learnings of its own.
_SHARED_SETUP = {
    "protocol",
    "agent",
    "agent_digest",
    "agent_client",
    "agent_model",
    "agent_reasoning_level",
    "top_k",
    "retry_attempts",
    "simulator_model",
    "judge_model",
    "judge_reasoning_effort",
    "overridden_fixtures",
}


def objections(run: Verification) -> list[str]:
    """Why a sound run is still no submission."""
    metrics = run.metrics
    if metrics.official and metrics.runs != list(range(1, RUNS + 1)):
        return [f"the runs are numbered {', '.join(map(str, metrics.runs))}, not 1 to {RUNS}"]
    return metrics.unofficial_reasons


def disagreements(runs: Sequence[Verification]) -> list[str]:
    """Why the domains are not one submission."""
    entries = [(run.metrics.domain, _entry(run.metrics)) for run in runs]
    lines = []
    for name in dict.fromkeys(name for _, entry in entries for name in entry):
        stated = [(domain, entry[name]) for domain, entry in entries if name in entry]
        if len({value for _, value in stated}) > 1:
            shown = 12 if name.endswith("digest") else None
            values = (f"{str(value or 'none')[:shown]} in {domain}" for domain, value in stated)
            lines.append(f"{name.replace('_', ' ')}: {', '.join(values)}")
    return lines


def _entry(metrics: Metrics) -> dict[str, object]:
    """What all the domains of a submission share, as far as these results record it."""
    setup = metrics.provenance.setup if metrics.provenance else None
    entry: dict[str, object] = {
        "written by": "pytest-statebench" if setup else "STATE-Bench",
        "benchmark version": metrics.benchmark_version,
        "split": metrics.split,
        "runs": metrics.num_runs,
        "track": "learning" if setup and setup.learnings_digest else metrics.track,
        "declared model": str(metrics.agent_model or ""),
    }
    # One deployment's name may stand for another model from one day to the next.
    if answered := metrics.models.get("agent"):
        entry["answering model"] = " and ".join(answered)
    if setup and setup.sources is not None:
        entry["agent source digest"] = digest_json(setup.sources)
    return entry | (setup.model_dump(include=_SHARED_SETUP) if setup else {})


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
