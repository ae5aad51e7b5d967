"""Declaring a tool: one decorator gives both its handler and the schema that agents see."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Generic, Literal, TypeVar

from pytest_statebench.domains.database import Database
from pytest_statebench.records.transcript import Json

DB = TypeVar("DB", bound=Database)


class ToolError(Exception):
    """Raise it in a handler to answer the agent with `{"error": message}`."""


@dataclass(frozen=True)
class Param:
    """An advertised argument. Schemas are advice: a handler gets whatever JSON the agent sent."""

    name: str
    description: str
    _: KW_ONLY
    type: Literal["string", "integer", "number", "boolean", "array"] = "string"
    required: bool = False
    choices: Sequence[str] = ()

    def schema(self) -> Json:
        schema: Json = {"type": self.type, "description": self.description}
        if self.choices:
            schema["enum"] = list(self.choices)
        if self.type == "array":
            schema["items"] = {"type": "string"}
        return schema


@dataclass(frozen=True)
class Tool(Generic[DB]):
    name: str
    description: str
    params: tuple[Param, ...]
    writes: bool
    handler: Callable[[DB, Json], Json]

    def schema(self) -> Json:
        """The flat function form of the Responses API."""
        parameters = {
            "type": "object",
            "properties": {param.name: param.schema() for param in self.params},
            "required": [param.name for param in self.params if param.required],
        }
        return {
            "type": "function",
            "name": self.name,
            "description": self.description,
            "parameters": parameters,
        }


def tool(
    description: str, *params: Param, writes: bool = False
) -> Callable[[Callable[[DB, Json], Json]], Tool[DB]]:
    """Turn `handler(database, arguments) -> dict` into a tool of the same name."""
    return lambda handler: Tool(handler.__name__, description, params, writes, handler)
