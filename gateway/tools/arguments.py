"""Arguments as models really send them, made into one JSON object before anything judges them."""

from itertools import chain, islice
from typing import Any

import msgspec

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import encode_json, from_json
from rushlight.gateway.system.steps import Steps, in_turns

_CONTAINERS = (dict, list)
_SCALARS = frozenset((str, int, float, bool, type(None)))
_STEP_VALUES = 50_000


async def read_arguments(given: Any, max_depth: int) -> JsonObject:
    """Takes an object, its JSON text, or nothing. Raises `invalid_arguments` otherwise, or if too deep."""
    if given is None or given == "":
        return {}
    if isinstance(given, str):
        try:
            given = from_json(given)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise ToolError(
                "invalid_arguments", f"arguments is not JSON ({error}). Send an object."
            ) from None
    if not isinstance(given, dict):
        raise ToolError("invalid_arguments", "arguments must be an object of names and values.")
    if len(given) > _STEP_VALUES or not _SCALARS.issuperset(map(type, given.values())):
        await in_turns(_check_depth(given, max_depth))
    return given


async def operation_arguments(given: Any, schema: JsonObject, max_depth: int) -> JsonObject:
    """Unwraps `{"arguments":{…}}`, one level too deep, where the operation cannot have meant it."""
    arguments = await read_arguments(given, max_depth)
    if not isinstance(inner := arguments.get("arguments"), dict):
        return arguments
    closed = schema.get("additionalProperties") is False and "arguments" not in schema.get("properties", ())
    return inner if closed and len(arguments) == 1 else arguments


def recorded(name: str, arguments: JsonObject) -> bytes:
    """The call as JSON, kept with a long result for the policy to judge again. Raises `invalid_arguments`."""
    try:
        return encode_json((name, arguments))
    except (TypeError, UnicodeError) as error:  # Only a program in this process can give such values.
        raise ToolError("invalid_arguments", f"arguments cannot be written as JSON: {error}") from None


def _check_depth(arguments: JsonObject, max_depth: int) -> Steps[None]:
    level: list[Any] = [arguments]
    for _ in range(max_depth):
        items = chain.from_iterable(
            holder.values() if isinstance(holder, dict) else holder for holder in level
        )
        level = []
        while True:
            some = list(islice(items, _STEP_VALUES))
            level += [item for item in some if isinstance(item, _CONTAINERS)]
            if len(some) < _STEP_VALUES:
                break
            yield
        if not level:
            return
    raise ToolError("invalid_arguments", f"arguments may nest at most {max_depth} levels deep.")
