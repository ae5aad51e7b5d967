"""The marker, the fixtures and `play` among a project's own tests, when no benchmark is run."""

import traceback
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import pytest

from pytest_statebench.bench.stage import MARKER, Marked, Stage
from pytest_statebench.domains.world import World
from pytest_statebench.errors import BenchError
from pytest_statebench.plugin import secrets
from pytest_statebench.plugin.plan import PREFIX, option_values
from pytest_statebench.redaction import printable
from pytest_statebench.results.played import PlayResult
from pytest_statebench.settings import Option, Settings
from pytest_statebench.variables import load_dotenv

_PLAYS_SHOWN = 3


@contextmanager
def staged(request: pytest.FixtureRequest, options: Iterable[Option]) -> Iterator[Stage]:
    load_dotenv(request.config.rootpath)
    marker = request.node.get_closest_marker("statebench")
    try:
        marked = marker and _marked(*marker.args, **marker.kwargs)
    except TypeError:
        raise BenchError(f"write the marker as {MARKER}, with data= and protocol= if need be") from None
    settings = Settings.parse(option_values(request.config, options), PREFIX)
    outer = Stage.current
    with closing(Stage(marked, settings, request.getfixturevalue)) as Stage.current:
        try:
            yield Stage.current
        finally:
            Stage.current = outer


def _marked(domain: str | World[Any], task: str, *, data: object = None, protocol: object = None) -> Marked:
    if not (isinstance(domain, str | World) and isinstance(task, str)):
        raise TypeError
    return Marked(domain, task, Settings.parse({"data": data, "protocol": protocol}, prefix=""))


def report_with_plays(
    item: pytest.Item, error: BaseException
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Add the conversations behind a failed assertion, and keep our frames and any secret out of the report."""
    plays = _plays_behind(error) if isinstance(error, AssertionError) else []
    said = "".join(str(error).split())
    for played in ([one for one in plays if not one.passed] or plays)[:_PLAYS_SHOWN]:
        if "".join(played.explanation.split()) not in said:
            error.add_note(f"\n{played.explanation}")
    report = yield
    if plays or "_statebench_parts" in getattr(item, "fixturenames", ()):
        if report.failed and report.when == "setup" and isinstance(error, BenchError):
            report.longrepr = printable(str(error))
        secrets.clear(report)
    return report


def _plays_behind(error: BaseException) -> list[PlayResult]:
    """Those in the variables of the failing code, where pytest also keeps the parts of an assertion."""
    values = [
        value for frame, _ in traceback.walk_tb(error.__traceback__) for value in frame.f_locals.values()
    ]
    for value in values.copy():
        values += value.values() if type(value) is dict else value if type(value) in (list, tuple) else ()
    return list({id(value): value for value in values if type(value) is PlayResult}.values())


class NeedsAgentTests:
    """Refuses an agent that no test would play, as a run that lost its domain would otherwise pass."""

    def __init__(self, refusal: str) -> None:
        self._refusal = f"{refusal}, or a test that uses the statebench_agent fixture"
        self._used = False

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._used |= "statebench_agent" in getattr(item, "fixturenames", ())

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        if self._used or session.testsfailed:
            return
        if not hasattr(session.config, "workerinput"):
            raise pytest.UsageError(self._refusal)
        # xdist would take an exception here for a crash.
        items.clear()
        session.config.workeroutput["statebench_refusal"] = True  # type: ignore[attr-defined]

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if getattr(node, "workeroutput", {}).get("statebench_refusal"):
            raise pytest.UsageError(self._refusal)
