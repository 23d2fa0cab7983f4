"""JMESPath in decimal arithmetic. The library reads, compares and adds numbers as floats."""

import decimal
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any, ClassVar

import jmespath
import msgspec
from jmespath.functions import Functions, signature
from jmespath.parser import Parser

_SUM_DIGITS = 2_000  # A sum that needs more is an error: it is never rounded.
_AVERAGE_DIGITS = 16  # Beyond those of the sum, where the division does not end.
_LITERAL = re.compile(r"`((?:\\.|[^`\\])*)`", re.DOTALL)

# JMESPath's functions recognise a number by the name of its type.
_Spelled: Any = type("float", (Decimal,), {"__slots__": ("spelling",)})


def _number(spelling: str) -> Any:
    number = _Spelled(spelling)
    number.spelling = spelling
    return number


def _spelling(number: Any) -> msgspec.Raw:
    if not isinstance(number, _Spelled):
        raise TypeError("an expression reference is not a value")
    return msgspec.Raw(number.spelling.encode())


decode = msgspec.json.Decoder(float_hook=_number).decode
encode = msgspec.json.Encoder(enc_hook=_spelling).encode
"""A number from `decode` is spelled as it was."""


def search(expression: str, document: Any) -> Any:
    """`document` is from `decode`. Raises the library's errors, and `ArithmeticError`."""
    return _Parser().parse(expression).search(document, jmespath.Options(custom_functions=_Functions()))


def _context(digits: int, *traps: type[decimal.DecimalException]) -> decimal.Context:
    return decimal.Context(
        digits, decimal.ROUND_HALF_EVEN, decimal.MIN_EMIN, decimal.MAX_EMAX, traps=[*traps]
    )


class _Parser(Parser):
    _CACHE: ClassVar[dict[str, Any]] = {}  # The library's own holds trees with floats in them.

    def parse(self, expression: str) -> Any:
        self._text = expression
        return super().parse(expression)

    def _token_nud_literal(self, token: dict[str, Any]) -> Any:
        if literal := _LITERAL.match(self._text, token["start"]):
            with suppress(msgspec.DecodeError):  # The old form of a string, without quotes.
                token = token | {"value": decode(literal[1].replace("\\`", "`"))}
        return super()._token_nud_literal(token)  # type: ignore[misc]


class _Functions(Functions):
    @signature({"types": ["array-number"]})
    def _func_sum(self, numbers: list[Any]) -> Any:
        with decimal.localcontext(_context(_SUM_DIGITS, decimal.Inexact)):
            total = sum(numbers)
        return total if isinstance(total, int) else _number(str(total))

    @signature({"types": ["array-number"]})
    def _func_avg(self, numbers: list[Any]) -> Any:
        if not numbers:
            return None
        total = Decimal(self._func_sum(numbers))
        digits = len(total.as_tuple().digits) + _AVERAGE_DIGITS
        return _number(str(_context(digits).divide(total, len(numbers))))

    @signature({"types": ["number"]})
    def _func_abs(self, number: Any) -> Any:
        return abs(number) if isinstance(number, int) else _number(number.spelling.removeprefix("-"))

    @signature({"types": ["number"]})
    def _func_ceil(self, number: Any) -> Any:
        return _whole(number, decimal.ROUND_CEILING)

    @signature({"types": ["number"]})
    def _func_floor(self, number: Any) -> Any:
        return _whole(number, decimal.ROUND_FLOOR)

    @signature({"types": []})
    def _func_to_number(self, value: Any) -> Any:
        if isinstance(value, str):
            with suppress(ArithmeticError):
                if (number := Decimal(value)).is_finite():
                    return _number(str(number))
        return value if type(value) in (int, _Spelled) else None

    @signature({"types": []})
    def _func_to_string(self, value: Any) -> str:
        return value if isinstance(value, str) else encode(value).decode()

    @signature({"types": []})
    def _func_type(self, value: Any) -> Any:
        return "number" if isinstance(value, Decimal) else super()._func_type(value)  # type: ignore[misc]


def _whole(number: Any, rounding: str) -> Any:
    whole = Decimal(number).to_integral_value(rounding)
    return _number(str(whole)) if whole else 0  # Never -0.
