"""Conditions follow the CEL specification, and are never skipped."""

import subprocess
import sys
from decimal import Decimal

import pytest

from rushlight.catalogue import Operation
from rushlight.policies import Caller
from rushlight.policies.conditions import Condition, ConditionError


def holds(when, **arguments):
    return Condition(when).holds(Caller("test", "ana"), Operation("a_b", "a", "b"), arguments)


@pytest.mark.parametrize(
    ("when", "value", "expected"),
    [
        ("timestamp(args.x).getHours() == 21", "2030-06-01T03:30:00+06:00", True),
        ("timestamp(args.x).getHours('Asia/Tokyo') == 9", "2030-06-01T00:00:00Z", True),
        ("size(args.x) == 2", "é😀", True),
        (r"args.x.matches(r'^\w+$')", "é", False),
        ("args.x == 5", 5.0, True),
        ("args.x > 100", Decimal("100.000000000000000001"), True),
        ("args.x >= 100", Decimal("99.999999999999999999"), False),
        ("args['x']['a-b'].c == 1 // args.y", {"a-b": {"c": 1}}, True),
        ("args[args.x] == 'x'", "x", True),
        ("'x' in args && !('y' in args)", 1, True),
        ("has(args.x.a) && !has(args.x.b) && size(args.x) == 2", {"a": 1, "c": 2}, True),
        ("args.x.exists(item, item.args == 1)", [{"args": 1}], True),
        ("1 in .args.x", [1], True),
    ],
)
def test_values_are_read_as_the_specification_says(when, value, expected):
    assert holds(when, x=value) is expected


def test_a_nul_character_cannot_hide_the_end_of_a_string():
    with pytest.raises(ConditionError):
        holds("args.name.endsWith('.txt')", name="a.txt\0.sh")

    assert holds("args.name.endsWith('.txt') && has(args.data)", name="a.txt", data=["\0"] * 100_000)


def test_an_error_quotes_no_value():
    with pytest.raises(ConditionError) as raised:
        holds("timestamp(args.x) > timestamp(0)", x="private")

    assert "private" not in str(raised.value)


@pytest.mark.slow
def test_without_the_compiled_libraries_search_works_and_a_condition_is_refused():
    script = """if True:
        import asyncio, sys
        sys.modules.update(dict.fromkeys(["cel_expr_python", "onnxruntime", "Stemmer"]))
        from rushlight.gateway import Gateway, Registry
        registry = Registry()
        @registry.operation
        def list_orders() -> None:
            "List the orders."
        async def main():
            async with Gateway({"own": registry}, search={"model": "owner/name"}) as gateway:
                print((await gateway.client().search("listing order")).texts)
        asyncio.run(main())
        Gateway(policy={"rules": [{"effect": "deny", "when": "true"}]})
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert "own_list_orders" in done.stdout
    assert "ConfigError: policy.rules.0.when: needs cel-expr-python" in done.stderr
