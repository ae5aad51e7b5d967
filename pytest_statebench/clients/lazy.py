"""A response for the built-in agent, which reads a few fields and should not wait for the SDK to load."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_statebench.records.transcript import Json


class Lazy(Json):
    """A JSON object whose keys read as attributes. Any other attribute is that of the SDK's object for it."""

    def __init__(self, fields: Json, typed: Callable[[], Any]) -> None:
        super().__init__(fields)
        self._typed = typed

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)

        def typed() -> Any:
            return getattr(self._typed(), name)

        return _lazy(self[name], typed) if name in self else typed()


def _lazy(value: Any, typed: Callable[[], Any]) -> Any:
    if isinstance(value, list):
        return [_lazy(item, partial(lambda at: typed()[at], at)) for at, item in enumerate(value)]
    return Lazy(value, typed) if isinstance(value, dict) else value
