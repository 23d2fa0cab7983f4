import json
import random
import re

import pytest

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import Operation
from rushlight.catalogue.schemas.details import describe

OPERATION = Operation("shop_order", "shop", "POST /orders", "Place an order")
TEXT = {"type": "string"}
AWKWARD = [
    "",
    "a/b",
    "~0",
    "~",
    "a b",
    "100%",
    "?from=1",
    "#",
    "é😀",
    '"',
    "items",
    "properties",
    "names",
    "7",
]


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ask(schema, pointer=None, description="", returns=None, max_bytes=8_000):
    text = describe(OPERATION, description, schema, returns, pointer, max_bytes)
    assert len(text.encode()) <= max_bytes
    return json.loads(text)


def references(value):
    if isinstance(value, dict):
        if str(value.get("$ref")).startswith("shop_order#"):
            yield value["$ref"].partition("#")[2]
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from references(item)


def crawl(schema, **options):
    """Every reply that following references leads to, by pointer."""
    replies, pending = {}, [None]
    for pointer in pending:
        if pointer not in replies:
            replies[pointer] = ask(schema, pointer, **options)
            pending += references(replies[pointer])
            assert len(replies) < 5_000, "the references have no end"
    return replies


def marks(value):
    return set(re.findall(r"M\d+M", json.dumps(value)))


class Schemas:
    """Random schemas, in which each property name and allowed value bears a mark of its own."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0

    def mark(self):
        self.count += 1
        return f"M{self.count}M" + self.random.choice(["", "", "", *AWKWARD, "x" * 130])

    def root(self):
        definitions = {name: self.record(2) for name in ("a", "b c")}
        root = self.record(4)
        root["properties"] |= {"a": {"$ref": "#/$defs/a"}, "b": {"$ref": "#/$defs/b%20c"}}
        return root | {"$defs": definitions}

    def record(self, depth):
        width = self.random.choice([1, 2, 3, 6, 70 if self.count < 150 else 2])
        names = [self.mark() for _ in range(width)] + self.random.sample(AWKWARD, 1)
        properties = {name: self.any(depth - 1 if width < 70 else 0) for name in names}
        required = [name for name in names if self.random.random() < 0.3]
        return {"type": "object", "properties": properties, "required": required}

    def any(self, depth):
        choose = self.random.choice
        leaves = [
            lambda: {"type": "string", "description": 'Says "so".\x01 ' * choose([0, 1, 200])},
            lambda: {"enum": [self.mark() for _ in range(choose([1, 3, 3, 3, 100]))]},
            lambda: {"const": self.mark()},
            lambda: choose(
                [True, False, {}, {"$ref": "#"}, {"$ref": "#/$defs/a"}, {"$ref": "#/$defs/b%20c"}]
            ),
        ]
        branches = [
            lambda: self.record(depth),
            lambda: {"type": "array", choose(["items", "contains"]): self.any(depth - 1)},
            lambda: {choose(["additionalProperties", "not"]): self.any(depth - 1)},
            lambda: {"patternProperties": {self.mark(): self.any(depth - 1)}},
            lambda: {
                choose(["anyOf", "oneOf", "prefixItems"]): [
                    self.any(depth - 1) for _ in range(choose([1, 2, 6]))
                ]
            },
            lambda: {"anyOf": [self.record(depth), {"type": "null"}]},
            lambda: {"allOf": [self.record(depth), self.record(depth)]},
        ]
        return choose(leaves if depth <= 0 or self.count > 400 else leaves + 2 * branches)()


@pytest.mark.parametrize("max_bytes", [1_000, 8_000])
@pytest.mark.parametrize("seed", range(12))
def test_every_reply_fits_and_every_part_is_reached(seed, max_bytes):
    schema = Schemas(seed).root()

    assert marks(crawl(schema, returns=schema, max_bytes=max_bytes)) == marks(schema)


def nested(depth, wrap):
    schema = {"const": "M0M"}
    for _ in range(depth):
        schema = wrap(schema)
    return record(body=schema)


@pytest.mark.parametrize(
    "schema",
    [
        record(**{f"M{n}M": TEXT for n in range(3_000)}),
        record([f"M{n}M" for n in range(1_000)], **{f"M{n}M": TEXT for n in range(1_000)}),
        record(country={"enum": [f"M{n}M" for n in range(20_000)]}),
        record(body={"oneOf": [record(**{f"M{n}M": TEXT}) for n in range(500)]}),
        record(**{"x" * 9_000 + "M1M": {"const": "M2M"}}),
        record(body={"enum": ["M1M", "y" * 20_000 + "M2M", "M3M"]}),
        nested(150, lambda inner: record(["next"], next=inner)),
        nested(150, lambda inner: {"items": inner}),
        nested(40, lambda inner: {"anyOf": [inner, record(a=TEXT)]}),
    ],
    ids=["wide", "required", "enum", "union", "name", "value", "deep", "arrays", "unions"],
)
def test_extremes_are_reached_in_slices(schema):
    assert marks(crawl(schema)) == marks(schema)


def test_a_web_of_definitions_has_an_end():
    links = {f"to{n}": {"type": "array", "items": {"$ref": f"#/$defs/d{n}"}} for n in range(8)}
    definitions = {f"d{n}": record(**links, **{f"M{n}M": TEXT}) for n in range(8)}
    schema = record(body={"$ref": "#/$defs/d0"}) | {"$defs": definitions}

    replies = crawl(schema)

    assert marks(replies) == marks(schema) and len(replies) < 100


@pytest.mark.parametrize("seed", range(10))
def test_a_malformed_schema_is_still_described(seed):
    chance = random.Random(seed)
    keywords = "properties items anyOf allOf enum required type $ref description title const format".split()

    def junk(depth):
        if depth == 0 or chance.random() < 0.25:
            return chance.choice([None, 1, "#", "array", True, [], {}, [None], ["a"], [{}], {"a": 1}])
        if chance.random() < 0.25:
            return [junk(depth - 1) for _ in range(2)]
        return {keyword: junk(depth - 1) for keyword in chance.sample(keywords, 3)}

    for _ in range(30):
        schema = record(["body"], body=junk(4), other=junk(4))
        reply = ask(schema, returns=schema)
        assert list(reply["inputSchema"]["properties"]) == ["body", "other"]
        assert all(ask(schema, pointer) for pointer in ["/body", *references(reply)])


def test_a_small_schema_is_whole_and_needs_no_hint():
    schema = record(["id"], id={"type": "string", "maxLength": 300, "description": "From the receipt."})

    assert ask(schema, returns={"items": record(total=TEXT, id=TEXT)}) == {
        "name": "shop_order",
        "description": "Place an order",
        "origin": "POST /orders",
        "inputSchema": schema,
        "annotations": {"destructiveHint": True},
        "returns": "[{id,total}]",
    }


def test_the_first_reply_is_enough_for_an_ordinary_call():
    big = record(**{f"setting_number_{n}": TEXT for n in range(45)})
    line = record(["sku"], quantity={"type": "integer"}, sku=TEXT, wrap={"enum": ["gift", "plain"]}, tax=big)
    body = record(["buyer"], options=big, lines={"type": "array", "items": line}, buyer=record(email=TEXT))
    body["properties"] |= {f"extra{n}": big for n in range(5)}

    reply = ask(record(body=body))
    shown = reply["inputSchema"]["properties"]["body"]["properties"]

    assert next(iter(shown.items())) == ("buyer", {"properties": {"email": TEXT}})
    assert shown["options"] == {"$ref": "shop_order#/body/options"}
    assert shown["lines"] == {
        "$ref": "shop_order#/body/lines",
        "shape": "[{sku,quantity?,wrap?:'gift'|'plain',tax?}]",
    }
    assert "$ref" in reply["hint"] and len(json.dumps(reply)) < 2_000


def test_markup_examples_and_signposts_go_first():
    description = "Order\n\n<p>Places an [order](https://x.test).</p>"
    description += ' For more information, see "Orders." It is **final**.'
    field = {"type": "string", "examples": ["x" * 9_000], "x-internal": 1, "uniqueItems": True}

    reply = ask(record(id=field), description=description)

    assert reply["description"] == "Order. Places an order. It is final."
    assert reply["inputSchema"]["properties"] == {"id": TEXT}


def test_a_long_description_is_read_in_slices():
    description = " ".join(f'Sentence "é" {n}.' for n in range(2_000))

    first, *slices = crawl(record(), description=description).values()

    assert description.startswith(first["description"])
    assert "".join(piece["text"] for piece in slices) == description


def test_any_argument_can_be_asked_for_by_its_path():
    schema = record(body=record(note={"type": "string", "maxLength": 5_000, "description": "Long. " * 100}))

    assert ask(schema, "/body/note") == {
        "description": ("Long. " * 100).strip(),
        "schema": {"type": "string", "maxLength": 5_000},
    }


@pytest.mark.parametrize(
    "pointer", ["/body/nope", "/body/~9", "/body?from=x", "/body/type/x", "/$defs", "/%ff"]
)
def test_a_wrong_pointer_says_what_is_there(pointer):
    with pytest.raises(ToolError, match=r"no such part") as caught:
        ask(record(body=record(note=TEXT)), pointer)

    assert caught.value.code == "invalid_arguments"


@pytest.mark.parametrize(
    "link",
    [
        {"$ref": "#/$defs/node", "minProperties": 1},
        {"$ref": "#/$defs/node", "properties": {"M9M": TEXT}},
        {"allOf": [{"$ref": "#/$defs/node"}, {"required": ["M0M"]}]},
        {"$ref": "#/$defs/nodes", "minItems": 1},
    ],
)
def test_a_cycle_through_an_extended_definition_has_an_end(link):
    node = record(next=link, **{f"M{n}M": TEXT for n in range(8)})
    nodes = {"items": record(more=dict(link), **{f"M{n}M": TEXT for n in range(8)})}
    schema = record(body={"$ref": "#/$defs/node"}) | {"$defs": {"node": node, "nodes": nodes}}

    replies = crawl(schema)

    assert marks(replies) == marks(schema) and len(replies) < 20


@pytest.mark.parametrize("summary", ["Order", "Order (beta)", "Order `now`", "Order "])
def test_a_summary_does_not_run_into_the_description(summary):
    reply = ask(record(), description=f"{summary}\n\nAnyone may.")

    assert reply["description"] == f"{summary.strip()}. Anyone may."
