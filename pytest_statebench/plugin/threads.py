"""`num-workers`: many episodes in flight in one process, on pytest's public hooks.

pytest caches fixtures per process, so items cannot run on threads. Their episodes can. Each item is visited
twice: once to set up its fixtures, which starts the episode, and once, when that has ended, to report it.
"""

from collections import deque
from itertools import groupby
from queue import SimpleQueue

import pytest

from pytest_statebench.plugin.job import JOB
from pytest_statebench.plugin.reporting import prepare_job

_STARTING = pytest.StashKey[bool]()
_SETUP_ERROR = pytest.StashKey[BaseException]()
_RERAISE = (KeyboardInterrupt, pytest.exit.Exception)


class Threads:
    def __init__(self, in_flight: int) -> None:
        self._limit = in_flight

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.testsfailed:
            return None  # pytest's own loop reports the collection errors.
        # Module by module, so that a module-scoped fixture outlives every episode that uses it.
        modules = [list(items) for _, items in groupby(session.items, key=lambda item: item.parent)]
        for items, following in zip(modules, [*modules[1:], None], strict=False):
            self._run_module(session, items, following[0] if following else None)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """The first visit, which logs nothing. It goes through this hook so that its wrappers stay whole."""
        if not item.stash.get(_STARTING, False):
            return None
        hooks = item.ihook
        phases = (
            pytest.CallInfo.from_call(lambda: hooks.pytest_runtest_setup(item=item), "setup", _RERAISE),
            pytest.CallInfo.from_call(
                lambda: hooks.pytest_runtest_teardown(item=item, nextitem=nextitem), "teardown", _RERAISE
            ),
        )
        if errors := [phase.excinfo.value for phase in phases if phase.excinfo]:
            item.stash[_SETUP_ERROR] = errors[0]
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        # Setting a failed item up again would corrupt the fixture cache for every later one.
        if _SETUP_ERROR in item.stash:
            raise item.stash[_SETUP_ERROR]

    def _run_module(
        self, session: pytest.Session, items: list[pytest.Item], after: pytest.Item | None
    ) -> None:
        visit = session.config.hook.pytest_runtest_protocol
        if len(items) == 1:
            visit(item=items[0], nextitem=after)
            return

        def sibling(item: pytest.Item) -> pytest.Item:
            """As `nextitem`, it has pytest tear down the item's own fixtures and no others."""
            return items[item is items[0]]

        waiting, ended, in_flight = deque(items), SimpleQueue[pytest.Item](), 0
        while waiting or in_flight:
            # Starting comes first, as reporting can wait. A failed setup is reported at once.
            if waiting and in_flight < self._limit:
                item = waiting.popleft()
                if session.shouldfail or session.shouldstop or not prepare_job(item):
                    continue
                item.stash[_STARTING] = True
                visit(item=item, nextitem=sibling(item))
                item.stash[_STARTING] = False
                if item.stash[JOB].started:
                    item.stash[JOB].done.add_done_callback(lambda _, item=item: ended.put(item))  # type: ignore[misc]
                    in_flight += 1
                    continue
            else:
                item = ended.get()
                in_flight -= 1
            visit(item=item, nextitem=sibling(item) if waiting or in_flight else after)
