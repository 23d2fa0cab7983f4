import copy
import pickle

import pytest

from rushlight.catalogue.errors import ToolError


class OutOfStock(ToolError):
    def __init__(self, item):
        super().__init__("upstream_error", f"No {item} is left.", item=item)


@pytest.mark.parametrize(
    "error", [ToolError("busy", "Wait.", retryable=True, retry_after=3), OutOfStock("tea")]
)
def test_an_error_survives_pickling_and_copying(error):
    for twin in (pickle.loads(pickle.dumps(error)), copy.deepcopy(error)):
        assert (type(twin), str(twin), vars(twin)) == (type(error), error.message, vars(error))
