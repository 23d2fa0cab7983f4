"""YAML 1.2 as JSON values.

PyYAML's own loaders follow YAML 1.1, recurse in C, and expand aliases without bound, so the values
are built here from its parser's events.
"""

import math
import re
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from rushlight.gateway.sources.openapi.document.limits import VALUE_BYTES, Budget, DocumentError, LimitError

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS = (
    dict.fromkeys(("", "~", "null", "Null", "NULL"))
    | dict.fromkeys(("true", "True", "TRUE"), True)
    | dict.fromkeys(("false", "False", "FALSE"), False)
)
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,300})|(?P<prefixed>0o[0-7]{1,300}|0x[0-9a-fA-F]{1,300})"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_MERGE = object()
_NOT_BEFORE_A_VALUE = bytes(set(range(256)) - set(b":-,?[{"))


def parse_yaml(data: bytes, budget: Budget) -> Any:
    """Only the first document. Raises `DocumentError` or `LimitError`; aliases count as if expanded."""
    # Every value follows one of these marks. Counting the values themselves would take seconds.
    budget.count(len(data.translate(None, _NOT_BEFORE_A_VALUE)))
    try:
        return _build(_Loader(data), budget)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # The scanner reads ahead, and has a limit of its own.
            raise budget.too_deep() from None
        line = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise DocumentError(f"it is not valid YAML: {error.problem}{line}") from None
    except yaml.YAMLError as error:
        raise DocumentError(f"it is not valid YAML: {str(error).splitlines()[0]}") from None


def _build(loader: Any, budget: Budget) -> Any:
    """The first document of the stream. One loop, since this runs once for every value."""
    anchors: dict[str, tuple[Any, int, int]] = {}  # Each one's value, expanded size and height.
    parents: list[tuple[list[Any], bool, str | None, int, int]] = []
    items: list[Any] = []  # Of the open collection; a mapping's keys and values alternate.
    in_mapping, size, deepest = False, 0, 0
    while (event := loader.get_event()) is not None and (parents or not items):
        kind = type(event)
        if kind is ScalarEvent:
            value = text = event.value
            size += VALUE_BYTES + len(text)
            if in_mapping and not len(items) & 1:
                if text == "<<" and event.implicit[0]:
                    value = _MERGE
            elif event.tag in _TYPED_TAGS or (event.implicit[0] and event.tag is None):
                value = _scalar(text)
            if event.anchor:
                anchors[event.anchor] = text if value is _MERGE else value, VALUE_BYTES + len(text), 0
            items.append(value)
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            value = _mapping(items, event) if in_mapping else items
            items, in_mapping, anchor, size_before, deepest_before = parents.pop()
            if anchor:
                anchors[anchor] = value, size - size_before, deepest - len(parents)
            deepest = max(deepest, deepest_before)
            items.append(value)
        elif kind is AliasEvent:
            if event.anchor not in anchors:
                raise _invalid(f"the alias *{event.anchor} is undefined or contains itself", event)
            value, expanded, height = anchors[event.anchor]
            _spend_on_alias(expanded, budget)
            size += expanded
            if (deepest := max(deepest, len(parents) + height)) > budget.max_depth:
                raise budget.too_deep()
            items.append(str(value) if in_mapping and not len(items) & 1 and not height else value)
        elif isinstance(event, yaml.CollectionStartEvent):
            parents.append((items, in_mapping, event.anchor, size, deepest))
            items, in_mapping, deepest = [], kind is MappingStartEvent, len(parents)
            size += VALUE_BYTES
            if deepest > budget.max_depth:
                raise budget.too_deep()
    return items[0] if items else None


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] > "9" or not (number := _NUMBER.fullmatch(text)):
        return text
    if number.lastgroup:
        return int(text, 10 if number["decimal"] else 0)
    return value if math.isfinite(value := float(text)) else text


def _mapping(items: list[Any], end: Any) -> dict[str, Any]:
    try:
        mapping = dict(zip(items[::2], items[1::2], strict=True))
    except TypeError:
        raise _invalid("a key is a list or a mapping", end) from None
    if _MERGE not in mapping:
        return mapping
    merged: dict[str, Any] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if key is _MERGE:
            for base in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise _invalid("<< merges something that is not a mapping", end)
                merged |= base
    del mapping[_MERGE]
    return merged | mapping


def _spend_on_alias(size: int, budget: Budget) -> None:
    if size > budget.left:
        raise LimitError(f"its YAML aliases expand past limits.document_bytes ({budget.max_bytes:,})")
    budget.spend(size)


def _invalid(problem: str, event: Any) -> DocumentError:
    return DocumentError(f"it is not valid YAML: {problem} (line {event.start_mark.line + 1})")
