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
        if name in self:
            return _lazy(self[name], lambda: getattr(self._typed(), name))
        if name.startswith("_"):  # `copy` and `pickle` look for their hooks.
            raise AttributeError(name)
        return getattr(self._typed(), name)


def _lazy(value: Any, typed: Callable[[], Any]) -> Any:
    if isinstance(value, list):
        return [_lazy(item, partial(lambda at: typed()[at], at)) for at, item in enumerate(value)]
    return Lazy(value, typed) if isinstance(value, dict) else value
