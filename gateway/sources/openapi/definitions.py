"""An operation's schema and endpoint, made from its compiled form on first use."""

import hashlib
import re
import weakref
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from typing import Any

import msgspec

from rushlight.catalogue.lock import canonical
from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.path_keys import ANY_SEGMENTS, Route
from rushlight.catalogue.routes import Routes
from rushlight.gateway.calls import Call, Result
from rushlight.gateway.sources.base import Definition, Described
from rushlight.gateway.sources.http.endpoint import Endpoint, Location, Parameter
from rushlight.gateway.sources.http.settings import is_reserved_header
from rushlight.gateway.sources.openapi.as_sent import as_sent
from rushlight.gateway.sources.openapi.body_arguments import BodyArgument
from rushlight.gateway.sources.openapi.document.blocks import BLOCK_BYTES, Blocks
from rushlight.gateway.sources.openapi.document.compiled import (
    Argument,
    CompiledOperation,
    Contents,
    Span,
)
from rushlight.gateway.sources.openapi.document.converters import PoolingConverter, SkimmingConverter
from rushlight.gateway.sources.openapi.document.schemas import Converter, Use
from rushlight.gateway.sources.openapi.document.values import is_true
from rushlight.gateway.sources.openapi.relaxations import relaxations
from rushlight.gateway.sources.openapi.settings import OpenApiSettings
from rushlight.gateway.system.credentials import names_secret
from rushlight.gateway.system.secrets import Secret
from rushlight.policies.shapes import Shape

Send = Callable[[Endpoint, Call], Awaitable[Result]]

_RETURNS_HOPS = 3  # A brief shows only the top levels of a result.
_SHARED_BYTES = 200
_decode_compiled = msgspec.json.Decoder(CompiledOperation).decode
_SKIMMED_DOCUMENTS = 8
_lately_skimmed: "weakref.WeakKeyDictionary[DefinitionBuilder, None]" = weakref.WeakKeyDictionary()
"""Oldest first. Each keeps its document open for the next search, since no definition does."""


class DefinitionBuilder:
    """Builds the definitions of one version of a document.

    Definitions share their parsed schemas, which go when the last of them does. Kept for good, the schemas
    of thousands of documents made each full garbage collection stall the event loop for a second.
    """

    def __init__(self, body: Blocks, contents: Span, settings: OpenApiSettings, send: Send) -> None:
        self._open = partial(_OpenDocument, body, contents, settings, send)
        self._in_use: Callable[[], _OpenDocument | None] = lambda: None
        self._skimmed: _OpenDocument | None = None
        self._routes: Routes | None = None

    def __call__(self, operation: Operation) -> Definition:
        return self._document().define(operation)

    def skim(self, operation: Operation) -> tuple[JsonObject, JsonObject | None]:
        self._skimmed = document = self._document()
        _lately_skimmed.pop(self, None)
        _lately_skimmed[self] = None
        for builder in list(_lately_skimmed)[:-_SKIMMED_DOCUMENTS]:
            builder._skimmed = None
            del _lately_skimmed[builder]
        return document.skim(operation)

    def compiled(self, operations: Iterable[Operation]) -> Iterator[CompiledOperation]:
        """Far cheaper than their definitions, since no schema is converted."""
        return map(self._document().compiled, operations)

    def describe(
        self, operations: Iterable[Operation], arguments: JsonObject, results: JsonObject
    ) -> Iterator[Described]:
        # Opened anew, since calls go on using the other on the event loop.
        return self._open().describe(operations, arguments, results)

    def digest(self) -> str:
        return self._open().digest()

    def routes(self, operations: Iterable[Operation]) -> Routes:
        """Made once, so `operations` must be all that exist."""
        if self._routes is None:
            self._routes = Routes(operations, self._document().route)
        return self._routes

    def relaxations(self, operations: Iterable[Operation]) -> list[str]:
        """Lines for the operator, on where arguments are checked less strictly than the document says."""
        # Opened anew, since what was converted before would go unrecorded.
        return self._open().relaxations(operations)

    def multi_segment(self, operations: Iterable[Operation]) -> set[str]:
        """The entries of that setting which fit any of `operations`."""
        document = self._document()
        return {entry for operation in operations for entry in document.multi_segment(operation)}

    def _document(self) -> "_OpenDocument":
        document = self._in_use() or self._open()
        self._in_use = weakref.ref(document)
        return document


class _OpenDocument:
    """Each definition keeps this alive, through its `returns`."""

    def __init__(self, body: Blocks, contents: Span, settings: OpenApiSettings, send: Send) -> None:
        self._body, self._span, self._settings, self._send = body, contents, settings, send
        self._targets: dict[str, tuple[str, Any]] = {}

    def compiled(self, operation: Operation) -> CompiledOperation:
        return _decode_compiled(self._record(self._contents.operations[operation.position]))

    def route(self, operation: Operation) -> Route:
        route = self._declared_route(operation)
        chosen = dict.fromkeys(self.multi_segment(operation).values(), ANY_SEGMENTS)
        return Route(route.key, chosen | route.spans) if chosen else route

    def multi_segment(self, operation: Operation) -> dict[str, str]:
        """The entries of that setting which fit `operation`, each with the variable that it names."""
        return {
            entry: name
            for entry in self._settings.multi_segment
            for prefix in ("", f"{operation.name}.", f"{operation.name.partition('_')[2]}.")
            if f"{{{(name := entry.removeprefix(prefix))}}}" in self._declared_route(operation).key
        }

    def relaxations(self, operations: Iterable[Operation]) -> list[str]:
        return relaxations(self._inputs, ((each.name, self.compiled(each)) for each in operations))

    def _declared_route(self, operation: Operation) -> Route:
        return self._contents.routes.get(operation.position) or Route(operation.path, {})

    def digest(self) -> str:
        digest, end = hashlib.sha256(repr(sorted(self._settings.filled)).encode()), sum(self._span)
        for start in range(0, end, BLOCK_BYTES):  # The contents come last.
            digest.update(self._body.read(start, min(BLOCK_BYTES, end - start)))
        return digest.hexdigest()

    def describe(
        self, operations: Iterable[Operation], arguments: JsonObject, results: JsonObject
    ) -> Iterator[Described]:
        inputs = PoolingConverter(self._lookup, "readOnly", self._contents.ref_siblings, arguments)
        outputs = PoolingConverter(self._lookup, "writeOnly", self._contents.ref_siblings, results)
        for operation in operations:
            compiled = self.compiled(operation)
            payload = compiled.payload
            if payload and payload.partial and "merge-patch" in payload.media_type:
                # Its partial schemas take null, and have the same names as those that do not.
                schema = self.define(operation).input_schema
            else:
                schema, _, made = self._input(compiled, inputs)
                if made and payload and payload.partial:
                    arguments |= made.definitions
                _share_parameters(schema["properties"], arguments)
            uses: list[Use] = []
            result = outputs.inline(compiled.returns, uses) if compiled.returns else None
            outputs.definitions(uses)
            yield Described(compiled.description, schema, result)

    def _input(
        self, compiled: CompiledOperation, converter: Converter
    ) -> tuple[JsonObject, JsonObject, BodyArgument | None]:
        """The schema of the arguments, the definitions that the parameters need, and the body."""
        uses: list[Use] = []
        arguments = self._arguments(compiled)
        properties = {key: _argument_schema(one, converter, uses) for key, one in arguments.items()}
        required = [key for key, argument in arguments.items() if argument.required]
        made, definitions = None, converter.definitions(uses)
        if payload := compiled.payload:
            made = BodyArgument(payload, converter, self._lookup)
            properties["body"] = made.schema
            required += ["body"] * payload.required
        schema: JsonObject = {"type": "object", "properties": properties}
        if required:
            schema["required"] = required
        schema["additionalProperties"] = False
        return schema, definitions, made

    def skim(self, operation: Operation) -> tuple[JsonObject, JsonObject | None]:
        compiled = self.compiled(operation)
        schema, definitions, made = self._input(compiled, self._skimmed_inputs)
        definitions |= made.definitions if made else {}
        return _standing_alone(schema, definitions), _returns(compiled.returns, self._skimmed_outputs)

    def define(self, operation: Operation) -> Definition:
        compiled = self.compiled(operation)
        schema, definitions, made = self._input(compiled, self._inputs)
        definitions |= made.definitions if made else {}
        parameters = []
        for key, argument in self._arguments(compiled).items():
            how = argument.style, argument.explode, argument.allow_reserved, argument.media_type
            parameters.append(Parameter(argument.name, key, argument.location, *how))
        route = self.route(operation)
        endpoint = Endpoint(
            operation.method,
            route.key,
            compiled.server,
            operation.read_only,
            tuple(parameters),
            made.body if made else None,
            compiled.accept,
            compiled.security,
            compiled.reply_headers,
            compiled.base_path,
            route.spans,
        )
        fixed = {
            argument.name: found
            for argument in compiled.arguments
            if argument.name not in schema["properties"] and (found := self._fixed(argument))
        }
        return Definition(
            compiled.description,
            _standing_alone(schema, definitions),
            partial(self._send, endpoint),
            cache(partial(self._returns, compiled.returns)),
            partial(as_sent, endpoint, {name: value for name, (_, value) in fixed.items()}),
            {name: schema for name, (schema, _) in fixed.items()},
        )

    def _fixed(self, argument: Argument) -> tuple[JsonObject, Callable[[], Any]] | None:
        """The schema and value of a parameter that the configuration sets, unless it is a credential."""
        settings = self._settings
        values: dict[str, Secret] = {
            "header": {name.lower(): value for name, value in settings.headers.items()},
            "query": settings.query,
            "path": settings.path_values,
        }.get(argument.location, {})
        secret = values.get(_slot(argument.location, argument.name)[1])
        if secret is None or (argument.location != "path" and names_secret(argument.name)):
            return None
        uses: list[Use] = []
        schema = self._inputs.inline(argument.schema, uses)
        shape = Shape({"$defs": self._inputs.definitions(uses)}, [schema])
        return {"type": sorted(shape.types)}, lambda: shape.of_text(secret.reveal())

    def _arguments(self, compiled: CompiledOperation) -> dict[str, Argument]:
        """The parameters that a caller may set, by their keys among the arguments."""
        taken = self._settings.filled | {
            _slot(scheme.location, scheme.parameter) for schemes in compiled.security for scheme in schemes
        }
        offered = [
            argument
            for argument in compiled.arguments
            if _slot(argument.location, argument.name) not in taken
            and not (argument.location == "header" and is_reserved_header(argument.name))
        ]
        uses = Counter(["body", *(argument.name for argument in offered)])
        return {a.name if uses[a.name] == 1 else f"{a.name}__{a.location}": a for a in offered}

    def _returns(self, schema: Any) -> JsonObject | None:
        return _returns(schema, self._outputs)

    def _lookup(self, ref: str) -> tuple[str, Any] | None:
        if ref not in self._targets:
            if (record := self._contents.schemas.get(ref)) is None:
                return None
            self._targets[ref] = self._contents.key(record), msgspec.json.decode(self._record(record))
        return self._targets[ref]

    def _record(self, number: int) -> bytes:
        return self._body.read(*self._contents.span(number))

    @cached_property
    def _contents(self) -> Contents:
        return msgspec.msgpack.decode(self._body.read(*self._span), type=Contents)

    @cached_property
    def _inputs(self) -> Converter:
        return Converter(self._lookup, "readOnly", self._contents.ref_siblings)

    @cached_property
    def _skimmed_inputs(self) -> Converter:
        return SkimmingConverter(self._lookup, "readOnly", self._contents.ref_siblings)

    @cached_property
    def _skimmed_outputs(self) -> Converter:
        return SkimmingConverter(self._lookup, "writeOnly", self._contents.ref_siblings)

    @cached_property
    def _outputs(self) -> Converter:
        return Converter(self._lookup, "writeOnly", self._contents.ref_siblings)


def _returns(schema: Any, converter: Converter) -> JsonObject | None:
    if not schema:
        return None
    uses: list[Use] = []
    converted = converter.inline(schema, uses)
    return _standing_alone(converted, converter.definitions(uses, _RETURNS_HOPS))


def _argument_schema(argument: Argument, converter: Converter, uses: list[Use]) -> JsonObject:
    schema, notes = converter.inline(argument.schema, uses), argument.notes
    if type(description := notes.get("description")) is str:
        schema["description"] = description
    if is_true(notes.get("deprecated")):
        schema["deprecated"] = True
    if "example" in notes:
        schema.setdefault("examples", [notes["example"]])
    return schema


def _share_parameters(properties: JsonObject, pool: JsonObject) -> None:
    """Generated documents repeat long parameters thousands of times. A name depends only on the content."""
    for key, schema in properties.items():
        if key != "body" and len(text := canonical(schema)) > _SHARED_BYTES:
            name = f"{re.sub(r'[^A-Za-z0-9_]', '', key)}.{hashlib.sha256(text).hexdigest()[:20]}"
            pool[name], properties[key] = schema, {"$ref": f"#/$defs/{name}"}


def _slot(location: Location, name: str) -> tuple[Location, str]:
    return location, name.lower() if location == "header" else name


def _standing_alone(schema: JsonObject, definitions: JsonObject) -> JsonObject:
    return schema | {"$defs": definitions} if definitions else schema
