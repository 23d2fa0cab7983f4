"""Seeded OpenAPI documents of any size, shaped like a business API. A smaller one is a prefix of a larger."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_AREAS = """billing shipping warehouse payroll support marketing identity catalog compliance fleet lending
    booking procurement analytics messaging storage network rental insurance clinic campus retail energy
    media"""
_KINDS = """draft recurring archived shared regional external pending internal scheduled default partner trial
    bulk seasonal verified legacy priority guest linked manual"""
_NOUNS = """invoice order parcel refund coupon account contract ticket report device member webhook payment
    project document location schedule template supplier product review budget export session label
    certificate comment team alert plan"""
_FIELDS: dict[str, Json] = {
    "name": {"type": "string", "maxLength": 120, "description": "The name shown in lists."},
    "notes": {"type": "string", "description": "Free text, for staff only."},
    "status": {"type": "string", "enum": ["draft", "active", "suspended", "closed"]},
    "amount": {"type": "integer", "minimum": 0, "description": "In the currency's smallest unit."},
    "currency": {"type": "string", "pattern": "^[A-Z]{3}$", "description": "An ISO 4217 code."},
    "email": {"type": "string", "format": "email", "description": "Where notices are sent."},
    "due_at": {"type": "string", "format": "date-time", "nullable": True},
    "enabled": {"type": "boolean", "default": True},
    "labels": {"type": "array", "items": {"type": "string"}, "maxItems": 20},
    "metadata": {"type": "object", "additionalProperties": {"type": "string"}},
    "address": {"$ref": "#/components/schemas/Address"},
    "owner_id": {"type": "string", "description": "The user who is responsible for it."},
}
_REMARKS = (
    "Needs the `{area}` scope.",
    "Counts towards the rate limit of the {area} service.",
    "Each use is recorded in the audit trail of the {noun}.",
    "A {noun} that belongs to another organisation is reported as missing.",
    "Changes can take a minute to show in {area} reports.",
)
_ACTIONS = (
    ("list", "get", False),
    ("create", "post", False),
    ("get", "get", True),
    ("update", "patch", True),
    ("delete", "delete", True),
)


@dataclass(frozen=True, slots=True)
class Resource:
    area: str
    kind: str
    noun: str
    version: int

    @property
    def words(self) -> str:
        return f"{self.kind} {self.area} {self.noun}"

    @property
    def model(self) -> str:
        return self.words.title().replace(" ", "") + (f"V{self.version}" if self.version > 1 else "")

    @property
    def path(self) -> str:
        return f"/v{self.version}/{self.area}/{self.kind}-{self.noun}s"


def resources(operations: int, seed: int = 0) -> list[Resource]:
    """Those that have all five operations in the document of that size, named as in `get{model}`."""
    return list(itertools.islice(_resources(seed), operations // len(_ACTIONS)))


def generate(operations: int, seed: int = 0) -> Json:
    chance = random.Random(seed)
    address = {key: {"type": "string"} for key in ("street", "city", "postcode", "country")}
    schemas: Json = {
        "Address": {"type": "object", "properties": address},
        "Error": {"type": "object", "properties": {"message": {"type": "string"}}},
    }
    paths: Json = {}
    planned = ((resource, action) for resource in _resources(seed) for action in _ACTIONS)
    for resource, (verb, method, of_one) in itertools.islice(planned, operations):
        if resource.model not in schemas:
            schemas |= _models(resource, chance)
        path = resource.path + ("/{id}" if of_one else "")
        paths.setdefault(path, {})[method] = _operation(resource, verb, of_one, chance)
    return {
        "openapi": "3.0.3",
        "info": {"title": "Generated business API", "version": "1"},
        "paths": paths,
        "components": {"schemas": schemas},
    }


def _resources(seed: int) -> Iterator[Resource]:
    names = list(itertools.product(_AREAS.split(), _KINDS.split(), _NOUNS.split()))
    random.Random(seed).shuffle(names)
    return (Resource(area, kind, noun, v) for v in itertools.count(1) for area, kind, noun in names)


def _models(resource: Resource, chance: random.Random) -> Json:
    fields = dict(chance.sample(list(_FIELDS.items()), chance.randint(3, 10)))
    assigned = {"id": {"type": "string"}, "created_at": {"type": "string", "format": "date-time"}}
    return {
        resource.model: {"type": "object", "properties": assigned | fields},
        f"{resource.model}Input": {"type": "object", "properties": fields, "required": list(fields)[:2]},
    }


def _operation(resource: Resource, verb: str, of_one: bool, chance: random.Random) -> Json:
    summary = f"List {resource.words}s" if verb == "list" else f"{verb.title()} one {resource.words}"
    remarks = " ".join(chance.sample(_REMARKS, chance.randint(1, 3)))
    operation: Json = {
        "operationId": verb + resource.model + ("s" if verb == "list" else ""),
        "summary": summary,
        "description": f"{summary}. {remarks.format(area=resource.area, noun=resource.noun)}",
        "tags": [resource.area],
    }
    returned = _reference(resource.model)
    if of_one:
        identifier = _parameter("id", "string", f"The {resource.noun}'s identifier.")
        operation["parameters"] = [identifier | {"in": "path", "required": True}]
    if verb == "list":
        returned = {"type": "object", "properties": {"data": {"type": "array", "items": returned}}}
        operation["parameters"] = [
            _parameter("limit", "integer", "How many to return, at most 100."),
            _parameter("after", "string", "The last identifier of the page before."),
            _parameter("q", "string", f"Only {resource.noun}s that mention this text."),
        ]
    if verb in ("create", "update"):
        operation["requestBody"] = {"required": True, **content(_reference(f"{resource.model}Input"))}
    done = {"description": "Done."}
    success = {"204": done} if verb == "delete" else {"200": done | content(returned)}
    operation["responses"] = success | {"default": {"description": "Failed.", **content(_reference("Error"))}}
    return operation


def _parameter(name: str, kind: str, description: str) -> Json:
    return {"name": name, "in": "query", "description": description, "schema": {"type": kind}}


def _reference(model: str) -> Json:
    return {"$ref": f"#/components/schemas/{model}"}


def content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
