"""`num-workers`: many episodes in flight in one process, on pytest's public hooks.

pytest caches fixtures per process, so items cannot run on threads. Their episodes can. Each item is visited
twice: once to set up its fixtures and start the episode, and once, when that has ended, to report it.
"""

from collections import defaultdict
from collections.abc import Iterator
from queue import SimpleQueue

import pytest

from pytest_statebench.plugin.reporting import Reporting, set_up_and_tear_down
from pytest_statebench.runs.job import next_from

_STARTING = pytest.StashKey[bool]()
_SETUP_ERROR = pytest.StashKey[BaseException]()


class Threads:
    def __init__(self, reporting: Reporting, in_flight: int) -> None:
        self._reporting, self._limit = reporting, in_flight

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.testsfailed:
            return None  # pytest's own loop reports the collection errors.
        self.run(session, iter(session.items))
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)
        return True

    def run(self, session: pytest.Session, items: Iterator[pytest.Item]) -> None:
        """Module by module, so that a module-scoped fixture outlives every episode that uses it."""
        by_module: dict[object, list[pytest.Item]] = defaultdict(list)
        for item in session.items:
            by_module[item.parent].append(item)

        def sibling(item: pytest.Item) -> pytest.Item | None:
            """As `nextitem`, it has pytest tear down the item's own fixtures and no others."""
            return next((other for other in by_module[item.parent][:2] if other is not item), None)

        upcoming, ended, in_flight, module = next(items, None), SimpleQueue[pytest.Item](), 0, None
        while (upcoming := None if session.shouldfail or session.shouldstop else upcoming) or in_flight:
            # Starting comes first, as reporting can wait. A failed setup is reported at once.
            if upcoming and in_flight < self._limit and (upcoming.parent is module or not in_flight):
                item, module, upcoming = upcoming, upcoming.parent, next(items, None)
                if self._limit > 1 and sibling(item) and (job := self._reporting.claim(item)):
                    item.stash[_STARTING] = True
                    self.visit(item, sibling(item))
                    item.stash[_STARTING] = False
                    if _SETUP_ERROR not in item.stash:
                        job.start()
                        job.done.add_done_callback(lambda _, item=item: ended.put(item))  # type: ignore[misc]
                        in_flight += 1
                        continue
            else:
                item, in_flight = next_from(ended), in_flight - 1
            self.visit(item, sibling(item) if in_flight else upcoming)

    def visit(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """The first visit, which logs nothing. It goes through this hook so that its wrappers stay whole."""
        if not item.stash.get(_STARTING, False):
            return None
        phases = set_up_and_tear_down(item, nextitem)
        if errors := [phase.excinfo.value for phase in phases if phase.excinfo]:
            item.stash[_SETUP_ERROR] = errors[0]
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        # Setting a failed item up again would corrupt the fixture cache for every later one.
        if _SETUP_ERROR in item.stash:
            raise item.stash[_SETUP_ERROR]
