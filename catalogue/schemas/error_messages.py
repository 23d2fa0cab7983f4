"""Says what is wrong with some arguments, briefly and in a way that a model can act on."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, islice
from typing import Any

from jsonschema_rs import ValidationError

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import facets, fields_of, mapping, sequence
from rushlight.catalogue.schemas.truncate import fitted
from rushlight.catalogue.text import clip, json_size, to_json

MAX_FAULTS = 6
MESSAGE_BYTES = 850  # With the signature, an error stays under 1,500 bytes.
FAULT_BYTES = 340
WORD_BYTES = 60
COMPARED_WORDS = 2_000

Path = Sequence[str | int]

_EXPECTED = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "more than {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "additionalItems": "at most {} items",
    "minProperties": "at least {} keys",
    "maxProperties": "at most {} keys",
    "pattern": "a match for {}",
    "uniqueItems": "no repeated items",
    "not": "a value that does not fit {}",
    "falseSchema": "nothing here",
    "oneOf": "a value that fits only one of the oneOf alternatives",
}


def summary(faults: Iterable[str]) -> str:
    """The first few faults, as one message."""
    kept: list[str] = []
    for fault in faults:
        sentence = fitted(fault, FAULT_BYTES) + "."
        if sentence in kept:
            continue
        if len(kept) == MAX_FAULTS or json_size([*kept, sentence]) > MESSAGE_BYTES:
            return " ".join(kept) + " There are more faults."
        kept.append(sentence)
    return " ".join(kept)


def spelled(path: Path) -> str:
    """Such as `body.lines[0].id`, or `arguments` for the root. A long path loses its middle."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{clip(step, WORD_BYTES)}" for step in path)
    text = "".join(steps).removeprefix(".") or "arguments"
    return text if len(text) <= 120 else f"{text[:40]}…{text[-80:]}"


class Explainer:
    """Words the validator's errors, and looks in the schema for what a stray key was meant to be."""

    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema

    def faults(self, unknown: Iterable[str], errors: Iterable[ValidationError]) -> Iterator[str]:
        """Lazily, as only the first few are read."""
        return chain(self._unknown([], unknown), *map(self._explain, islice(errors, 10 * MAX_FAULTS)))

    def _explain(self, error: ValidationError) -> Iterator[str]:
        path, keyword, facts = error.instance_path, error.kind.name, error.kind.as_dict()
        if keyword == "required":
            yield self._missing(path, facts["property"], error.instance)
        elif keyword in ("additionalProperties", "unevaluatedProperties"):
            yield from self._unknown(path, facts["unexpected"])
        elif keyword == "propertyNames":
            yield f"{spelled(path)}: the key {_shown(facts['error'].instance)} is not allowed"
        elif (branches := _branches(error)) and all(branches):
            yield from self._union(error, branches)
        else:
            yield _mismatch(error, [error])

    def _union(self, error: ValidationError, branches: list[list[ValidationError]]) -> Iterator[str]:
        depth = len(error.instance_path)
        plausible = [branch for branch in branches if not _other_kind(branch, depth)]
        if not plausible:
            yield _mismatch(error, [e for branch in branches for e in _other_kind(branch, depth)[:1]])
            return
        tags = [_wrong_tags(branch, depth) for branch in plausible]
        if len(tags) > 1 and all(tags) and len({tuple(tag[0].instance_path) for tag in tags}) == 1:
            yield _mismatch(tags[0][0], [tag[0] for tag in tags])
            return
        best = min(plausible, key=lambda branch: _distance(branch, depth))
        remark = f" (in the nearest of {len(plausible)} alternatives)" if len(plausible) > 1 else ""
        for fault in self.faults((), best):
            yield fault + remark
            remark = ""

    def _missing(self, path: Path, name: str, given: Any) -> str:
        fault = f"{spelled([*path, name])}: required"
        for key, value in mapping(given).items():
            if name in mapping(value) and name not in self._fields([*path, key]):
                return f"{fault}; move it out of {spelled([*path, key])}"
        fields = self._fields(path)
        if near := _nearest(name, (key for key in mapping(given) if key not in fields)):
            return f"{fault}; {_shown(near)} was given instead"
        return fault

    def _unknown(self, path: Path, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            noun = "key" if path else "argument"
            yield f"{spelled([*path, name])}: unknown {noun}{self._advice(path, name)}"

    def _advice(self, path: Path, name: str) -> str:
        fields = self._fields(path)
        if path and name in self._fields(path[:-1]):
            return f"; move it out of {spelled(path)}"
        inside = {key: fields_of(self._schema, *schemas) for key, schemas in fields.items()}
        if (home := next((key for key in inside if name in inside[key]), None)) is not None:
            return f"; it belongs inside {spelled([*path, home])}"
        if near := _nearest(name, fields):
            return f"; the nearest is {_shown(near)}"
        if not path and (near := _nearest(name, inside.get("body", ()))):
            return f"; the nearest is {spelled(['body', near])}"
        if not path and name in ("body", "arguments", "params") and fields:
            return "; pass its keys at the top level"
        return f"; known keys are {_listed(list(fields))}" if path and fields else ""

    def _fields(self, path: Path) -> dict[str, list[Any]]:
        schemas: list[Any] = [self._schema]
        for step in path:
            here = list(facets(self._schema, *schemas))
            if isinstance(step, int):
                tuples = (sequence(facet.get("prefixItems"))[step : step + 1] for facet in here)
                schemas = [*chain(*tuples)] or [facet.get("items") for facet in here]
            else:
                named = fields_of(self._schema, *schemas).get(step)
                schemas = named or [facet.get("additionalProperties") for facet in here]
        return fields_of(self._schema, *schemas)


def _branches(error: ValidationError) -> list[list[ValidationError]]:
    branches: list[list[ValidationError]] = error.kind.as_dict().get("context", [])
    return branches


def _other_kind(branch: list[ValidationError], depth: int) -> list[ValidationError]:
    """The errors which show that this alternative was never the one meant."""
    here = [error for error in branch if len(error.instance_path) == depth]
    return [e for e in here if e.kind.name in ("enum", "const")] or [e for e in here if e.kind.name == "type"]


def _wrong_tags(branch: list[ValidationError], depth: int) -> list[ValidationError]:
    """Errors in a key that tells alternatives apart, such as `type: "card"`."""
    return [e for e in branch if len(e.instance_path) == depth + 1 and len(_options(e)) == 1]


def _distance(branch: list[ValidationError], depth: int) -> tuple[int, int, int]:
    shallow = sum(len(error.instance_path) == depth for error in branch)
    return len(_wrong_tags(branch, depth)), shallow, len(branch)


def _options(error: ValidationError) -> list[Any]:
    if error.kind.name == "const":
        return [error.kind.as_dict()["expected_value"]]
    return sequence(error.kind.as_dict()["options"]) if error.kind.name == "enum" else []


def _mismatch(error: ValidationError, alternatives: list[ValidationError]) -> str:
    options = [option for alternative in alternatives for option in _options(alternative)]
    expected = list(dict.fromkeys(_expected(e) for e in alternatives if not _options(e)))
    if options:
        expected.append(("one of " if len(options) > 1 else "") + _listed(options))
    fault = f"{spelled(error.instance_path)}: expected {' or '.join(expected)}, got {_shown(error.instance)}"
    words = (option for option in options if isinstance(option, str))
    if len(options) > 1 and isinstance(error.instance, str) and (near := _nearest(error.instance, words)):
        return f"{fault}; the nearest is {_shown(near)}"
    return fault


def _expected(error: ValidationError) -> str:
    keyword, facts = error.kind.name, error.kind.as_dict()
    if keyword == "type":
        return " or ".join(facts["types"])
    if "error" in facts:
        return "a simpler value, as checking its pattern took too long"
    fact = next((value for key, value in facts.items() if key != "context"), "")
    template = _EXPECTED.get(keyword, f"a value that satisfies {keyword}")
    return template.format(clip(fact if isinstance(fact, str) else to_json(fact), 120))


def _nearest(word: str, candidates: Iterable[str]) -> str | None:
    if len(word) > 100:
        return None
    short = (candidate for candidate in islice(candidates, COMPARED_WORDS) if len(candidate) <= 100)
    folded = {candidate.lower(): candidate for candidate in short}
    matches = get_close_matches(word.lower(), folded, n=1)
    return folded[matches[0]] if matches else None


def _listed(values: list[Any]) -> str:
    return clip(", ".join(map(_shown, values[:40])), 140)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return f"an array of {len(value)}"
    if isinstance(value, str) and len(value) > WORD_BYTES:
        return f"a string of {len(value)} characters"
    return clip(to_json(value), WORD_BYTES + 2)
