"""How an author says what a command does. Every run of their program imports this, so it imports little."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar, overload

    _Command = TypeVar("_Command")

_HINTS = ("title", "read_only", "destructive", "idempotent", "open_world")

if TYPE_CHECKING:

    @overload
    def annotate(command: _Command, /, **hints: bool | str) -> _Command: ...
    @overload
    def annotate(**hints: bool | str) -> Callable[[_Command], _Command]: ...


def annotate(command: object = None, /, **hints: bool | str) -> object:
    """Marks a command, its function or an argparse parser, and returns it. Also a decorator.

    The hints are `title`, `read_only`, `destructive`, `idempotent` and `open_world`.
    """
    for name, value in hints.items():
        if name not in _HINTS:
            raise TypeError(f"{name} is not an annotation. They are {', '.join(_HINTS)}.")
        if not isinstance(value, kind := str if name == "title" else bool):
            raise TypeError(f"{name} should be a {kind.__name__}.")

    def mark(command: _Command) -> _Command:
        vars(command)["rushlight_annotations"] = hints_of(command) | hints
        return command

    return mark if command is None else mark(command)


def hints_of(command: object) -> dict[str, bool | str]:
    """What `annotate` left on it. Empty for anything else, None included."""
    return getattr(command, "rushlight_annotations", {})
