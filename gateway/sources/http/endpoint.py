"""The one internal form of an HTTP operation. Every version of document is read into it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from msgspec import Struct

Location = Literal["path", "query", "header", "cookie", "querystring"]


class Parameter(Struct, frozen=True):
    """How one argument is written into a request. It has no schema: the value is validated by then."""

    name: str
    """As it goes on the wire."""
    argument: str
    """Its key among a call's arguments."""
    location: Location
    style: str
    """An OpenAPI 3 style, defaults filled in; Swagger's `tsv` is `tabDelimited`."""
    explode: bool
    allow_reserved: bool = False
    media_type: str | None = None
    """Set where the document describes it by `content` rather than by style."""


class FieldEncoding(Struct, frozen=True):
    """What the document says about one field of a form or multipart body."""

    style: str | None = None
    explode: bool | None = None
    content_type: str | None = None


class Body(Struct, frozen=True):
    """How the argument `body` is sent."""

    kind: Literal["json", "form", "multipart", "text", "file"]
    """`text` (XML too) takes a string and sends it as it is; `file` takes a file argument."""
    media_type: str
    encodings: Mapping[str, FieldEncoding] = {}
    file_fields: frozenset[str] = frozenset()
    """The multipart fields that take a file argument, or a list of them."""
    with_files: "Body | None" = None
    """How it is sent instead when one of that body's `file_fields` is given."""
    write_xml: Callable[[Any], str] | None = None
    """Set for a `text` body that may also be given as its fields."""

    def carrying(self, value: Any) -> "Body":
        """The way of sending that `value` needs."""
        other = self.with_files
        if (
            other
            and isinstance(value, dict)
            and any(value.get(n) not in (None, []) for n in other.file_fields)
        ):
            return other
        return self


class SecurityScheme(Struct, frozen=True):
    """Where a credential goes, never its value. `name` is the document's, and `parameter` the wire's."""

    name: str
    kind: Literal["bearer", "basic", "api_key", "oauth", "openid"]
    location: Location = "header"
    parameter: str = "Authorization"
    token_url: str | None = None
    """For `openid`, the URL of the metadata that names the token endpoint."""


class Endpoint(Struct, frozen=True):
    """All that a call needs from the document, and nothing from the credentials."""

    method: str
    path: str
    """The path key with each variable as `{name}`, and with any `?query` or `#fragment`."""
    server: str | None
    """The document's absolute server URL for it, variables filled in. `base_url` replaces it."""
    read_only: bool
    parameters: tuple[Parameter, ...] = ()
    body: Body | None = None
    accept: tuple[str, ...] = ()
    """The media types of its successful responses."""
    security: tuple[tuple[SecurityScheme, ...], ...] = ()
    """Alternatives; the schemes within one are all needed."""
    reply_headers: tuple[str, ...] = ()
    """The names of the headers that its responses declare, in lower case."""
    base_path: str = ""
    """The path of the document's server for it, even where that server's URL is relative."""
    spans: Mapping[str, str] = {}
    """The path variables whose slashes are real, as in `Route.spans`."""
