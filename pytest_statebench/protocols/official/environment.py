"""A checkout's tools, behind our environment's interface."""

from copy import deepcopy
from typing import Any, NoReturn

from pytest_statebench.domains.environment import Environment
from pytest_statebench.errors import AgentError
from pytest_statebench.records.diff import Snapshot, StateDiff
from pytest_statebench.records.transcript import Json, plain


class CheckoutEnvironment(Environment):
    """The agent sees only results that the checkout's tools gave. A call that gets none fails the episode."""

    def __init__(self, theirs: Any, schemas: list[Json], their_diff: Any) -> None:
        self._theirs, self._their_diff = theirs, their_diff
        self._answered = False
        super().__init__(schemas)

    def call(self, name: str, arguments: Json) -> Json:
        with self._lock:
            self._answered = False
            result = super().call(name, arguments)
            if not self._answered:
                self._fail(f"the checkout's tool {name} was not run: {result['error']}")
            return result

    def diff(self) -> StateDiff:
        # Through JSON, because STATE-Bench scores the diff that it has saved.
        return StateDiff(**plain(self._their_diff.compute(self._start, self.snapshot()).to_dict()))

    def _snapshot(self) -> Snapshot:
        snapshot: Snapshot = deepcopy(self._theirs.get_full_snapshot())
        return snapshot

    def _run(self, name: str, arguments: Json) -> Json:
        sent = f"{arguments!r:.200}"
        try:
            result: Json = self._theirs.tool_handlers[name](arguments)
        except Exception as error:
            self._fail(f"the checkout's tool {name} raised {error!r} on the arguments {sent}")
        self._answered = True
        return result

    def _fail(self, message: str) -> NoReturn:
        self.failure = AgentError(message)
        raise self.failure
