import copy

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rushlight.catalogue.schemas.direct_mode import published

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
NODE = {"type": "object", "properties": {"a": TEXT, "b": {"$ref": "#/$defs/node"}}, "required": ["a"]}
SCHEMAS = {
    "empty": {},
    "plain": {"type": "object", "properties": {"a": TEXT}},
    "reference": {"$ref": "#/$defs/node", "$defs": {"node": NODE}},
    "all": {"allOf": [{"properties": {"a": TEXT}}, {"properties": {"b": NUMBER}, "required": ["b"]}]},
    "union": {"oneOf": [{"properties": {"a": TEXT}, "required": ["a"]}, {"properties": {"a": NUMBER}}]},
    "open union": {"anyOf": [{"properties": {"a": TEXT}}, {"properties": {"b": NUMBER}}]},
    "into the union": {"anyOf": [{"properties": {"a": TEXT, "b": {"$ref": "#/anyOf/0/properties/a"}}}]},
    "condition": {"if": {"required": ["a"]}, "then": {"properties": {"b": NUMBER}, "required": ["b"]}},
    "draft 7": {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$ref": "#/definitions/pair",
        "definitions": {"pair": {"properties": {"a": {"items": [TEXT]}}}},
    },
}


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_published_schema_stands_alone_with_a_plain_object_root(name):
    original = copy.deepcopy(SCHEMAS[name])

    schema = published(SCHEMAS[name])

    assert schema["type"] == "object" and isinstance(schema["properties"], dict)
    assert schema.keys().isdisjoint({"$ref", "allOf", "anyOf", "oneOf", "if"})
    assert ("a" in schema["properties"]) == (name not in ("empty", "condition"))
    assert not jsonschema_rs.validator_for(schema, offline=True).is_valid([])
    assert SCHEMAS[name] == original


@given(st.dictionaries(st.sampled_from("ab"), st.sampled_from(["x", 1, ["x"], {"a": "x"}, {}]), max_size=2))
def test_it_allows_every_call_that_the_gateway_would(arguments):
    for name, schema in SCHEMAS.items():
        # In these two, a key that only one alternative describes is held to that description.
        if name not in ("open union", "condition") and jsonschema_rs.is_valid(schema, arguments):
            assert jsonschema_rs.is_valid(published(schema), arguments), schema


@pytest.mark.parametrize("target", ["https://schemas.example/a.json", "other.json#/a", "#/$defs/gone"])
def test_a_reference_that_leads_outside_is_not_published(target):
    schema = {
        "properties": {"a": {"$ref": target, "description": "Kept."}, "$ref": {"const": {"$ref": target}}}
    }

    assert published(schema)["properties"] == {
        "a": {"description": "Kept."},
        "$ref": {"const": {"$ref": target}},
    }
