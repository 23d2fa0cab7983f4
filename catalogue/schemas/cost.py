"""The most that the engine can spend on some arguments, worked out before it starts.

The engine holds the interpreter's lock and cannot be stopped. The figures are its slowest, as measured.
"""

import math
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec import Struct

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.patterns import is_linear, states
from rushlight.catalogue.schemas.references import REFERENCES, UNEVALUATED, References, subschemas
from rushlight.catalogue.schemas.structure import ASSERTIONS, mapping, sequence

MAX_DIGITS = 1_000
"""Of a number, written out in full. Exact arithmetic on 1e999999999 would never end."""

_STEP = 1e-7  # Seconds to apply one simple schema to one value.
_EXACT_STEP = 1.5e-6  # To compare or divide two numbers exactly.
_ERROR_STEPS = 40  # Building an error, against finding that there is one.
_STATE = 2e-8  # To take one state of a pattern over one character.
_BACKTRACKING = 3e-3, 1e-4  # For a string, and for each character: every step may read all of it.
_MAX_SCHEMAS = 1_500  # Following references any further would itself take too long.
_LARGEST = 10**MAX_DIGITS


class LongNumber(Exception):
    """A number is not finite, or has over `MAX_DIGITS` digits."""


class Size(Struct, frozen=True):
    """Of some arguments. A number that needs long arithmetic counts as many values."""

    values: float
    characters: float


class Cost(NamedTuple):
    """Seconds for each value and for each character, wherever in the arguments it is."""

    value: float
    character: float

    def of_checking(self, size: Size) -> float:
        return self.value * size.values + self.character * (size.characters + 1)

    def of_explaining(self, size: Size) -> float:
        """Each error also holds a copy of its value."""
        errors = self.value * (size.values * _ERROR_STEPS + size.characters / 20)
        return errors + 2 * self.of_checking(size)


UNBOUNDED = Cost(math.inf, math.inf)


def size_of(value: Any, max_values: float = math.inf) -> Size:
    """Infinite once it is past `max_values`, so that measuring is bounded too. Raises `LongNumber`."""
    pending = [value]
    characters = long_numbers = digits = 0
    for item in pending:
        kind = type(item)
        if kind is str:
            characters += len(item)
        elif (kind is int and -(2**63) <= item < 2**63) or (kind is float and 1e-20 < abs(item) < 1e18):
            pass
        elif isinstance(item, (dict, list, tuple)):
            if len(pending) + len(item) > max_values:
                return Size(math.inf, math.inf)
            pending += item
            if isinstance(item, dict):
                pending += item.values()
        elif item and kind is not bool and isinstance(item, (int, float, Decimal)):
            long_numbers, digits = long_numbers + 1, digits + _digits(item)
            max_values -= 10  # Each takes that much longer to measure.
            if len(pending) > max_values:
                return Size(math.inf, math.inf)
        elif isinstance(item, str):
            characters += len(item)
        elif isinstance(item, Decimal):  # Zero can have any exponent too.
            _digits(item)
    # `uniqueItems` compares every pair of the numbers that one float stands for.
    return Size(len(pending) + digits * (1 + long_numbers // 10), characters)


def _digits(number: int | float | Decimal) -> int:
    if isinstance(number, int) and abs(number) >= _LARGEST:
        raise LongNumber
    exact = Decimal(repr(number)) if type(number) is float else Decimal(number)
    if not exact.is_finite() or len(str(exact)) > 2 * MAX_DIGITS:
        raise LongNumber
    digits = max(exact.adjusted() + 1, 1) + max(-int(exact.as_tuple().exponent), 0)
    if digits > MAX_DIGITS:
        raise LongNumber
    return digits


def cost_of(root: JsonObject) -> Cost:
    """`UNBOUNDED` for a schema that is recursive or vast, or has a reference that leads out of it."""
    references, known = References(root), dict[int, Cost]()

    def cost(schema: Any) -> Cost:
        if not isinstance(schema, dict):
            return UNBOUNDED if schema is None else Cost(0, 0)
        if id(schema) not in known:
            known[id(schema)] = UNBOUNDED  # What a cycle finds.
            known[id(schema)] = total(schema)
        return known[id(schema)]

    def total(schema: JsonObject) -> Cost:
        costs = [Cost(_STEP, 1e-9)]
        for keyword, value in schema.items():
            if keyword in REFERENCES:
                is_vast = len(known) > _MAX_SCHEMAS
                costs.append(UNBOUNDED if is_vast else cost(references.target(schema, keyword)))
            elif keyword in ASSERTIONS:
                inner = [cost(member) for member in subschemas(keyword, value)]
                if inner and keyword in ("properties", "prefixItems"):  # A value meets only one of these.
                    inner = [Cost(*map(max, zip(*inner, strict=True)))]
                costs += inner + _own_costs(keyword, value)
            if costs[-1] == UNBOUNDED:
                return UNBOUNDED
        # To learn what was evaluated, the engine applies the other keywords again.
        times = 1 if UNEVALUATED.isdisjoint(schema) else 4
        return Cost(*(times * sum(column) for column in zip(*costs, strict=True)))

    try:
        return cost(root)
    except RecursionError:
        return UNBOUNDED


def _own_costs(keyword: str, value: Any) -> list[Cost]:
    if keyword == "pattern" and isinstance(value, str):
        return [_pattern_cost(value)]
    if keyword == "patternProperties":
        return [_pattern_cost(pattern) for pattern in mapping(value)]
    if keyword in ("enum", "const"):
        options = sequence(value) if keyword == "enum" else [value]
        return [Cost(sum(_STEP / 20 if isinstance(option, str) else _EXACT_STEP for option in options), 0)]
    if keyword == "required":
        return [Cost(len(sequence(value)) * _STEP / 5, 0)]
    return [Cost(_EXACT_STEP, 0)] if keyword in ("multipleOf", "uniqueItems") else []


def _pattern_cost(pattern: str) -> Cost:
    each = _STATE * states(pattern)
    return Cost(0, each) if is_linear(pattern) else Cost(_BACKTRACKING[0], _BACKTRACKING[1] + each)
