"""A function's parameters as a JSON Schema, and JSON arguments as its parameters."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache, partial
from itertools import islice
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.error_messages import spelled, summary
from rushlight.catalogue.text import to_json
from rushlight.gateway.calls import FILE_HINT, Blob, Call, Question, Result
from rushlight.gateway.sources.python.coercion import respellings
from rushlight.gateway.sources.python.context import Context
from rushlight.gateway.sources.python.decimals import MARK, ExactNumbers, has_decimal

_FILE_TYPES: dict[Any, Any] = {Blob: str, list[Blob]: list[str]}
_CONFIG = ConfigDict(extra="forbid", hide_input_in_errors=True)
_MAX_DIGITS = 4_000  # Python writes no longer integer.


class _Schemas(GenerateJsonSchema):
    ignored_warning_kinds = GenerateJsonSchema.ignored_warning_kinds | {"non-serializable-default"}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        """Only a number: as a string, an amount would slip past a rule that compares it."""
        described = super().decimal_schema(schema)
        number: JsonSchemaValue = described.get("anyOf", [described])[0]
        return number

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """Objects are closed, so that no second spelling of a key reaches a field unjudged."""
        described = super().generate_inner(schema)
        if schema["type"] in ("model", "dataclass", "typed-dict"):
            resolved = self.resolve_ref_schema(described)
            if "properties" in resolved:
                resolved.setdefault("additionalProperties", False)
        return described


class _MarkedSchemas(_Schemas):
    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        return super().decimal_schema(schema) | {MARK: True}


class TypedSignature:
    """Each parameter is an argument."""

    def __init__(self, function: Callable[..., Any], notes: Mapping[str, str]) -> None:
        self._function = function
        self._hints = _hints(function)
        self._parameters = _named_parameters(function)
        self._contexts = [p.name for p in self._parameters if _bare(self._hints.get(p.name)) is Context]
        arguments = [p for p in self._parameters if p.name not in self._contexts]
        self._files = [p.name for p in arguments if _file_type(self._hints.get(p.name))]
        # Pydantic would pass a copy.
        self._defaults = {
            p.name: p.default
            for p in arguments
            if p.default is not p.empty and not isinstance(p.default, FieldInfo)
        }
        # Fields go by number, as a parameter may be named `json`, `model_config` or `_private`.
        self._fields = {f"field{number}": p.name for number, p in enumerate(arguments)}
        fields: dict[str, Any] = dict(zip(self._fields, map(self._field, arguments), strict=True))
        self._model: type[BaseModel] = create_model("Arguments", __config__=_CONFIG, **fields)
        self.schema = self._model.model_json_schema(schema_generator=_Schemas)
        del self.schema["title"]
        for name, described in self.schema["properties"].items():
            note = described.get("description") or notes.get(name)
            if text := " ".join(filter(None, [FILE_HINT if name in self._files else None, note])):
                described["description"] = text

    async def bind(self, call: Call, context: Context) -> Callable[[], Any]:
        converted = self._convert(call.arguments)
        values = {name: getattr(converted, field) for field, name in self._fields.items()}
        values |= {name: value for name, value in self._defaults.items() if name not in call.arguments}
        values |= dict.fromkeys(self._contexts, context)
        for name in self._files:
            if isinstance(given := call.arguments.get(name), str):
                values[name] = await call.read_file(given)
            elif given:
                values[name] = [await call.read_file(item) for item in given]
        positional = [values.pop(p.name) for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        return partial(self._function, *positional, **values)

    def returns(self) -> JsonObject | None:
        hint = self._hints.get("return", Any)
        kinds = [
            kind for kind in _alternatives(hint) if kind not in (Result, Question, Blob, bytes, NoneType)
        ]
        if not kinds:
            return None
        result: Any = Union[*kinds]
        try:
            return TypeAdapter(result).json_schema(mode="serialization", schema_generator=_Schemas)
        except PydanticUserError:  # The brief is a courtesy, and the function may still return JSON.
            return None

    def _field(self, parameter: inspect.Parameter) -> tuple[Any, Any]:
        hint = self._hints.get(parameter.name, Any)
        default = ... if parameter.default is parameter.empty else parameter.default
        return Annotated[_file_type(hint) or hint, Field(validation_alias=parameter.name)], default

    @cached_property
    def _exact(self) -> ExactNumbers:
        return ExactNumbers(self._model.model_json_schema(schema_generator=_MarkedSchemas))

    def _is_unchanged(self, arguments: JsonObject, converted: BaseModel) -> bool:
        """As most calls are: only numbers, and strings that are still the same."""
        for field, name in self._fields.items():
            given = arguments.get(name)
            if isinstance(given, dict | list) or (
                isinstance(given, str)
                and (type(kept := getattr(converted, field)) is not str or kept != given)
            ):
                return False
        return True

    def _convert(self, arguments: JsonObject) -> BaseModel:
        is_exact = has_decimal(arguments)
        try:
            converted = self._validated(self._exact.quoted(arguments) if is_exact else arguments)
        except ValidationError as error:
            errors = islice(error.errors(include_url=False, include_input=False), 50)
            faults = (
                f"{spelled(e['loc'])}: {e['msg'].removeprefix('Value error, ').rstrip('.')}" for e in errors
            )
            raise ToolError("invalid_arguments", summary(faults)) from None
        if not self._is_unchanged(arguments, converted) and (
            message := summary(respellings(arguments, converted))
        ):
            raise ToolError("invalid_arguments", message)
        return self._exact.restored(arguments, converted) if is_exact else converted

    def _validated(self, arguments: JsonObject) -> BaseModel:
        try:
            return self._model.model_validate_json(to_json(arguments), strict=True)
        except ValidationError as error:
            if not any(fault["type"] == "int_type" for fault in error.errors()):
                raise
        # To JSON Schema 3.0 is an integer, and some clients write every number so.
        return self._model.model_validate_json(to_json(_whole_numbers(arguments)), strict=True)


class ExplicitSignature:
    """The first parameter takes all the arguments, as they came."""

    def __init__(self, function: Callable[..., Any], schema: JsonObject) -> None:
        self._function = function
        self.schema = schema
        others = _named_parameters(function)[1:]
        hints = _hints(function) if others else {}
        self._contexts = [p.name for p in others if _bare(hints.get(p.name)) is Context]

    async def bind(self, call: Call, context: Context) -> Callable[[], Any]:
        return partial(self._function, call.arguments, **dict.fromkeys(self._contexts, context))

    def returns(self) -> None:
        return None


def obstacle(function: Callable[..., Any]) -> str | None:
    """Why `function` can have no schema. Far cheaper than making one, as functions share their types."""
    try:
        hints, parameters = _hints(function), _named_parameters(function)
    except (NameError, ValueError, TypeError, SyntaxError) as error:
        return f"its annotations cannot be read: {error}"
    for parameter in parameters:
        hint = _bare(hints.get(parameter.name, Any))
        if hint in (Context, *_FILE_TYPES):
            continue
        with suppress(TypeError):  # Unhashable, so left to the first use.
            # The bare type is likely cached, but metadata in `Annotated` may teach pydantic the type.
            if _why_not_json(hint) and (cause := _why_not_json(hints[parameter.name])):
                return f"the type of {parameter.name} has no JSON form: {cause}"
    return None


@lru_cache(maxsize=1_024)
def _why_not_json(hint: Any) -> str | None:
    try:
        TypeAdapter(hint).json_schema(schema_generator=_Schemas)
    except (PydanticUserError, NameError) as error:
        return str(error).partition("\n")[0].partition(". ")[0]
    return None


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    if not isinstance(value, float | Decimal):
        return value
    number = Decimal(str(value))  # `int(1e23)` is 99999999999999991611392.
    is_whole = number.is_finite() and number.adjusted() < _MAX_DIGITS and number == number.to_integral_value()
    return int(number) if is_whole else value


def _named_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Without those that a `partial` has filled: a caller must not replace them."""
    filled = function.keywords if isinstance(function, partial) else {}
    parameters = inspect.signature(function).parameters.values()
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in filled]


def _hints(function: Callable[..., Any]) -> dict[str, Any]:
    if isinstance(function, partial):
        return _hints(function.func)
    routine = function if inspect.isroutine(inspect.unwrap(function)) else type(function).__call__
    return get_type_hints(routine, include_extras=True)


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _bare(hint: Any) -> Any:
    """Without `Annotated` or `| None`."""
    if get_origin(hint) is Annotated:
        return _bare(get_args(hint)[0])
    kinds = [kind for kind in _alternatives(hint) if kind is not NoneType]
    return _bare(kinds[0]) if len(kinds) == 1 and kinds[0] is not hint else hint


def _file_type(hint: Any) -> Any:
    """What stands in JSON for a file parameter, or None for any other."""
    if get_origin(hint) is Annotated:
        inner, *metadata = get_args(hint)
        return (written := _file_type(inner)) and Annotated[written, *metadata]
    written = next((text for kind, text in _FILE_TYPES.items() if kind == _bare(hint)), None)
    return written | None if written and NoneType in _alternatives(hint) else written
