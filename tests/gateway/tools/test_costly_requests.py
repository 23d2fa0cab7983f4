"""What would hold up other callers is bounded, or done in another process."""

import fnmatch
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.schemas import budget
from rushlight.catalogue.schemas.validation import Validator
from rushlight.catalogue.selector import matches_any
from rushlight.gateway import Registry
from rushlight.gateway.tools.results import child_process, shape

registry = Registry()


@registry.operation
def count(numbers: list[int]) -> int:
    return len(numbers)


@registry.operation
def repeat(text: str, times: int) -> str:
    return f"[{','.join([text] * times)}]"


@registry.operation
def cut(times: int) -> str:
    return "é\ud83d" * times


@given(st.text("ab*", min_size=1, max_size=7), st.text("ab", max_size=7))
def test_a_glob_matches_as_the_shells_do(pattern, text):
    assert matches_any((pattern,), text) == fnmatch.fnmatchcase(text, pattern)


def test_a_glob_of_many_stars_ends():
    assert not matches_any(("*a" * 30 + "*b",), "a" * 64)


@pytest.mark.parametrize("wrap", [lambda schema: schema, lambda schema: {"not": {"not": schema}}])
def test_backtracking_patterns_share_one_budget(monkeypatch, wrap):
    names = {"items": wrap({"pattern": "^(?!admin)"})}
    validator = Validator("add", {"properties": {"names": names}})
    validator.check({"names": ["ana"]})

    with monkeypatch.context() as patch:
        patch.setattr(budget, "SECONDS", 0)
        for name in ("ana", "admin"):
            with pytest.raises(ToolError, match="takes too long"):
                validator.check({"names": [name]})

    validator.check({"names": ["ana"]})


@pytest.mark.parametrize(
    ("when", "code"),
    [
        ("args.numbers.map(n, n).size() > 0", "denied"),
        ("args.numbers.exists(a, args.numbers.exists(b, a == b))", "denied"),
        ("args.numbers.all(n, n == 1)", None),
    ],
)
async def test_a_condition_of_quadratic_cost_denies_a_long_list(started, when, code):
    gateway = await started({"own": registry}, policy={"rules": [{"effect": "allow", "when": when}]})

    assert (await gateway.client().call("own_count", {"numbers": [1] * 900})).json == 900
    assert (await gateway.client().call("own_count", {"numbers": [1] * 1_100})).code == code


async def test_a_huge_result_is_outlined_in_another_process(started, monkeypatch):
    client = (await started({"own": registry})).client()
    monkeypatch.delattr(shape, "sketch_of")
    arguments = {"text": json.dumps({"id": "x" * 1_000}), "times": 3_000}

    assert (await client.call("own_repeat", arguments)).note["shape"] == "[3000 of {id}]"

    monkeypatch.setattr(child_process, "MAX_SECONDS", 0)
    assert (await client.call("own_repeat", arguments)).note.keys() == {"total_bytes", "next"}


async def test_a_long_text_with_halves_of_surrogate_pairs_is_paged(started):
    client = (await started({"own": registry})).client()

    reply = await client.whole(await client.call("own_cut", {"times": 11_000}))

    assert reply.texts == ["é\\ud83d" * 11_000]
