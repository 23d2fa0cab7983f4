"""The reply of `get_tool_details`: the richest outline that is worth its bytes."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.schemas.brief import shape
from rushlight.catalogue.schemas.flatten import Flattener
from rushlight.catalogue.schemas.outline import Detail, NoRoom, Outline, Place, reference
from rushlight.catalogue.schemas.pointers import Part, Parts
from rushlight.catalogue.schemas.truncate import abridged, fitted, fitting_length, prose
from rushlight.catalogue.text import json_size, to_json

DESCRIPTION_BYTES = 400
RETURNS_BYTES = 240
DRILL_DOWN_FACTOR = 2  # Who asks for a part wants it, so that reply may be larger.

_UNLIMITED = 1 << 30
LADDER = (
    # Each level of detail, and the most bytes of schema that it is worth. Descriptions shrink first,
    # then optional objects close. Only the hard limit takes away the fields of an ordinary call.
    (Detail(reach=9, notes=(400, 300, 200, 200), values=600, small_print=True), 900),
    (Detail(reach=9, notes=(200, 140, 80), values=400), 1_300),
    (Detail(reach=1, notes=(140, 80), sketch=200), 1_600),
    (Detail(reach=0, notes=(140, 80), sketch=400), 2_000),
    (Detail(reach=0, notes=(120, 60), values=200), 2_600),
    (Detail(reach=0, notes=(100,), values=200), 4_500),
    (Detail(reach=0, notes=(80,), values=200, depth=4, width=20), 5_500),
    (Detail(reach=0, notes=(), values=200, depth=3, width=20), _UNLIMITED),
    (Detail(reach=0, notes=(), values=100, sketch=0, depth=2, width=20), _UNLIMITED),
    (Detail(reach=0, notes=(), values=100, sketch=0, depth=1, width=20), _UNLIMITED),
    (Detail(reach=0, notes=(), values=0, sketch=0, depth=1, width=6), _UNLIMITED),
    (Detail(reach=0, notes=(), values=0, sketch=0, depth=0, width=3), _UNLIMITED),
    (Detail(reach=0, notes=(), values=0, sketch=0, depth=0, width=1, keywords=1), _UNLIMITED),
)


def describe(
    operation: Operation,
    description: str,
    schema: JsonObject,
    returns: JsonObject | None,
    pointer: str | None,
    max_bytes: int,
) -> str:
    """Compact JSON of at most `max_bytes`: the operation, or the part of it that `pointer` names."""
    parts = Parts(Flattener(schema), description)
    if pointer is None:
        return to_json(_overview(operation, parts, returns, max_bytes))
    return to_json(_drill_down(operation.name, parts, pointer, max_bytes))


def _overview(operation: Operation, parts: Parts, returns: JsonObject | None, max_bytes: int) -> JsonObject:
    name, share = operation.name, max_bytes // 10
    reply: JsonObject = {"name": name}
    reply |= _described(name, parts.description, min(DESCRIPTION_BYTES, share))
    reply.setdefault("description", fitted(operation.summary, share))
    reply["origin"] = fitted(operation.origin, share)
    reply["inputSchema"] = reference(name, "")
    reply["annotations"] = operation.annotations.hints()
    if operation.annotations.title:
        reply["annotations"]["title"] = fitted(operation.annotations.title, share)
    if operation.deprecated:
        reply["deprecated"] = True
    if returns and (brief := shape(returns, min(RETURNS_BYTES, share))):
        reply["returns"] = brief
    hint = {"hint": "For more, get details of a $ref or NAME#/argument."}
    room = max_bytes - json_size(reply | hint)
    if drawn := _richest(name, parts, lambda outline: outline.schema(parts.root, Place()), room, 1):
        reply["inputSchema"], shortened = drawn
        if shortened:
            reply |= hint
    return reply


def _drill_down(name: str, parts: Parts, pointer: str, max_bytes: int) -> JsonObject:
    try:
        part, owner, start = parts.find(pointer)
    except LookupError as error:
        raise _no_such_part(name, parts, error.args[0]) from None
    if not (
        part.is_schema
        or isinstance(part.value, list)
        or (part.holds_schemas and isinstance(part.value, dict))
    ):
        return _text(name, part, start, max_bytes)
    reply: JsonObject = {}
    if part.is_schema and not start and "description" in parts.flatten(part.value).keywords:
        reply = _described(name, parts.keyword(part, "description"), max_bytes // 8)
    key = "schema" if part.is_schema else "properties" if owner else "members"
    room = max_bytes - json_size(reply | {key: 0})

    def draw(outline: Outline) -> Any:
        if part.is_schema:
            return outline.schema(part, Place(), start)
        if owner:
            return outline.fields(owner, Place(), start)
        if part.holds_schemas:
            return outline.members(part, Place(), start)
        return outline.values(part, room // 2, start)

    if not (drawn := _richest(name, parts, draw, room, DRILL_DOWN_FACTOR)):
        raise ToolError(
            "too_large", "This part lies too deep to show. Call the tool: an error names what it needs."
        )
    return reply | {key: drawn[0]}


def _richest(
    name: str, parts: Parts, draw: Callable[[Outline], Any], room: int, factor: int
) -> tuple[Any, bool] | None:
    for detail, worth in LADDER:
        allowed = min(worth * factor, room)
        outline = Outline(name, parts, detail, allowed)
        try:
            drawn = draw(outline)
        except NoRoom:
            continue
        if json_size(drawn) <= allowed:
            return drawn, outline.shortened
    return None


def _described(name: str, description: Part, max_bytes: int) -> JsonObject:
    text, is_whole = abridged(description.value, max_bytes)
    described = {"description": text} if text else {}
    return described if is_whole else described | {"full_description": reference(name, description.pointer)}


def _text(name: str, part: Part, start: int, max_bytes: int) -> JsonObject:
    """A slice of a description, or of a long value as JSON."""
    is_prose = isinstance(part.value, str) and part.pointer.endswith(("description", "~about"))
    key, text = ("text", prose(part.value)) if is_prose else ("json", to_json(part.value))
    room = max_bytes - json_size({key: "", "rest": reference(name, part.pointer, len(text))})
    end = start + fitting_length(text[start : start + room], room)
    return {key: text[start:end]} | ({"rest": reference(name, part.pointer, end)} if end < len(text) else {})


def _no_such_part(name: str, parts: Parts, reached: Part) -> ToolError:
    message = f"{name} has no such part. Ask for {name} itself, or for a $ref exactly as a reply gave it."
    if reached.is_schema and (fields := parts.flatten(reached.value).properties):
        message += f" {name}#{reached.pointer} has: {', '.join(islice(fields, 40))}"
    return ToolError("invalid_arguments", fitted(message, 700))
