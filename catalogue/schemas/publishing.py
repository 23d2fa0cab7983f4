"""A schema as Direct mode lists it."""

from rushlight.catalogue.operation import JsonObject


def published(schema: JsonObject) -> JsonObject:
    return {"properties": {}} | schema | {"type": "object"}
