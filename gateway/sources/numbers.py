"""Numbers, as they are written where there is no JSON: in a URL, a form or a command line."""

from decimal import Decimal
from typing import Any

_MAX_DIGITS = 400  # More than any float has. `1e999999999` must not be written out.


def whole_if_integral(value: Any) -> Any:
    """JSON Schema takes 5.0 for an integer, and most programs don't. Any other value stays as it is."""
    if not isinstance(value, float | Decimal):
        return value
    exact = Decimal(str(value))  # The digits that were written: `int(1e30)` has others.
    is_whole = exact.is_finite() and exact.adjusted() < _MAX_DIGITS and exact == exact.to_integral_value()
    return int(exact) if is_whole else value
