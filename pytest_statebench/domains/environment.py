"""One episode's database, behind its tools."""

import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy, deepcopy
from functools import partial
from typing import Any, Self

from pytest_statebench.domains.tools import ToolError
from pytest_statebench.domains.world import World
from pytest_statebench.errors import Abandoned, AgentError, InfrastructureError
from pytest_statebench.records.diff import Snapshot, StateDiff
from pytest_statebench.records.transcript import Json, call_record, plain
from pytest_statebench.records.watching import tool_began

MAX_ARGUMENT_CHARS = 1_000_000
MAX_ARGUMENT_DEPTH = 50
MAX_ARGUMENT_NUMBER = 1e30
_TOOL_GRACE_SECONDS = 10


class Environment(ABC):
    """Runs tool calls one at a time, from any thread, and shares no object with its caller."""

    calls: list[Json]
    """Every call that has run, as `{name, arguments, result}`."""
    failure: Exception | None = None
    """What must end the episode, kept here because an agent may swallow the exception."""

    def __init__(self, schemas: list[Json]) -> None:
        self._schemas = schemas
        self._lock = threading.RLock()
        self._closed = False
        self._start = self._snapshot()
        self.calls = []
        self._on_call: Callable[[Json], None] = lambda call: None
        self._max_calls: int | None = None

    @abstractmethod
    def _run(self, name: str, arguments: Json) -> Json: ...

    @abstractmethod
    def _snapshot(self) -> Snapshot:
        """The scored tables, sharing nothing with the live records."""

    @property
    def tools(self) -> list[Json]:
        """The tools' schemas."""
        return [plain(schema) for schema in self._schemas]

    @property
    def tool_handlers(self) -> dict[str, Callable[[Json], Json]]:
        return {schema["name"]: partial(self.call, schema["name"]) for schema in self._schemas}

    def watch(self, on_call: Callable[[Json], None], max_calls: int) -> None:
        """Tell an episode of every call, those so far included, and hold to its limit."""
        self._on_call, self._max_calls = on_call, max_calls
        for call in self.calls:
            on_call(call)

    def close(self) -> None:
        """Refuse further calls, so that an agent that outlives its episode changes nothing."""
        self._closed = True
        if not self._lock.acquire(timeout=_TOOL_GRACE_SECONDS):
            raise InfrastructureError("a tool of the domain hangs")
        self._lock.release()

    def reopen(self) -> None:
        """Take calls again, from the test that owns it, once its episode has been recorded."""
        self._closed, self._on_call, self._max_calls = False, lambda call: None, None

    def call(self, name: str, arguments: Json) -> Json:
        """Run a tool. Bad arguments, or an unknown name, give `{"error": ...}`."""
        with self._lock:
            if self._closed:
                raise Abandoned
            if len(self.calls) == self._max_calls:
                self.failure = AgentError(f"the agent went past the limit of {self._max_calls} tool calls")
                raise self.failure
            tool_began.set(time.time_ns())
            try:
                text = _as_json(arguments)
            except ToolError as error:
                text, result = "{}", {"error": str(error)}
            else:
                result = self._run(name, json.loads(text))
            self.calls.append(call_record(name, json.loads(text), deepcopy(result)))
            self._on_call(self.calls[-1])
            return deepcopy(result)

    def snapshot(self) -> Snapshot:
        with self._lock:
            return self._snapshot()

    def diff(self) -> StateDiff:
        """What has changed since the start."""
        return deepcopy(StateDiff.compute(self._start, self.snapshot()))


class WorldEnvironment(Environment):
    """An environment of one of our worlds, or of a user's."""

    def __init__(self, world: World[Any], document: Json, now: str) -> None:
        self._database = world.database.load(document, now)
        self._tools = {tool.name: tool for tool in world.tools}
        super().__init__([tool.schema() for tool in world.tools])

    def branch(self) -> Self:
        """A twin, in which a call changes nothing here."""
        with self._lock:
            twin = copy(self)
            twin._database, twin.calls = deepcopy(self._database), list(self.calls)
        twin._lock = threading.RLock()
        return twin

    def _snapshot(self) -> Snapshot:
        snapshot: Snapshot = self._database.snapshot()
        return snapshot

    def _run(self, name: str, arguments: Json) -> Json:
        if name not in self._tools:
            return {"error": f"There is no tool named {name!r}."}
        try:
            return self._tools[name].run(self._database, arguments)
        except ToolError as error:
            return {"error": str(error)}
        except Exception as error:
            self.failure = InfrastructureError(f"the tool {name} has a bug: {error!r}")
            raise self.failure from error


def _as_json(arguments: object) -> str:
    """Keep out what no handler should have to think about: NaN, live objects, absurd sizes."""
    if not isinstance(arguments, dict):
        raise ToolError("The arguments must be a JSON object.")
    _check_limits(arguments, MAX_ARGUMENT_DEPTH)
    try:
        text = json.dumps(arguments, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ToolError(f"The arguments are not JSON: {error}.") from None
    if len(text) > MAX_ARGUMENT_CHARS:
        raise ToolError(f"The arguments are longer than {MAX_ARGUMENT_CHARS:,} characters.")
    return text


def _check_limits(value: object, depth: int) -> None:
    if depth < 0:
        raise ToolError(f"The arguments are nested more than {MAX_ARGUMENT_DEPTH} deep.")
    if isinstance(value, int | float) and abs(value) > MAX_ARGUMENT_NUMBER:
        raise ToolError(f"A number in the arguments is beyond {MAX_ARGUMENT_NUMBER:g}.")
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _check_limits(item, depth - 1)
