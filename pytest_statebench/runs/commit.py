"""The git commit of the project in the current folder."""

import os
import re
import subprocess
from pathlib import Path

from pytest_statebench.records.provenance import Commit
from pytest_statebench.results.store import BASELINE, HISTORY, IN_FLIGHT, METRICS, OUTPUTS, PER_TASK, REPORT

_GIT_SECONDS = 10
_IN_RESULTS = re.compile(
    "|".join([r"run\d+", *map(re.escape, (METRICS, PER_TASK, BASELINE, HISTORY, IN_FLIGHT, ".lock"))])
)


def current_commit() -> Commit | None:
    """None without git, a repository or a first commit."""
    here = Path.cwd()
    if not (root := next((path for path in (here, *here.parents) if (path / ".git").exists()), None)):
        return None
    try:
        head = _git(root, "rev-parse", "--verify", "HEAD").strip()
        status = _git(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    except (OSError, subprocess.SubprocessError):
        return None
    changed = (Path(entry[3:]) for entry in status.split("\0") if entry)
    return Commit(id=head, dirty=not all(_is_left_by_a_run(root, path) for path in changed))


def _git(root: Path, *arguments: str) -> str:
    # Without the optional lock, which a `git commit` in another terminal would trip over.
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(
        command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_GIT_SECONDS
    )
    return os.fsdecode(done.stdout)


def _is_left_by_a_run(root: Path, path: Path) -> bool:
    """Results, recorded replies or bytecode, whether this run's or those of an earlier one in another folder."""
    if path.name == REPORT or "__pycache__" in path.parts or (root / path).is_relative_to(OUTPUTS.resolve()):
        return True
    folder = root
    for name in path.parts:
        if _IN_RESULTS.fullmatch(name) and any((folder / mark).exists() for mark in (".lock", PER_TASK)):
            return True
        if folder != root and any((folder / f"settings.{role}.json").exists() for role in ("agent", "eval")):
            return True
        folder /= name
    return False
