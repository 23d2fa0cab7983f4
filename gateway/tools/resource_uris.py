"""Puts a source's name into the URIs that it hands out, and takes it off those that come back."""

import asyncio
import re
from dataclasses import dataclass, replace
from typing import cast

from msgspec import structs

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.gateway.calls import Call, Handler, Question, Result
from rushlight.gateway.sources.base import LIST_RESOURCES, LIST_TEMPLATES, Definition, Extras, Sent
from rushlight.policies.caller import Caller
from rushlight.policies.hook_chain import HookChain
from rushlight.policies.shapes import Shape
from rushlight.policies.spellings import CallArguments

_QUALIFIED = re.compile(r"rushlight://([^/]*)/(.*)", re.DOTALL)
_WEB = ("https://", "http://")  # In MCP, a link that the client fetches by itself.
_SHAPE = Shape({"type": "object", "properties": {"uri": {"type": "string"}}})
_JUDGED_AT_ONCE = 50


def qualified(source: str, uri: str) -> str:
    """The server's URI follows unescaped, so that a template is still one."""
    return f"rushlight://{source}/{uri}"


def split(uri: str) -> tuple[str | None, str]:
    """The source that `uri` names, if any, and the server's own URI."""
    match = _QUALIFIED.fullmatch(uri)
    return (match[1], match[2]) if match else (None, uri)


@dataclass(frozen=True, slots=True)
class ResourceUris:
    """For one source that has resources. `read` is the operation that reads them."""

    read: Operation
    extras: Extras
    hooks: HookChain

    def applied(self, operation: Operation, definition: Definition) -> Definition:
        handler, names = definition.handler, self.extras.resources
        if operation.name == self.read.name:
            return replace(definition, handler=self._reading(handler), as_sent=_as_sent)
        if operation.name == names.get(LIST_RESOURCES):
            return replace(definition, handler=self._listing(handler, "resources", "uri"))
        if operation.name == names.get(LIST_TEMPLATES):
            return replace(definition, handler=self._listing(handler, "resourceTemplates", "uriTemplate"))
        return replace(definition, handler=self._linking(handler))

    def _reading(self, handler: Handler) -> Handler:
        async def read(call: Call) -> Result | Question:
            source, uri = split(call.arguments["uri"])
            if source not in (None, self.read.source):
                raise ToolError("invalid_arguments", "That URI belongs to another source. Read it there.")
            if isinstance(outcome := await handler(structs.replace(call, arguments={"uri": uri})), Question):
                return outcome
            # The answer may hold other resources, such as a folder's, or this one under its usual URI.
            allowed = []
            for block in cast(list[JsonObject], outcome.content):
                if (named := block["resource"]["uri"]) == uri or await self._may_read(call.caller, named):
                    allowed.append(block)
            if outcome.content and not allowed:
                raise ToolError("denied", "Policy does not allow the resource that this URI leads to.")
            return replace(outcome, content=[*allowed])

        return read

    def _listing(self, handler: Handler, kind: str, key: str) -> Handler:
        async def listed(call: Call) -> Result | Question:
            if isinstance(outcome := await handler(call), Question):
                return outcome
            items = []
            for number, item in enumerate(outcome.structured[kind], 1):
                # A template is not a URI yet, so only what is read through it can be judged.
                if await self._may_read(call.caller, item[key] if key == "uri" else None):
                    items.append(item | {key: qualified(self.read.source, item[key])})
                if number % _JUDGED_AT_ONCE == 0:
                    await asyncio.sleep(0)
            return replace(outcome, structured=outcome.structured | {kind: items})

        return listed

    def _linking(self, handler: Handler) -> Handler:
        async def linked(call: Call) -> Result | Question:
            outcome = await handler(call)
            if isinstance(outcome, Question) or not any(map(_is_link, outcome.content)):
                return outcome
            if not await self._may_read(call.caller, None):
                return outcome
            for block in outcome.content:
                if isinstance(block, dict) and _is_link(block):
                    block["uri"] = qualified(self.read.source, block["uri"])
            if outcome.structured is None:  # A note would displace it.
                outcome.note["read_links_with"] = self.read.name
            return outcome

        return linked

    async def _may_read(self, caller: Caller, uri: str | None) -> bool:
        given = {"uri": uri}
        arguments = None if uri is None else CallArguments(given, given, tuple, _SHAPE)
        return self.hooks.is_empty or (await self.hooks.decide(caller, self.read, arguments)).allowed


def _is_link(block: object) -> bool:
    return isinstance(block, dict) and block["type"] == "resource_link" and not block["uri"].startswith(_WEB)


def _as_sent(arguments: JsonObject) -> Sent:
    """Rules see the server's own URI, whichever way it was spelled."""
    own = {"uri": split(arguments["uri"])[1]}
    return Sent(own, own)
