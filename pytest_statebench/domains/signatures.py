"""Reading a typed function as a tool: what it says of itself, and the arguments that it takes."""

import inspect
import json
from collections.abc import Callable, Mapping
from inspect import Parameter
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, create_model
from pydantic.json_schema import GenerateJsonSchema

from pytest_statebench.domains.database import Database
from pytest_statebench.errors import BenchError
from pytest_statebench.records.transcript import Json

_BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


class _Untitled(GenerateJsonSchema):
    """A title only repeats the name, in every request that is paid for."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class Signature:
    """The first parameter is the database, unless it has some other type. The agent gives the rest."""

    def __init__(self, function: Callable[..., object], description: str | None = None) -> None:
        from docstring_parser import parse

        self._name = function.__name__
        if inspect.iscoroutinefunction(function):
            raise self._unusable("is async; a tool is a plain function of the database")
        docstring = parse(inspect.getdoc(function) or "")
        self.description = description or (docstring.description or "").strip()
        if not self.description:
            raise self._unusable("needs a docstring, which tells the agent what it does")
        try:
            hints = get_type_hints(function, include_extras=True)
        except NameError as error:
            raise self._unusable(f"has a type that its module does not define: {error}") from None
        parameters = list(inspect.signature(function).parameters.values())
        first = hints.get(parameters[0].name, Database) if parameters else None
        self.takes_database = isinstance(first, type) and issubclass(first, Database)
        said = {one.arg_name: one.description for one in docstring.params}
        # Under aliases, as pydantic keeps names such as `schema` and `copy` for itself.
        fields: Json = {
            f"{parameter.name.lstrip('_')}_{position}": self._field(
                parameter, hints, said.get(parameter.name)
            )
            for position, parameter in enumerate(parameters[self.takes_database :])
        }
        config = ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=())
        try:
            self._model = create_model(self._name, __config__=config, **fields)
            self.schema: Json = {"required": []} | self._model.model_json_schema(schema_generator=_Untitled)
        except PydanticUserError as error:
            reason = error.message.partition(". ")[0]
            raise self._unusable(f"takes something that JSON cannot hold: {reason}") from None
        del self.schema["title"]

    def read(self, arguments: Json) -> Json:
        """An agent's arguments as the types that the function declares. Raises ValidationError."""
        given = self._model.model_validate_json(json.dumps(arguments))
        return {str(field.alias): getattr(given, key) for key, field in self._model.model_fields.items()}

    def _field(self, parameter: Parameter, hints: Json, description: str | None) -> tuple[object, object]:
        if parameter.kind not in _BY_NAME:
            raise self._unusable(f"takes {parameter}, but an agent gives each argument by its name")
        if parameter.name not in hints:
            raise self._unusable(f"needs a type for its parameter {parameter.name}")
        named = Field(alias=parameter.name, **{"description": description} if description else {})  # type: ignore[call-overload]
        default = ... if parameter.default is Parameter.empty else parameter.default
        return Annotated[hints[parameter.name], named], default

    def _unusable(self, problem: str) -> BenchError:
        return BenchError(f"the tool {self._name} {problem}")


def takes_raw_arguments(function: Callable[..., object]) -> bool:
    """Whether it can be `handler(database, arguments)`, with all the arguments in one dict."""
    signature = inspect.signature(function)
    try:
        second = list(signature.bind(None, {}).arguments)[-1]
    except TypeError:
        return False
    try:
        return _may_be_a_dict(get_type_hints(function).get(second, Any))
    except (NameError, TypeError):
        return True


def _may_be_a_dict(hint: object) -> bool:
    kind = get_origin(hint) or hint
    if kind in (Union, UnionType):
        return any(map(_may_be_a_dict, get_args(hint)))
    if isinstance(kind, type):
        return kind in (Any, object) or issubclass(kind, Mapping)
    return kind is not Literal
