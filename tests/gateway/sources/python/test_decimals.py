from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field

from rushlight.gateway import Registry

EXACT = Decimal("1.000000000000000001")


class Payment(BaseModel, frozen=True):
    kind: Literal["payment"]
    amount: Decimal = Field(alias="sum")
    note: Any = None


@dataclass
class Weight:
    kind: Literal["weight"]
    sum: float


@pytest.mark.parametrize(
    ("hint", "given", "expected"),
    [
        (Decimal, EXACT, EXACT),
        (Annotated[Decimal, Field(gt=1)] | None, EXACT, EXACT),
        (float, EXACT, 1.0),
        (int, Decimal("100000000000000000001.0"), 100000000000000000001),
        (int, 1e23, 10**23),
        (Any, EXACT, EXACT),
        (dict, {"a": [EXACT, 1.5]}, {"a": [EXACT, 1.5]}),
        (dict[str, list[Decimal]], {"a": [EXACT]}, {"a": [EXACT]}),
        (tuple[float, Decimal, Any], [EXACT] * 3, (1.0, EXACT, EXACT)),
        (Payment | Weight, {"kind": "weight", "sum": EXACT}, Weight("weight", 1.0)),
        (
            Weight | Payment,
            {"kind": "payment", "sum": EXACT, "note": EXACT},
            Payment(kind="payment", sum=EXACT, note=EXACT),
        ),
    ],
)
async def test_a_number_keeps_its_digits_unless_it_is_meant_for_a_float(started, hint, given, expected):
    def show(value):
        return repr(value)

    show.__annotations__["value"] = hint
    (registry := Registry()).operation(show)

    reply = await (await started({"py": registry})).client().call("py_show", {"value": given})

    assert reply.texts == [repr(expected)]


async def test_a_function_with_its_own_schema_gets_and_returns_every_digit(started):
    registry = Registry()
    registry.add(
        "double", {"type": "object", "properties": {"n": {"type": "number"}}}, lambda a: [a["n"] * 2]
    )

    reply = await (await started({"py": registry})).client().call("py_double", {"n": EXACT})

    assert reply.json == ["2.000000000000000002"]
