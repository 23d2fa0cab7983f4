"""A rule's `when`: a CEL expression over the arguments, the caller and the operation."""

import re
from typing import Any

from rushlight.catalogue.operation import Operation
from rushlight.policies.caller import Caller
from rushlight.policies.hook import Arguments

LOOPED_ITEMS = 1_000
"""For a condition whose cost is the square of a list's length. It holds up every caller while it runs."""

_FIELDS = {
    "caller": ("issuer", "subject", "roles", "scopes", "claims"),
    "operation": ("name", "source", "origin", "method", "path", "tags", "read_only"),
}
_BUILT_IN = re.compile(
    r"size|contains|startsWith|endsWith|matches|string|u?int|double|bytes|duration|timestamp"
    r"|get(FullYear|Month|Date|DayOf(Month|Week|Year)|Hours|Minutes|Seconds|Milliseconds)|\W.*|_.*"
)
_STRING = re.compile(r"""(["'])(?:\\.|(?!\1).)*\1""")
_LOOP_VARIABLE = re.compile(r"\.\s*(?:all|exists|exists_one|map|filter)\s*\(\s*(\w+)")
_COLLECTING = re.compile(r"\.\s*(?:map|filter)\s*\(")  # These copy their list for each item.
_FIELD = re.compile(r"(?<![\w.])(caller|operation)\s*\.\s*(\w+)")


class ConditionError(Exception):
    """The condition gave neither true nor false. The message holds no argument's value."""


class Condition:
    """Compiled once, and equal to another with the same text. Raises `ValueError` if it could never work."""

    def __init__(self, text: str) -> None:
        import cel  # It takes a quarter of a second.

        self.text = text
        try:
            self._program = cel.compile(text)
        except ValueError as error:
            reason = str(error).partition("ERROR: <input>:")[2].partition("\n")[0] or str(error)
            raise ValueError(f"is not valid CEL: {reason}") from None
        code = _STRING.sub('""', text)
        self._variables = set(self._program.variables()) - set(_LOOP_VARIABLE.findall(code))
        loops = len(_LOOP_VARIABLE.findall(code)) if "args" in self._variables else 0
        self._is_quadratic = loops > 1 or bool(loops and _COLLECTING.search(code))
        for name in self._variables - {"args", *_FIELDS}:
            raise ValueError(f"uses {name}, but only args, caller and operation exist")
        for owner, field in _FIELD.findall(code):
            if field not in _FIELDS[owner]:
                raise ValueError(f"uses {owner}.{field}, but {owner} has {', '.join(_FIELDS[owner])}")
        self._functions: dict[str, Any] = {}
        for name in self._program.functions():
            if not _BUILT_IN.fullmatch(name):
                if name not in cel.stdlib.STDLIB_FUNCTIONS:
                    raise ValueError(f"calls {name}, which is no function")
                self._functions[name] = cel.stdlib.STDLIB_FUNCTIONS[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Condition) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def holds(self, caller: Caller, operation: Operation, arguments: Arguments) -> bool:
        if self._is_quadratic and _too_long_to_loop(arguments):
            raise ConditionError(f"the arguments are too long to loop over (about {LOOPED_ITEMS:,} items)")
        context = {"args": arguments, **self._functions}
        for name, owner in (("caller", caller), ("operation", operation)):
            if name in self._variables:
                context[name] = {field: _plain(getattr(owner, field)) for field in _FIELDS[name]}
        try:
            answer = self._program.execute(context)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in Rust is no `Exception`.
            raise ConditionError(
                "a missing key" if isinstance(error, KeyError) else type(error).__name__
            ) from None
        if type(answer) is not bool:
            raise ConditionError(f"it gave a {type(answer).__name__}")
        return answer


def _too_long_to_loop(arguments: Arguments) -> bool:
    steps = 0
    holders: list[Any] = [arguments]
    for holder in holders:  # It grows while it is read.
        if (steps := steps + len(holder) ** 2) > LOOPED_ITEMS**2:
            return True
        items = holder.values() if isinstance(holder, dict) else holder
        holders += (item for item in items if isinstance(item, dict | list))
    return False


def _plain(value: Any) -> Any:
    if isinstance(value, frozenset):
        return sorted(value)
    return dict(value) if hasattr(value, "keys") else value
