"""One episode's part of a recording: a file for each request, by role, digest and time of asking."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from pytest_statebench.clients.entries import Answer, Entry, Refusal
from pytest_statebench.clients.items import as_sent
from pytest_statebench.clients.meter import Meter
from pytest_statebench.clients.recording import ModelSettings, NotRecorded, Recording, current_recording
from pytest_statebench.errors import AgentError, BenchError
from pytest_statebench.files import digest, read_model
from pytest_statebench.records.usage import ModelCall, Role
from pytest_statebench.redaction import redact_keys

_DIGEST_CHARS = 20
_CURE = "record it with the cache option"


class Tape:
    """Any of the episode's threads may call it."""

    def __init__(self, recording: Recording, benchmark: str, task_id: str, run: int) -> None:
        self.recording = recording
        self.folder = recording.folder / benchmark / task_id / f"run{run}"
        self.miss: str | None = None
        """What a replay lacked. It is kept here because an agent may swallow the error, and carry on."""
        self._asked = Counter[str]()
        self._latest: dict[Meter | Role, Path] = {}
        self._meters: dict[Meter, None] = {}
        self._lock = threading.Lock()

    @contextmanager
    def place(self, request: str, meter: Meter) -> Iterator[Path]:
        """The file for this asking of the request. One that ends in an outage does not count as asked."""
        # Without keys, so that it is the same where they are not set and a reply has a mark in their place.
        name = f"{meter.role}-{digest(redact_keys(request).encode())[:_DIGEST_CHARS]}"
        with self._lock:
            self._meters[meter] = None
            self._asked[name] += 1
            file = self.folder / f"{name}-{self._asked[name]}.json"
        try:
            yield file
        except Exception as error:
            if not (refusal := Refusal.of(error)):
                self._give_back(file)
            elif not self.recording.replays:
                self.keep(file, refusal)
            raise
        self._latest[meter] = self._latest[meter.role] = file

    def find(self, file: Path, meter: Meter) -> Entry | None:
        try:
            return read_model(file, Entry) if file.exists() else None
        except BenchError as error:
            self.damaged(str(error), meter)
            return None

    def damaged(self, problem: str, meter: Meter) -> None:
        problem = problem.replace(str(self.recording.folder), self.recording.name)
        if self.recording.replays:
            raise self._missed(f"{problem}; {_CURE}")
        meter.notes.add(f"a request was sent again, as {problem}")

    def keep(self, file: Path, outcome: Answer | Refusal) -> None:
        kind = "answer" if isinstance(outcome, Answer) else "refusal"
        self.recording.write(file, {"format_version": 1, kind: outcome.model_dump(exclude_defaults=True)})

    def discard(self, asker: Meter | Role) -> None:
        file = self._latest.pop(asker, None)
        if file and not self.recording.replays:
            with suppress(OSError):
                file.unlink()
            self._give_back(file)

    def take_agents_calls(self) -> list[ModelCall]:
        """What the built-in client has answered for the agent since this was last asked."""
        with self._lock:
            meters, self._meters = self._meters, {}
        return [call for meter in meters if meter.role == "agent" for call in meter.calls]

    def rewind(self) -> None:
        """For another try at the episode, which is to get the same replies as far as there are any."""
        self._asked.clear()

    def not_recorded(self, role: Role, ours: ModelSettings, recorded: ModelSettings | None) -> NotRecorded:
        """The error for a request that a replay does not find, with the likeliest cause."""
        if not self.folder.is_dir():
            cause = f"it has nothing for {self.folder.name} of {self.folder.parent.name}"
        elif recorded and str(recorded) != str(ours):
            cause = f"it was recorded with {recorded}, and the variables say {ours}"
        else:
            cause = "a prompt, the agent, an option or the task has changed, or the recording was cut short"
        whose = "customer" if role == "simulator" else role
        return self._missed(f"a request of the {whose} is not in {self.recording.name}: {cause}; {_CURE}")

    def _give_back(self, file: Path) -> None:
        name, _, number = file.stem.rpartition("-")
        with self._lock:
            self._asked[name] -= self._asked[name] == int(number)

    def _missed(self, message: str) -> NotRecorded:
        self.miss = self.miss or message
        return NotRecorded(message)


_current: ContextVar[Tape | None] = ContextVar("tape")


@contextmanager
def playing(tape: Tape | None) -> Iterator[None]:
    """Use the tape for the requests of this thread, and of the roles' threads that are made meanwhile."""
    token = _current.set(tape)
    try:
        yield
    finally:
        _current.reset(token)


def current_tape() -> Tape | None:
    return _current.get(None)


def discard_reply(asker: Meter | Role) -> None:
    """Take the latest reply out of the cache, as it has proved unusable. Or it would be given for ever."""
    if tape := current_tape():
        tape.discard(asker)


def refuse_in_replay() -> None:
    """Called before anything that needs a server."""
    recording = current_recording()
    if recording and recording.replays:
        recording.miss = (
            "a replay cannot answer a request that is made on `client._client`, or outside its episode's thread; "
            "use the client's own methods, and start threads with contextvars.copy_context().run"
        )
        raise NotRecorded(recording.miss)


def as_text(value: object, *, sort: bool = False) -> str:
    try:
        return json.dumps(value, sort_keys=sort, allow_nan=False, default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise AgentError(f"the request is not JSON: {error}") from None


def _plain(value: object) -> object:
    # By name, as the SDK may not be loaded.
    return None if type(value).__name__ in ("NotGiven", "Omit") else as_sent(value)
