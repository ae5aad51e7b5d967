"""One run's `memory_dir` under `online`, with the copies that let an episode be taken back."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_statebench.data.learnings import artifact_digest
from pytest_statebench.errors import BenchError, InfrastructureError
from pytest_statebench.files import digest_json

EMPTY = digest_json({})


class Memory:
    """A state of the folder is known by its digest, which each result records."""

    def __init__(self, home: Path) -> None:
        self.path, self._copies = home / "memory", home / ".checkpoints"

    def has(self, state: str) -> bool:
        return state == EMPTY or any(copy.name == state == _digest(copy) for copy in self._copies.glob("*"))

    def restore(self, state: str) -> None:
        with self._guarded():
            if _digest(self.path) != state:
                if not self.has(state):
                    raise BenchError("its last copy has been changed or removed; start afresh")
                if self.path.exists():
                    shutil.rmtree(self.path)
                if state != EMPTY:
                    shutil.copytree(self._copies / state, self.path, symlinks=True)
            self.path.mkdir(parents=True, exist_ok=True)

    def keep(self) -> str:
        """Copy the folder as it is now, and return that state."""
        with self._guarded():
            draft = self._copies / "draft"
            if (state := _digest(self.path)) == EMPTY or (self._copies / state).exists():
                return state
            shutil.rmtree(draft, ignore_errors=True)
            shutil.copytree(self.path, draft, symlinks=True)
            # Of the copy, as an agent that ran out of time may still be writing.
            state = _digest(draft)
            shutil.rmtree(self._copies / state, ignore_errors=True)
            draft.rename(self._copies / state)
            return state

    def forget_all_but(self, state: str) -> None:
        for copy in self._copies.glob("*"):
            if copy.name != state:
                shutil.rmtree(copy, ignore_errors=True)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (BenchError, OSError) as error:
            raise InfrastructureError(f"cannot keep the memory in {self.path}: {error}", fatal=True) from None


def _digest(folder: Path) -> str:
    """Hidden files and empty folders count too."""
    paths = [Path(parent, name) for parent, folders, files in os.walk(folder) for name in (*folders, *files)]
    return digest_json(
        {path.relative_to(folder).as_posix(): path.is_file() and artifact_digest(path) for path in paths}
    )
