"""The compiled form of a document, and the job that asks for one."""

from typing import Any, Literal

from msgspec import Struct

from rushlight.catalogue import source_index
from rushlight.catalogue.curation import Curation
from rushlight.catalogue.path_keys import Route
from rushlight.gateway.sources.http.endpoint import FieldEncoding, Location, SecurityScheme
from rushlight.gateway.sources.openapi.document.inputs import Input
from rushlight.gateway.system.cache import cache_key

FORMAT = 8  # Raise it whenever the same document would compile to something else.
APP_DOCUMENT = "asgi:document"
"""The location of the document that an in-process app serves."""

BodyKind = Literal["json", "form", "multipart", "text", "file"]
Span = tuple[int, int]


class Job(Struct, frozen=True):
    """Crosses to a worker process, which fetches nothing: a URL's content must come in `fetched`."""

    source: str
    location: str
    """An absolute path, a URL without credentials, or `APP_DOCUMENT`."""
    allowed: tuple[str, ...]
    """The folders and origins that references may lead to, besides the document's own."""
    curation: Curation
    max_bytes: int
    max_depth: int
    cache_folder: str | None = None
    fetched: dict[str, Any] = {}
    """By URL, its content as bytes, or a string that says why there is none."""

    def key(self) -> str:
        """Covers all that the result depends on, except the content, which the result itself lists."""
        limits = self.max_bytes, self.max_depth
        return cache_key(
            FORMAT, source_index.FORMAT, self.source, self.location, self.allowed, self.curation, limits
        )


class Argument(Struct, omit_defaults=True, gc=False):
    """A parameter, whatever the version of its document."""

    name: str
    location: Location
    style: str
    explode: bool
    schema: Any
    required: bool = False
    allow_reserved: bool = False
    media_type: str | None = None
    notes: dict[str, Any] = {}
    """Keywords to add to its schema, such as `description`."""


class Payload(Struct, omit_defaults=True, gc=False):
    """A request body, in the one media type that was chosen. Its schema is as the document has it."""

    kind: BodyKind
    media_type: str
    schema: Any
    required: bool = False
    description: str = ""
    encodings: dict[str, FieldEncoding] = {}
    multipart: "Payload | None" = None
    """Also on offer, for the calls that have a file to send."""
    partial: Literal["", "all", "nested"] = ""
    """Which fields an update may leave out though they are required: any, or those below the top."""


class CompiledOperation(Struct, omit_defaults=True, gc=False):
    """All that it takes to define one operation. Its schemas are as the document has them."""

    description: str
    server: str | None
    arguments: list[Argument]
    payload: Payload | None
    accept: tuple[str, ...]
    security: tuple[tuple[SecurityScheme, ...], ...]
    returns: Any
    reply_headers: tuple[str, ...] = ()
    base_path: str = ""


class Contents(Struct, array_like=True):
    """Where the JSON of each operation and schema is in a compiled body. Each is one numbered record.

    A search may have to read this first, so it is made of flat lists, which decode quickest.
    """

    bounds: list[int]
    """The offset of each record, and then of their end."""
    operations: list[int]
    """By position, its record."""
    schemas: dict[str, int]
    """By reference, its record."""
    keys: list[str]
    """The key in `$defs` of each schema. They are the last records, and in this order."""
    ref_siblings: bool
    """Whether keywords beside a `$ref` apply, as they do from OpenAPI 3.1."""
    routes: dict[int, Route]
    """By position, the routes that are more than their operation's path key says plainly."""

    def span(self, record: int) -> Span:
        start, end = self.bounds[record : record + 2]
        return start, end - start

    def key(self, record: int) -> str:
        first_schema = len(self.bounds) - 1 - len(self.keys)
        return self.keys[record - first_schema]


class Head(Struct, array_like=True):
    """What a warm start reads."""

    inputs: list[Input]
    index: bytes
    skipped: list[tuple[str, str]]
    serverless: int
    """How many operations have no usable server."""
    contents: Span
    block_bounds: list[int]
    unreadable: dict[str, str]
    """By URL, why what it gave could not be read."""


class Outcome(Struct):
    """With nothing set, the compiled form is in the cache."""

    error: str | None = None
    wanted: list[str] = []
    """URLs to fetch before asking again."""
    files: list[str] = []
    """The local files that were read or tried, where there is an error."""
    compiled: tuple[bytes, bytes] | None = None
    """The head and the body, where the cache could not take them."""
