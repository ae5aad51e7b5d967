"""The readings of an agent's raw arguments that the worlds share."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pytest_statebench.domains.tools import ToolError
from pytest_statebench.records.transcript import Json

Row = TypeVar("Row")


def scalar(args: Json, name: str, default: object = "") -> Any:
    """An argument that may be anything but a list or an object. A null is not replaced by the default."""
    value = args.get(name, default)
    if isinstance(value, list | dict):
        raise ToolError(f"{name} must be a single value, not a list or an object.")
    return value


def find(table: Mapping[str, Row], args: Json, name: str) -> Row:
    """The row whose id is the argument `name`."""
    key = scalar(args, name)
    if key not in table:
        raise ToolError(f"No record has {name} {key!r}.")
    return table[key]


def flag(value: object) -> bool:
    """Text is true only when it spells `true`, `1` or `yes`; anything else is true unless it is empty."""
    return value.lower() in ("true", "1", "yes") if isinstance(value, str) else bool(value)


def integer(value: Any) -> int | None:
    """A number cut toward zero, or text that spells a whole number. None when it is neither."""
    try:
        return int(value)
    except (TypeError, ValueError):
        return None
