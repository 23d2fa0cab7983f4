"""The one interface that every kind of source implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.source_index import SourceIndex
from rushlight.gateway.calls import Handler
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.config.source_table import SourceSettings
from rushlight.gateway.sources.availability import Availability
from rushlight.gateway.store.vault import Vault
from rushlight.policies.shapes import Shape

LIST_RESOURCES, LIST_TEMPLATES, READ_RESOURCE = "resources/list", "resources/templates/list", "resources/read"


class Sent(Struct):
    """What becomes of a call's arguments on their way out, for rules to judge."""

    given: JsonObject
    """With the values that the configuration fixes."""
    sent: JsonObject
    """Without what is dropped or trimmed. The same object as `given`, if that is nothing."""
    read: Callable[[], Sequence[JsonObject]] = tuple
    """Other ways in which the source may take them, such as `["1,2"]` for two items. Few rules ask."""
    path: str = ""
    """An HTTP operation's path as it is sent, if it has variables."""


@dataclass(frozen=True, slots=True)
class Definition:
    """The heavy half of an operation, built on first use."""

    description: str
    """As the source has it, markup included."""
    input_schema: JsonObject
    """JSON Schema with an object at its root, 2020-12 unless `$schema` says otherwise. It stands
    alone: every `$ref` is a pointer into it, usually into `$defs`."""
    handler: Handler
    returns: Callable[[], JsonObject | None] | None = None
    """The schema of a result, in the same form. Only its top levels are ever read."""
    as_sent: Callable[[JsonObject], Sent] | None = None
    """Given valid arguments, which it does not change. None if they go out just as they are."""
    fixed: JsonObject = field(default_factory=dict)
    """By name, the schemas of the arguments that the configuration fixes. Only rules see them."""

    def shape(self) -> Shape:
        """Of the arguments as rules see them."""
        schema = self.input_schema
        return Shape(
            schema | {"properties": schema.get("properties", {}) | self.fixed} if self.fixed else schema
        )


class Described(NamedTuple):
    """The part of a definition that the lock records."""

    description: str
    arguments: JsonObject
    result: JsonObject | None


@runtime_checkable
class SharesSchemas(Protocol):
    """A source's `define` may offer this short cut, if making every schema stand alone would be slow."""

    def describe(
        self, operations: Iterable[Operation], arguments: JsonObject, results: JsonObject
    ) -> Iterator[Described]:
        """On a thread. What a schema without `$defs` refers to is added to `arguments` or `results`."""

    def digest(self) -> str:
        """It differs whenever `describe` would say something else of the same operations."""


@runtime_checkable
class Skims(Protocol):
    """A source's `define` may offer this short cut, if a whole definition would be slow for a search."""

    def skim(self, operation: Operation) -> tuple[JsonObject, JsonObject | None]:
        """Its `input_schema` and `returns`, for a reader that follows references and walks no `$defs`."""


class Skipped(Struct, frozen=True):
    """Something that a source has but cannot serve. The operator is told why, and the rest still loads."""

    origin: str
    reason: str


@dataclass(slots=True)
class Review:
    """What `check` says of a source beyond how it loaded."""

    warnings: list[str] = field(default_factory=list)
    """`check --strict` fails on these."""
    notes: list[str] = field(default_factory=list)
    """These may well be meant, so they fail nothing."""


@dataclass(frozen=True, slots=True)
class Extras:
    """Which of a source's operations stand for an MCP server's resources and prompts, by their names."""

    resources: Mapping[str, str]
    """By the MCP method that each answers."""
    prompts: Mapping[str, JsonObject]
    """Each with its entry in `prompts/list`."""
    unlisted: Collection[str]
    """They can be called, but search and Direct mode do not show them."""
    has_resources: bool
    """Whether the server has any, offered or not."""
    schemes: Collection[str]
    """Of the URIs that it lists."""


@dataclass(frozen=True, slots=True)
class LoadedSource:
    """One version of a source's operations. It keeps working after a newer one is loaded."""

    index: SourceIndex
    define: Callable[[Operation], Definition]
    skipped: Sequence[Skipped] = ()
    warning: str | None = None
    """Why this is less than it should be, such as a last good copy. `check --strict` fails on it."""
    stale: bool = False
    """This is a stand-in for what could not be fetched, so loading is tried again soon."""
    review: Callable[[], Review] = Review
    """It may read every operation, so serving never calls it."""
    instructions: str = ""
    """What the source tells a model about itself."""
    extras: Extras | None = None


@dataclass(frozen=True, slots=True)
class Environment:
    """What the gateway lends its sources."""

    limits: Limits
    cache_folder: Path
    changed: Callable[["Source"], None]
    """A source calls this when it learns that `load` would now give something else."""
    vault: Callable[[], Vault] = field(compare=False)
    """Opens it on first use. The gateway closes it."""
    wait_for_all: bool = field(default=False, compare=False)
    """Whoever started the gateway wants the truth about each source more than a quick start."""
    health_changed: Callable[[], None] = field(default=lambda: None, compare=False)


class Source(ABC):
    """Only `load` is required. It is called again and again, so what must last belongs to the instance."""

    def __init__(self, name: str, settings: SourceSettings, environment: Environment) -> None:
        self.name = name
        self.settings = settings
        self.environment = environment
        self.availability = Availability(environment.health_changed)

    @property
    def remote(self) -> bool:
        """Whether loading depends on another program. Start-up waits only briefly for such a source."""
        return False

    @property
    def refresh_seconds(self) -> float | None:
        """How often to load again unprompted."""
        return None

    @abstractmethod
    async def load(self) -> LoadedSource:
        """The operations as they are now: asked at start-up and on each reload. Raises `SourceError`."""

    def files(self) -> Collection[Path]:
        """The files that the last `load` read or tried to read. A change to one calls for another."""
        return ()

    def verify(self) -> None:  # noqa: B027 - most sources have been read before they are served
        """If it is served from a cache and has never been reached, load it in earnest."""

    async def close(self) -> None:  # noqa: B027 - most sources hold nothing
        """Release connections and processes."""
