"""The names that a world gives to its tables, fields, tools and arguments."""

import inspect
import linecache
import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any, get_args

from pytest_statebench.domains.database import Record
from pytest_statebench.domains.world import World


class Vocabulary:
    def __init__(self, world: World[Any]) -> None:
        self._handlers = {tool.name: tool.handler for tool in world.tools}
        self.arguments = {tool.name: {p.name: p.choices for p in tool.params} for tool in world.tools}
        """By tool: its arguments, each with its choices."""
        self.tables = {
            name: _fields(world.database.model_fields[name].annotation) for name in world.database.tables()
        }
        """By table: the types of its fields, or none when they cannot be known."""
        self.numeric_arguments = {
            (tool.name, p.name)
            for tool in world.tools
            for p in tool.params
            if p.type in ("integer", "number")
        }
        self._words_near = cache(self._read_words_near)

    def holds_a_number(self, table: str, field: str) -> bool:
        return self.tables[table].get(field) in (int, float, int | float, int | None, float | None)

    def field_meant(self, tools: Sequence[str], name: str) -> str | None:
        """The argument or record's field of which `name` is a misspelling, if it is one."""
        arguments = [argument for tool in tools for argument in self.arguments[tool]]
        return self._meant(tools, name, [*arguments, *(f for fields in self.tables.values() for f in fields)])

    def choice_meant(self, tools: Sequence[str], name: str, value: object) -> str | None:
        choices = [str(choice).casefold() for tool in tools for choice in self.arguments[tool].get(name, ())]
        return self._meant(tools, value.casefold(), choices) if isinstance(value, str) else None

    def _meant(self, tools: Sequence[str], word: str, known: Collection[str]) -> str | None:
        """Nothing declares what a tool returns, so a word that its code uses may well be in its result."""
        if not known or word in known or any(word in self._words_near(tool) for tool in tools):
            return None
        return next(iter(get_close_matches(word, known, 1, 0.7)), None)

    def _read_words_near(self, tool: str) -> set[str]:
        """Those in the handler's module, and in the modules that it takes names from."""
        home = inspect.getmodule(self._handlers[tool])
        modules = {home, *map(inspect.getmodule, vars(home).values() if home else ())}
        return {word for module in modules for word in _words_in(getattr(module, "__file__", None) or "")}


def _words_in(file: str) -> list[str]:
    return re.findall(r"\w+", "".join(linecache.getlines(file)))


def _fields(table: object) -> dict[str, object]:
    """A record with a `to_dict` of its own, or a subclass, may have any."""
    row = next(reversed(get_args(table)), None)
    if not (isinstance(row, type) and issubclass(row, Record)):
        return {}
    is_plain = row.to_dict is Record.to_dict and not row.__subclasses__()
    return {name: field.annotation for name, field in row.model_fields.items()} if is_plain else {}
