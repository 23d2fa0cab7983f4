"""Answers `tools/call`, whichever way it came, until the gateway stops."""

import asyncio
from collections.abc import Mapping
from functools import partial
from math import inf

from mcp import MCPError, types
from mcp.shared.inbound import validate_mcp_param_headers

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.calls import Question
from rushlight.gateway.runtime.lifecycle import Runtime
from rushlight.gateway.server.conversation import Abilities, Ask, converse
from rushlight.gateway.server.exact_json import mark_decimals
from rushlight.gateway.server.revisions import known_block, knows_all_content
from rushlight.gateway.server.shutdown import cut_off
from rushlight.gateway.system.deadlines import Deadline
from rushlight.gateway.tools.dispatch import UnlistedTool, dispatch
from rushlight.gateway.tools.request import BadRequest, RequestContext


class _HeaderMismatch(BadRequest):
    pass


class ToolCalls:
    """Calls that are still running when it is cut off are cancelled, and answered in their place."""

    def __init__(self, runtime: Runtime, *, direct: bool) -> None:
        self._runtime, self._direct = runtime, direct
        self._running: set[Deadline] = set()
        self._cut_off = inf

    def cut_off_in(self, seconds: float) -> None:
        self._cut_off = min(self._cut_off, asyncio.get_running_loop().time() + seconds)
        for deadline in self._running:
            deadline.end_by(self._cut_off)

    async def answer(
        self, context: RequestContext, client: Abilities, ask: Ask, tool: str, arguments: JsonObject
    ) -> JsonObject:
        """A result for the SDK to shape. Raises `MCPError`."""
        context.direct = self._direct
        # A request with a state goes on with a call that has begun, such as a script that has written.
        is_resumed = bool(context.state)
        deadline = Deadline()
        self._running.add(deadline)
        try:
            with deadline:
                if self._cut_off < inf:
                    if self._cut_off <= asyncio.get_running_loop().time():
                        return cut_off(sent_write=is_resumed)
                    deadline.end_by(self._cut_off)
                reply = await dispatch(self._runtime.snapshot, context, tool, arguments)
                if isinstance(reply, Question):
                    reply = await converse(
                        reply,
                        lambda: dispatch(self._runtime.snapshot, context, tool, arguments),
                        context,
                        ask,
                    )
        except UnlistedTool as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        except BadRequest as error:
            code = types.HEADER_MISMATCH if isinstance(error, _HeaderMismatch) else types.INVALID_PARAMS
            raise MCPError(code, error.message) from None
        except TimeoutError:
            if not deadline.expired:
                raise
            return cut_off(sent_write=context.sent_write or is_resumed, completed=context.completed())
        finally:
            self._running.discard(deadline)
        return _for_revision(reply, client) if "content" in reply else reply


def check_headers_in(
    context: RequestContext, tool: str, arguments: JsonObject, headers: Mapping[str, str]
) -> None:
    """Has the call path compare the arguments with the headers that must repeat them."""
    context.check_headers = partial(_check_headers, tool, arguments, headers)


def _check_headers(
    tool: str, arguments: JsonObject, headers: Mapping[str, str], name: str, schema: JsonObject
) -> None:
    # Through call_tool, the client has seen no schema that asks for headers.
    if name == tool and (fault := validate_mcp_param_headers(schema, arguments, headers)):
        raise _HeaderMismatch("invalid_arguments", fault.message)


def _for_revision(reply: JsonObject, client: Abilities) -> JsonObject:
    if not knows_all_content(client.revision):
        reply["content"] = [known_block(block, client.revision) for block in reply["content"]]
    if "structuredContent" in reply:
        structured = mark_decimals(reply["structuredContent"])
        is_allowed = client.is_modern or isinstance(
            structured, dict
        )  # The handshake era takes only an object.
        reply["structuredContent"] = structured if is_allowed else {"result": structured}
    if client.is_modern:
        reply["resultType"] = "complete"
    return reply
