"""The other ways of writing one call's arguments, so that none of them gets past a restriction."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.text import encode_json
from rushlight.policies.condition_text import Path, Use
from rushlight.policies.shapes import ABSENT, Shape


class CallArguments(Struct):
    """Valid arguments, with the values that the configuration fixes."""

    given: JsonObject
    sent: JsonObject
    """Without what never reaches the source, such as a null in a query. It may be `given` itself."""
    read: Callable[[], Sequence[JsonObject]]
    """Other ways in which the source may take them."""
    shape: Shape

    @property
    def certain(self) -> tuple[JsonObject, ...]:
        """The forms that are no guess."""
        return (self.sent,) if self.given is self.sent else (self.sent, self.given)

    def others(self, uses: Sequence[Use]) -> Iterator[JsonObject]:
        """Every mix of defaults and types, among just the arguments that a condition names."""
        named = {(use.path, use.presence_only) for use in uses}
        # A parent that is left out may have a default of its own.
        parents = {(use.path[:end], True) for use in uses for end in range(1, len(use.path))}
        paths = sorted(one for one in named | parents if not one[1] or (one[0], False) not in named)
        certain = self.certain
        for form in (*certain, *self.read()):
            for other in _mixes(form, self.shape, paths):
                if not any(other is one for one in certain):
                    yield other


def _mixes(arguments: JsonObject, root: Shape, paths: Sequence[tuple[Path, bool]]) -> Iterator[JsonObject]:
    if not paths:
        yield arguments
        return
    (path, presence_only), rest = paths[0], paths[1:]
    yield from _mixes(arguments, root, rest)
    value: Any = arguments
    shape = root
    for key in path:
        value, shape = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT, shape.field(key)
    if value is ABSENT or not presence_only:
        for other in _alternatives(value, shape):
            yield from _mixes(_with(arguments, path, other), root, rest)


def _alternatives(value: Any, shape: Shape) -> list[Any]:
    if len(shape.types) == 1 and type(value) in (str, int, bool, float):
        return []
    if (filled := shape.filled(value)) is ABSENT:
        return []
    values = [filled]
    # In a query, one value and a list of one are written alike.
    if isinstance(filled, list):
        values += filled if len(filled) == 1 and shape.types - {"array", "null"} else []
    elif "array" in shape.types and filled is not None:
        values.append([filled])
    found = [other for one in values for other in (one, shape.typed(one), shape.worded(one))]
    # By their JSON, since 1 and True are equal in Python.
    distinct = {encode_json(other): other for other in found}
    if value is not ABSENT:
        distinct.pop(encode_json(value), None)
    return list(distinct.values())


def _with(holder: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    holder = holder if isinstance(holder, dict) else {}
    return holder | {path[0]: _with(holder.get(path[0]), path[1:], value)}
