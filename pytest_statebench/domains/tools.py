"""Declaring a tool: one decorator gives both its handler and the schema that agents see."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, Literal, Self, TypeVar, get_args, overload

from pydantic import ValidationError

from pytest_statebench.domains.database import Database, as_json
from pytest_statebench.domains.signatures import Signature, takes_raw_arguments
from pytest_statebench.files import explain
from pytest_statebench.records.transcript import Json

DB = TypeVar("DB", bound=Database)
_Type = Literal["string", "integer", "number", "boolean", "array"]


class ToolError(Exception):
    """Raise it in a handler to answer the agent with `{"error": message}`."""


@dataclass(frozen=True)
class Param:
    """An advertised argument. Schemas are advice: a handler gets whatever JSON the agent sent."""

    name: str
    description: str
    _: KW_ONLY
    type: _Type = "string"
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
        return {
            "type": "function",
            "name": self.name,
            "description": self.description,
            "parameters": self._parameters(),
        }

    def run(self, database: DB, arguments: Json) -> Json:
        return self.handler(database, arguments)

    def _parameters(self) -> Json:
        return {
            "type": "object",
            "properties": {param.name: param.schema() for param in self.params},
            "required": [param.name for param in self.params if param.required],
        }


@dataclass(frozen=True)
class _TypedTool(Tool[DB]):
    """Its handler gets the arguments by name, and only when they fit their types."""

    handler: Callable[..., Any]
    signature: Signature

    @classmethod
    def of(cls, function: Callable[..., object], description: str | None, writes: bool) -> Self:
        signature = Signature(function, description)
        params = tuple(_param(name, signature.schema) for name in signature.schema["properties"])
        return cls(function.__name__, signature.description, params, writes, function, signature)

    def run(self, database: DB, arguments: Json) -> Json:
        try:
            given = self.signature.read(arguments)
        except ValidationError as error:
            raise ToolError(f"The arguments do not fit: {explain(error)}.") from None
        result = as_json(self.handler(*[database] * self.signature.takes_database, **given))
        return result if isinstance(result, dict) else {"result": result}

    def _parameters(self) -> Json:
        return self.signature.schema


def _param(name: str, schema: Json) -> Param:
    """As much of an argument's schema as the checks of task files go by."""
    whole = schema["properties"][name]
    options = [option for option in whole.get("anyOf", [whole]) if option.get("type") != "null"]
    only = options[0] if len(options) == 1 else {}
    only = schema["$defs"][only["$ref"].rpartition("/")[2]] if "$ref" in only else only
    return Param(
        name,
        whole.get("description", ""),
        type=only["type"] if only.get("type") in get_args(_Type) else "string",
        required=name in schema["required"],
        choices=only.get("enum", ()),
    )


@overload
def tool(description: Callable[..., object], *, writes: bool = False) -> Tool[Any]: ...
@overload
def tool(
    description: str | None = None, *params: Param, writes: bool = False
) -> Callable[[Callable[..., object]], Tool[Any]]: ...
def tool(description: object = None, *params: Param, writes: bool = False) -> object:
    """Turn a function into a tool of the same name.

    `@tool` and `@tool(writes=True)` take a typed function with a docstring, and check the agent's arguments.
    `@tool(description, *params)` takes `handler(database, arguments) -> dict`, and checks nothing.
    """
    text = description if isinstance(description, str) else None

    def declare(function: Callable[..., Any]) -> Tool[Any]:
        if text is not None and (params or takes_raw_arguments(function)):
            return Tool(function.__name__, text, params, writes, function)
        return _TypedTool.of(function, text, writes)

    return declare(description) if callable(description) else declare
