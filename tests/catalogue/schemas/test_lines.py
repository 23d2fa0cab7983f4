"""The one-line `args` and `returns`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rushlight.catalogue.schemas.args_line import args_line
from rushlight.catalogue.schemas.brief import shape
from rushlight.catalogue.text import json_size

TEXT, INT = {"type": "string"}, {"type": "integer"}


def obj(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def many(items):
    return {"type": "array", "items": items}


def args(schema, room=400):
    return args_line(schema, room, "A file")


@pytest.mark.parametrize(
    ("schema", "kind"),
    [
        ({"type": ["string", "null"]}, ""),
        ({"type": ["string", "number"]}, ":str|num"),
        ({}, ":any"),
        ({"enum": ["open", "paid", None]}, ":open|paid"),
        ({"enum": ["1", 1, "int", "a,b"]}, ":'1'|1|'int'|'a,b'"),
        ({"const": "chat"}, ":'chat'"),
        (many(TEXT), ":[str]"),
        ({"type": "object", "additionalProperties": INT}, ":{*:int}"),
        (TEXT | {"format": "date-time"}, ":datetime"),
        (TEXT | {"description": "content must be base64 encoded"}, ":base64"),
        (TEXT | {"description": "A URL, or base64 encoded data"}, ""),
        (TEXT | {"description": "A file: see upload"}, ":file(its text)"),
        ({"oneOf": [obj("iban", iban=TEXT), obj("card", card=INT)]}, ":{iban}|{card:int}"),
    ],
)
def test_an_argument_says_what_it_takes(schema, kind):
    assert args(obj("a", a=schema)) == f"a{kind}"


def test_a_write_shows_its_body_with_required_fields_first():
    body = obj("lines", note=TEXT, lines=many(obj("sku", count=INT, sku=TEXT)))

    assert args(obj("shop", "body", dry=INT, shop=TEXT, body=body)) == (
        "shop,body:{lines:[{sku,count?:int}],note?},dry?:int"
    )
    assert args(obj()) == ""


def test_optional_arguments_crowd_out_neither_the_body_nor_the_usual_ones():
    filters = {f"a_filter{n}": TEXT for n in range(90)}

    line = args(obj("shop", **filters, state=TEXT, shop=TEXT, body=obj("title", title=TEXT)), 100)

    assert line.startswith("shop,") and line.endswith(",state?,body?:{title},…")


def test_returns_leads_with_what_people_ask_about():
    fields = {f"a{n}_url": TEXT for n in range(40)} | {"allow_x": TEXT, "archive_reason": TEXT}
    fields |= {"labels": many(obj(color=TEXT, name=TEXT)), "state": TEXT, "title": TEXT, "id": INT}
    fields |= {"user": obj(id=INT, login=TEXT), "payer": {"anyOf": [TEXT, obj(id=INT)]}}

    assert (
        shape(many(obj(**fields)), 160)
        == "[{id,title,state,user{login},labels[{name}],payer,archive_reason,…}]"
    )


def test_an_envelope_gives_its_room_to_its_rows():
    envelope = obj(data=many(obj(amount=INT, id=INT)), total=INT)

    assert shape(envelope, 160) == "{total,data[{id,amount}]}"


def test_a_schema_that_holds_itself_ends():
    node = obj("next", next={"$ref": "#"}, others=many({"$ref": "#"}))

    assert args(node).startswith("next:{next:") and "…" in args(node)
    assert "…" in shape(node, 160)


NAMES = st.sampled_from(["id", "name", "body", "x_url", "é" * 9, "a_long_name_for_a_field", "state", "data"])


def objects(values):
    fields = st.dictionaries(NAMES, values, min_size=1)
    return st.builds(lambda some, n: obj(*list(some)[:n], **some), fields, st.integers(0, 3))


SCHEMAS = objects(st.recursive(st.sampled_from([TEXT, INT]), lambda inner: objects(inner) | inner.map(many)))


def count_fields(schema):
    inner = schema.get("properties", {}).values()
    return count_fields(schema["items"]) if "items" in schema else sum(1 + count_fields(one) for one in inner)


@given(SCHEMAS, st.integers(30, 400))
def test_a_line_fits_is_balanced_and_ends_in_an_ellipsis_if_a_field_is_left_out(schema, room):
    for line in (args(schema, room), shape(schema, room)):
        shown = line.replace(":int", "").replace(":[int", "").replace("[int", "").replace("[str", "")
        words = shown.translate(str.maketrans("{}[],:?…", " " * 8)).split()

        assert json_size(line) - 2 <= room
        assert (line.count("{"), line.count("[")) == (line.count("}"), line.count("]"))
        assert line.rstrip("]}").endswith("…") or len(words) == count_fields(schema)
