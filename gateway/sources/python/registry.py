"""Where a program lists the functions that it offers. Registering only takes note: the work comes later."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar, Unpack, overload

from rushlight.catalogue.operation import Annotations, JsonObject

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    """`description` replaces the docstring's. Without `read_only`, `destructive` defaults to true."""

    description: str
    tags: Iterable[str]
    aliases: Iterable[str]
    title: str
    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool


@dataclass(frozen=True, slots=True)
class Registered:
    """One function as it was offered. Its signature is not read until the source loads."""

    name: str
    function: Callable[..., Any]
    schema: JsonObject | None
    """None where the function's signature gives it."""
    description: str | None
    tags: tuple[str, ...]
    aliases: tuple[str, ...]
    annotations: Annotations


class Registry:
    """A set of functions, to be served as one source. It may grow while it is being served."""

    def __init__(self) -> None:
        self._registered: dict[str, Registered] = {}
        self._watchers: list[Callable[[], None]] = []

    @overload
    def operation(
        self, function: _Function, /, *, name: str = "", **options: Unpack[Options]
    ) -> _Function: ...

    @overload
    def operation(
        self, /, *, name: str = "", **options: Unpack[Options]
    ) -> Callable[[_Function], _Function]: ...

    def operation(self, function: Any = None, /, *, name: str = "", **options: Unpack[Options]) -> Any:
        """Offers a typed function, sync or async, and returns it unchanged. Use it as a decorator."""

        def register(function: _Function) -> _Function:
            self._register(name or getattr(function, "__name__", ""), function, None, options)
            return function

        return register if function is None else register(function)

    def add(
        self, name: str, schema: JsonObject, function: Callable[..., Any], **options: Unpack[Options]
    ) -> None:
        """Offers `function(arguments)`, or `function(arguments, context: Context)`, under a JSON Schema."""
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise ValueError(f"The schema of {name} must describe an object.")
        self._register(name, function, schema, options)

    def registered(self) -> list[Registered]:
        return list(self._registered.values())

    def watch(self, watcher: Callable[[], None]) -> Callable[[], None]:
        """Calls `watcher` after each addition, on the thread that made it. Returns what stops that."""
        self._watchers.append(watcher)
        return lambda: self._watchers.remove(watcher)

    def _register(self, name: str, function: Any, schema: JsonObject | None, options: Options) -> None:
        if not callable(function):
            raise TypeError(f"{function!r} is not a function. To name an operation, write name=….")
        if name in ("", "<lambda>"):
            raise ValueError(f"{function!r} has no name of its own: pass name=….")
        if unknown := options.keys() - Options.__optional_keys__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"{name} has the unknown option {min(unknown)}. The options are {known}.")
        tags, aliases = _words(options.get("tags", ())), _words(options.get("aliases", ()))
        entry = Registered(
            name, function, schema, options.get("description"), tags, aliases, _annotations(options)
        )
        if self._registered.setdefault(name, entry) is not entry:
            raise ValueError(f"An operation named {name} is already registered: pass another name=….")
        for watcher in tuple(self._watchers):
            watcher()


def _words(words: Iterable[str]) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(words)


def _annotations(options: Options) -> Annotations:
    read_only = options.get("read_only", False)
    if read_only and options.get("destructive"):
        raise ValueError("An operation cannot be both read_only and destructive.")
    return Annotations(
        read_only=read_only,
        destructive=options.get("destructive", not read_only),
        idempotent=options.get("idempotent", read_only),
        open_world=options.get("open_world", True),
        title=options.get("title"),
    )
