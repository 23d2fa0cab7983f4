"""A number reaches a message with its digits, or is refused."""

from decimal import Decimal

import pytest
from google.protobuf.struct_pb2 import Struct

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.text import to_json
from rushlight.gateway.sources.grpc import protojson


def test_any_spelling_of_a_double_is_taken():
    data = protojson.encode(Struct.DESCRIPTOR, {"a": Decimal("0.10000000000000001"), "b": 10**23})

    assert protojson.decode(Struct.DESCRIPTOR, data) == {"a": 0.1, "b": 1e23}


@pytest.mark.parametrize("number", [Decimal("1234567890.123456789012"), Decimal("1e-400"), 2**53 + 1])
def test_digits_that_a_double_would_lose_are_refused(number):
    with pytest.raises(ToolError, match="a: this field cannot hold so many digits"):
        protojson.encode(Struct.DESCRIPTOR, {"a": number})


def test_a_large_response_is_written_as_a_small_one_is():
    data = protojson.encode(Struct.DESCRIPTOR, {"a": {"b": list(range(2_500)), "c": {}}})

    assert protojson.decode_large(Struct.DESCRIPTOR, data) == to_json(
        protojson.decode(Struct.DESCRIPTOR, data)
    )
