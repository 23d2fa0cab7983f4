"""A rule's `when`: a CEL expression over the arguments, the caller and the operation."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Any

from rushlight.catalogue.operation import Operation
from rushlight.policies.caller import Caller
from rushlight.policies.condition_text import Use, tokens_of, uses_of
from rushlight.policies.hook import Arguments

# A condition holds up every caller while it runs. At either bound, it takes about 40 ms.
MAX_VALUES = 20_000
LOOPED_ITEMS = 1_000
"""For a condition whose cost is the square of a list's length."""

_MAX_DEPTH = 200  # The library compares values by recursion in C++.
_FIELDS = {
    "caller": ("issuer", "subject", "roles", "scopes", "claims"),
    "operation": ("name", "source", "origin", "method", "path", "tags", "read_only"),
}
_LOOPS = ("all", "exists", "exists_one")
_QUADRATIC = ("map", "filter", "distinct")
_UNDECLARED = re.compile(r"undeclared reference to '([\w.]+)'")


class ConditionError(Exception):
    """The condition gave neither true nor false. The message holds no argument's value."""


class Condition:
    """A compiled expression. Raises `ValueError` for one that could never work, or cannot run here."""

    def __init__(self, text: str) -> None:
        self.text = text
        tokens = tokens_of(text)
        environment, self._bool = _library()
        try:
            self._program = environment.compile(text)
        except RuntimeError as error:
            raise ValueError(_why_invalid(str(error), text)) from None
        self.uses = {name: list(uses_of(name, tokens)) for name in ("args", *_FIELDS)}
        """By variable."""
        for owner, fields in _FIELDS.items():
            for use in self.uses[owner]:
                if use.path and use.path[0] not in fields:
                    raise ValueError(f"uses {owner}.{use.path[0]}, but {owner} has {', '.join(fields)}")
        self._is_quadratic = sum(map(tokens.count, _LOOPS)) > 1 or any(map(tokens.count, _QUADRATIC))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Condition) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def holds(self, caller: Caller, operation: Operation, arguments: Arguments) -> bool:
        """Raises `ConditionError`."""
        data = {"args": _Copier(self._is_quadratic).used(arguments, self.uses["args"])}
        for name, owner in (("caller", caller), ("operation", operation)):
            if uses := self.uses[name]:
                data[name] = _Copier().used({field: getattr(owner, field) for field in _FIELDS[name]}, uses)
        try:
            answer = self._program.eval(data=data)
        except RuntimeError:
            raise ConditionError("it loops too long, or over text that is not Unicode") from None
        if answer.type() != self._bool:  # An error comes as a value, whose text may quote an argument.
            missing = "Key not found" in str(answer.value())
            raise ConditionError("a missing key" if missing else "it gave neither true nor false")
        return answer.value() is True


class _Copier:
    """Makes values that the library reads faithfully, of just the parts that a condition names."""

    def __init__(self, is_quadratic: bool = False) -> None:
        self._is_quadratic = is_quadratic
        self._values = self._steps = 0

    def used(self, value: Any, uses: Sequence[Use], depth: int = 0) -> Any:
        deeper: dict[str, list[Use]] = {}
        for use in uses:
            if len(use.path) > depth:
                deeper.setdefault(use.path[depth], []).append(use)
            elif not use.presence_only:
                return self._whole(value, depth)
        if depth and not deeper:
            return True
        if not isinstance(value, Mapping):
            return self._whole(value, depth)
        return {key: self.used(value[key], inner, depth + 1) for key, inner in deeper.items() if key in value}

    def _whole(self, value: Any, depth: int) -> Any:
        if isinstance(value, str):
            if "\0" in value:  # The library would cut the string there.
                raise ConditionError("a NUL character")
            return value
        if isinstance(value, Decimal):
            return _double(value)
        if not isinstance(value, list | tuple | frozenset | Mapping):
            return value
        self._values += len(value)
        self._steps += len(value) ** 2
        if self._values > MAX_VALUES or depth > _MAX_DEPTH:
            raise ConditionError(f"it reads over {MAX_VALUES:,} values, or too deep")
        if self._is_quadratic and self._steps > LOOPED_ITEMS**2:
            raise ConditionError(f"the arguments are too long to loop over (about {LOOPED_ITEMS:,} items)")
        if isinstance(value, Mapping):
            return {self._whole(key, 0): self._whole(item, depth + 1) for key, item in value.items()}
        return [
            self._whole(item, depth + 1) for item in (sorted(value) if type(value) is frozenset else value)
        ]


def _double(number: Decimal) -> float:
    """CEL has only doubles. This one stays on the number's own side of any bound that a rule can write."""
    nearest = float(number)
    written = Decimal(repr(nearest))
    return (
        nearest if written == number else math.nextafter(nearest, math.copysign(math.inf, number - written))
    )


@cache
def _library() -> tuple[Any, Any]:
    try:
        from cel_expr_python import cel
        from cel_expr_python.ext import ext_lists, ext_math, ext_strings
    except ImportError:
        raise ValueError(
            "needs cel-expr-python, which is not installed: it has builds for Python 3.11 to 3.14, "
            "and none for Alpine"
        ) from None
    if not os.path.isdir("/usr/share/zoneinfo"):  # Windows, and bare containers.
        os.environ.setdefault("TZDIR", str(files("tzdata") / "zoneinfo"))
    variables = dict.fromkeys(("args", *_FIELDS), cel.Type.Map(cel.Type.STRING, cel.Type.DYN))
    extensions = [ext_strings.ExtStrings(), ext_math.ExtMath(), ext_lists.ExtLists()]
    return cel.NewEnv(variables=variables, extensions=extensions), cel.Type.BOOL


def _why_invalid(error: str, text: str) -> str:
    if not (undeclared := _UNDECLARED.search(error)):
        return f"is not valid CEL: {error.partition('<input>:')[2].partition(chr(10))[0] or error}"
    name = undeclared[1].partition(".")[0]
    if re.search(rf"\b{name}\s*\(", text):
        return f"calls {name}, which is no function"
    return f"uses {name}, but only args, caller and operation exist"
