"""No schema makes a check exponential, and cutting one into pieces changes no verdict."""

import random
from decimal import Decimal

import jsonschema_rs
import pytest

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.schemas.budget import OverBudget
from rushlight.catalogue.schemas.validation import Validator

NODE = {"$ref": "#/$defs/node"}
KINDS = [
    {"required": ["type"], "properties": {"content": {"items": NODE}, "type": {"enum": [kind]}}}
    for kind in ("doc", "list", "item", "quote", "panel", "table")
]


def fault(schema, value, **definitions):
    try:
        Validator("s_run", {"properties": {"a": schema}, "$defs": definitions}).check({"a": value})
    except ToolError as error:
        return error.message
    return None


def nested(depth, leaf):
    return {"content": [nested(depth - 1, leaf)], "type": "list"} if depth else {"type": leaf}


@pytest.mark.parametrize(
    "node",
    [
        {"oneOf": KINDS},
        {"anyOf": KINDS, "unevaluatedProperties": False},
        {"oneOf": [kind | {"unevaluatedProperties": False} for kind in KINDS]},
    ],
)
def test_a_typo_deep_under_a_recursive_union_is_named(node):
    assert fault(NODE, nested(30, "item"), node=node) is None

    message = fault(NODE, nested(30, "itme"), node=node)
    assert 'got "itme"; the nearest is "item"' in message and "unknown key" not in message


def test_references_that_double_at_each_step_are_followed_once():
    steps = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}

    assert 'expected "item", got "itme"' in fault(
        {"$ref": "#/$defs/d0"}, "itme", **steps, d40={"const": "item"}
    )


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ({"$anchor": "n"}, {"$ref": "#n"}),
        ({"$id": "T0"}, {"$ref": "T0"}),
        ({"$id": "https://example.com/n"}, {"$ref": "#"}),
        ({"$dynamicAnchor": "n"}, {"$dynamicRef": "#n"}),
    ],
)
def test_recursion_by_name_is_enforced(name, reference):
    schema = name | {"type": "array", "items": reference}

    assert fault(schema, [[[]]]) is None
    assert fault(schema, [[1]]) == "a[0][0]: expected array, got 1."


def random_schema(chance, depth, references):
    if not depth or chance.random() < 0.15:
        leaves = [{"type": "object"}, {"type": "string", "pattern": "^a"}, {"const": 1}, {"required": ["a"]}]
        return chance.choice([*leaves, {}, False, *references, *references])

    def beside():
        return random_schema(chance, depth - 1, references)

    def below():
        return random_schema(chance, depth - 1, [NODE, {"$ref": "#/$defs/other"}])

    makers = [
        lambda: {chance.choice(["anyOf", "oneOf", "allOf"]): [beside(), beside()]},
        lambda: {"properties": {chance.choice("ab"): below()}},
        lambda: {chance.choice(["items", "additionalProperties", "contains"]): below()},
        lambda: {chance.choice(["unevaluatedProperties", "unevaluatedItems"]): False},
        lambda: {"if": beside(), "then": beside()},
        lambda: {"not": beside()},
        lambda: chance.choice([{}, *references]),
    ]
    return chance.choice(makers)() | chance.choice(makers)()


def random_value(chance, depth):
    if not depth or chance.random() < 0.2:
        return chance.choice([1, "a", "b", None])
    values = {key: random_value(chance, depth - 1) for key in chance.sample("ab", chance.randint(0, 2))}
    return values if chance.random() < 0.7 else [*values.values()]


def test_pieces_agree_with_the_whole():
    chance = random.Random(13)
    for _ in range(150):
        node = random_schema(chance, 3, [{"$ref": "#/$defs/other"}])
        schema = {"properties": {"a": NODE}, "$defs": {"node": node, "other": random_schema(chance, 2, [])}}
        whole, pieces = jsonschema_rs.validator_for(schema), Validator("s_run", schema | {"minItems": "one"})
        for _ in range(8):
            arguments = {"a": random_value(chance, 3)}
            if whole.is_valid(arguments):
                pieces.check(arguments)
            else:
                with pytest.raises(ToolError, match=r"^a\b"):
                    pieces.check(arguments)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": "[ab]*a[ab]{200}c"}, "ab" * 200_000),
        ({"pattern": r"^(?!b)(a+)+\1$"}, "a" * 5_000),
        ({"patternProperties": {"[ab]*a[ab]{200}c": {}}}, {"ab" * 200_000: 1}),
        ({"items": {"type": "integer"}}, [0] * 200_000),
        ({"uniqueItems": True}, [10**30 + n for n in range(2_000)]),
        ({"items": {"enum": [n + 0.5 for n in range(200)]}}, [199.5] * 5_000),
    ],
    ids=["states", "backtracking", "keys", "values", "long numbers", "options"],
)
def test_a_brief_check_begins_nothing_costly(schema, value):
    with pytest.raises(OverBudget):
        Validator("s_run", {"properties": {"a": schema}}).check_briefly({"a": value})


def test_a_long_text_beside_a_pattern_is_not_costly():
    validator = Validator("s_run", {"properties": {"id": {"pattern": "^.{1,1024}$"}, "text": {}}})

    with pytest.raises(ToolError, match="id: expected a match"):
        validator.check_briefly({"id": "", "text": "a" * 100_000})


@pytest.mark.parametrize(
    ("limit", "good", "bad", "words"),
    [
        ({"maximum": "50"}, 50, 51, "at most 50, got 51"),
        ({"minimum": "0.5"}, 0.5, 0.4, "at least 0.5"),
        ({"maxLength": "2"}, "ab", "abc", "at most 2 characters"),
        ({"uniqueItems": "true"}, [1, 2], [1, 1], "no repeated items"),
        ({"minimum": 0, "exclusiveMinimum": True}, 1, 0, "more than 0"),
        ({"maximum": 1}, Decimal("0.99999999999999999999"), Decimal("1.000000000000000001"), "000000001."),
    ],
)
def test_a_limit_holds_however_it_or_the_value_is_written(limit, good, bad, words):
    assert fault(limit, good) is None and words in fault(limit, bad)


@pytest.mark.parametrize("number", ["1e999999999", "1e-999999999", "0e999999999", "NaN", "0." + "1" * 5_000])
def test_a_number_of_endless_digits_is_refused_wherever_it_is(number):
    assert "1,000 digits" in fault({}, {"deep": [Decimal(number)]})
