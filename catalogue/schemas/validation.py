"""Checks a call's arguments against the operation's whole schema."""

from functools import cached_property

import jsonschema_rs

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.brief import signature
from rushlight.catalogue.schemas.budget import KEYWORD, WithinBudget, budget
from rushlight.catalogue.schemas.error_messages import Explainer, summary
from rushlight.catalogue.schemas.repair import BACKTRACKING, LINEAR, repaired
from rushlight.catalogue.schemas.structure import facets, fields_of, mapping
from rushlight.catalogue.text import json_size

FULLY_EXPLAINED_BYTES = 20_000
"""Each error holds a copy of its value, so larger arguments get only their first."""


class Validator:
    """Stricter than JSON Schema in one way: a top-level key is refused unless the schema provides for it.

    It fetches no reference and checks no `format`. A faulty schema is repaired, not refused.
    """

    def __init__(self, name: str, schema: JsonObject) -> None:
        self._name = name
        self._schema = schema
        self._compiled = _compile(schema)
        self._names = frozenset(fields_of(schema, schema))
        self._other_names = _other_names(schema)

    def check(self, arguments: JsonObject) -> None:
        """Raises `invalid_arguments`, saying what is wrong where."""
        budget.renew()
        try:
            unknown = [] if self._names.issuperset(arguments) else self._unknown(arguments)
            if not unknown and self._compiled.is_valid(arguments) and not budget.spent:
                return
            errors = [] if budget.spent else self._errors(arguments)
            message = summary(Explainer(self._schema).faults(unknown, errors))
        except ValueError:
            message = "The arguments are not plain JSON: look for half a surrogate pair or very deep nesting."
        if budget.spent:  # Patterns were passed over, so neither a fit nor a fault can be trusted.
            message = "Checking these values' patterns takes too long. Send fewer or simpler ones."
        raise ToolError("invalid_arguments", message, signature=self._signature)

    def _unknown(self, arguments: JsonObject) -> list[str]:
        others = (name for name in arguments if name not in self._names)
        return [name for name in others if not (self._other_names and self._other_names.is_valid(name))]

    def _errors(self, arguments: JsonObject) -> list[jsonschema_rs.ValidationError]:
        if json_size(arguments) <= FULLY_EXPLAINED_BYTES:
            return list(self._compiled.iter_errors(arguments))
        try:
            self._compiled.validate(arguments)
        except jsonschema_rs.ValidationError as error:
            return [error]
        return []

    @cached_property
    def _signature(self) -> str:
        return signature(self._name, self._schema)


def _compile(schema: JsonObject) -> jsonschema_rs.Validator:
    try:
        return jsonschema_rs.validator_for(
            schema, offline=True, validate_formats=False, pattern_options=LINEAR
        )
    except ValueError:
        # This engine too runs in linear time on each pattern that has no look-around or back-reference.
        return jsonschema_rs.validator_for(
            repaired(schema),
            offline=True,
            validate_formats=False,
            pattern_options=BACKTRACKING,
            keywords={KEYWORD: WithinBudget},
        )


def _other_names(schema: JsonObject) -> jsonschema_rs.Validator | None:
    """Accepts the names that `schema` allows in so many words without listing them."""
    allowed: list[JsonObject] = []
    for facet in facets(schema, schema):
        allowed += ({"pattern": pattern} for pattern in mapping(facet.get("patternProperties")))
        for keyword in ("additionalProperties", "unevaluatedProperties"):
            if facet.get(keyword, False) is not False:
                allowed.append({})
    return _compile({"anyOf": allowed}) if allowed else None
