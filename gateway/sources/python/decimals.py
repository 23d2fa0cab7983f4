"""Carries a `Decimal` argument past pydantic, which reads every JSON number with a fraction as a float."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import mapping
from rushlight.gateway.sources.python.coercion import members

MARK = "x-decimal"
"""The key by which a schema given to `ExactNumbers` tells a `Decimal` from a float."""


def has_decimal(value: Any) -> bool:
    """At any depth."""
    if isinstance(value, dict | list):
        return any(map(has_decimal, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Decimal)


class ExactNumbers:
    """Follows arguments through their function's `schema`, to learn which type each number is meant for."""

    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema

    def quoted(self, value: Any, schemas: list[Any] | None = None) -> Any:
        """With a string for each number that is meant for a `Decimal`: pydantic reads that exactly."""
        if not has_decimal(value):
            return value
        choices = self._choices(value, schemas)
        if isinstance(value, dict):
            return {key: self.quoted(item, _inner(choices, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.quoted(item, _inner(choices, place)) for place, item in enumerate(value)]
        return str(value) if any(MARK in choice for choice in choices) else value

    def restored(self, given: Any, converted: Any, schemas: list[Any] | None = None) -> Any:
        """`converted`, with the numbers as they were given wherever no type is declared."""
        if not has_decimal(given):
            return converted
        choices = self._choices(given, schemas)
        if isinstance(given, Decimal):
            is_untyped = bool(choices) and not any(choice.keys() & {"type", "enum"} for choice in choices)
            return given if is_untyped and converted == float(given) else converted
        if isinstance(given, list):
            if type(converted) not in (list, tuple) or len(given) != len(converted):
                return converted
            pairs = enumerate(zip(given, converted, strict=True))
            return type(converted)(self.restored(*pair, _inner(choices, place)) for place, pair in pairs)
        holder = converted if isinstance(converted, dict) else getattr(converted, "__dict__", {})
        exact = {
            id(member): self.restored(given[key], member, _inner(choices, key))
            for key, member in members(converted).items()
            if key in given
        }
        holder.update({name: exact[id(member)] for name, member in holder.items() if id(member) in exact})
        return converted

    def _choices(self, value: Any, schemas: list[Any] | None) -> list[JsonObject]:
        return [
            choice
            for choice in self._flat([self._schema] if schemas is None else schemas)
            if _fits(value, choice)
        ]

    def _flat(self, schemas: list[Any]) -> Iterator[JsonObject]:
        for schema in (mapping(schema) for schema in schemas if schema is not False):
            if "$ref" in schema:
                yield from self._flat([self._schema.get("$defs", {}).get(schema["$ref"].rpartition("/")[2])])
            elif branches := schema.get("anyOf") or schema.get("oneOf"):
                yield from self._flat(branches)
            else:
                yield schema


def _fits(value: Any, schema: JsonObject) -> bool:
    """Enough to tell the members of a union apart."""
    kind = "object" if isinstance(value, dict) else "array" if isinstance(value, list) else "number"
    if schema.get("type", kind) != kind:
        return False
    if not isinstance(value, dict):
        return True
    properties = schema.get("properties", {})
    return (
        all(key in value for key in schema.get("required", ()))
        and (schema.get("additionalProperties") is not False or value.keys() <= properties.keys())
        and all(mapping(properties.get(key)).get("const", item) == item for key, item in value.items())
    )


def _inner(choices: list[JsonObject], step: str | int) -> list[Any]:
    """The schemas of the member or item at `step`."""
    found = []
    for choice in choices:
        if isinstance(step, int):
            first = choice.get("prefixItems", ())
            found.append(first[step] if step < len(first) else choice.get("items"))
        elif step in choice.get("properties", ()):
            found.append(choice["properties"][step])
        else:
            found += choice.get("patternProperties", {}).values() or [choice.get("additionalProperties")]
    return found
