"""A gateway over any number of typed functions. As a program: `functions.py start COUNT`."""

import sys
from collections.abc import Callable

from rushlight.gateway import Gateway, Registry, serve

STYLES = ("async", "sync")


def gateway(count: int) -> Gateway:
    return Gateway({"shop": quotes(count)})


def quotes(count: int) -> Registry:
    """Operation n is `quote{n}`, in the style `STYLES[n % 2]`."""
    registry = Registry()
    for number in range(count):
        description = f"Quote a price for the goods in aisle {number}."
        registry.operation(_quote(number), name=f"quote{number}", description=description)
    return registry


def _quote(number: int) -> Callable[..., object]:
    def quote(item: str, quantity: int = 1) -> str:
        return f"{quantity} of {item} from aisle {number}."

    async def quote_async(item: str, quantity: int = 1) -> str:
        return quote(item, quantity)

    return quote if number % 2 else quote_async


one_of_each = quotes(len(STYLES))

if __name__ == "__main__":
    _, _, count = sys.argv
    serve(gateway(int(count)))
