"""The folder of `cache` and `replay`: which one is in use, and the settings that it was recorded with."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal

from pydantic import BaseModel, Field

from pytest_statebench.errors import BenchError, InfrastructureError
from pytest_statebench.files import read_model, write_json
from pytest_statebench.records.provenance import RequestSettings
from pytest_statebench.settings import Settings

ROLES = ("AGENT", "EVAL")


class NotRecorded(InfrastructureError):
    """A replay needs something that its folder does not hold."""

    def __init__(self, *args: object, fatal: bool = True) -> None:
        super().__init__(*args, fatal=fatal)


class ModelSettings(BaseModel):
    """All that shapes a role's requests. It has no address and no key."""

    format_version: Literal[1] = 1
    provider: str
    api: str
    models: list[str] = Field(min_length=1)
    requests: RequestSettings | None = None

    def __str__(self) -> str:
        return ", ".join(map(str, filter(None, [",".join(self.models), f"API {self.api}", self.requests])))


class Recording:
    def __init__(self, folder: Path, *, replays: bool) -> None:
        self.name, self.folder = str(folder), folder.absolute()
        self.replays = replays
        """Nothing is sent, and nothing is written."""
        self.miss: str | None = None
        """What was asked for on a thread of no episode. Any episode may have depended on it."""
        self._settings: dict[str, ModelSettings] = {}
        if replays:
            files = {role: self._settings_file(role) for role in ROLES}
            self._settings = {
                role: read_model(at, ModelSettings) for role, at in files.items() if at.exists()
            }
            if not self._settings:
                raise BenchError(f"{folder} holds no recording to replay; make one with the cache option")
            return
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise BenchError(
                f"cannot keep replies in {folder}: {error.strerror}; name another cache"
            ) from None

    def settings(self, role: str) -> ModelSettings | None:
        return self._settings.get(role)

    def note_settings(self, role: str, settings: ModelSettings) -> None:
        """Called once a model has answered, so that a misspelt name replaces nothing."""
        if role not in self._settings:
            self.update(self._settings_file(role), settings)
            self._settings[role] = settings

    def expect(self, role: str, settings: ModelSettings) -> None:
        """Note a role that may never be asked anything, as a replay has to know that a model played it."""
        if not (self.replays or self._settings_file(role).exists()):
            with suppress(InfrastructureError):  # The first reply will meet it too, and stop the run.
                self.update(self._settings_file(role), settings)

    def update(self, file: Path, content: BaseModel) -> None:
        """Write a file, unless it says that already."""
        with suppress(BenchError):
            if read_model(file, type(content)) == content:
                return
        self.write(file, content.model_dump())

    def write(self, file: Path, content: object) -> None:
        try:
            write_json(file, content)
        except OSError as error:
            message = f"cannot keep replies in {self.name}: {error.strerror}"
            raise InfrastructureError(message, fatal=True) from None

    def _settings_file(self, role: str) -> Path:
        return self.folder / f"settings.{role.lower()}.json"


_current: ContextVar[Recording | None] = ContextVar("recording")
_open: list[Recording] = []


@contextmanager
def recording_for(settings: Settings) -> Iterator[None]:
    """A front holds this from before it reads any model's variables until its run has ended."""
    folder = settings.replay or settings.cache
    recording = Recording(folder, replays=bool(settings.replay)) if folder else None
    token = _current.set(recording)
    _open.extend(filter(None, [recording]))
    try:
        yield
    finally:
        _current.reset(token)
        if recording:
            _open.remove(recording)


def current_recording() -> Recording | None:
    """That of this thread's run. An agent's own threads belong to the latest run, so a replay holds for them."""
    return _current.get(next(reversed(_open.copy()), None))


def replaying() -> Recording | None:
    recording = current_recording()
    return recording if recording and recording.replays else None


def replayed_settings(role: str) -> ModelSettings | None:
    """What stands in for a role's variables in a replay. Once they name a model, they alone decide."""
    recording = replaying()
    return recording.settings(role) if recording and not named_models(role) else None


def named_models(role: str, provider: str | None = None) -> list[str]:
    """The models or the deployments in a role's variables, however incomplete the rest of them are."""
    patterns = {None: r"MODEL|DEPLOYMENTS(_\d+)?", "azure_openai": r"DEPLOYMENTS(_\d+)?"}
    pattern = rf"STATE_BENCH_{role}_({patterns.get(provider, 'MODEL')})"
    variables = sorted(
        (name for name in os.environ if re.fullmatch(pattern, name)), key=lambda x: (len(x), x)
    )
    names = (name.strip() for variable in variables for name in os.environ[variable].split(","))
    return list(dict.fromkeys(filter(None, names)))
