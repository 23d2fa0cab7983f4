"""The signed URLs under `/mcp/files/`: GET downloads a result, PUT or POST uploads an argument."""

from collections.abc import AsyncIterator
from contextlib import suppress
from urllib.parse import quote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.types import Message, Send

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.server.http.transfer import CLOSE, Pace, Stalled, declared_size, read_body
from rushlight.gateway.system.byte_budget import FREE_BYTES, ByteBudget
from rushlight.gateway.tools.files.base import file_too_large
from rushlight.gateway.tools.files.signed_urls import PART_BYTES, SignedUrlFiles

_STATUS = {"invalid_cursor": 404, "too_large": 413}


async def serve_file(
    request: Request, send: Send, files: SignedUrlFiles, budget: ByteBudget, token: str
) -> None:
    """The signed `token` is the only credential. A `ToolError` becomes a response in plain text."""
    try:
        if request.method in ("GET", "HEAD"):
            return await _download(request, send, files, budget, token)
        if request.method in ("PUT", "POST"):
            response = await _upload(request, files, budget, token)
        else:
            response = Response(status_code=405, headers={"Allow": "GET, HEAD, PUT, POST"})
    except ToolError as error:
        text = (
            "This link is not valid, has expired or was used."
            if error.code == "invalid_cursor"
            else error.message
        )
        response = PlainTextResponse(f"{text}\n", _STATUS.get(error.code, 503))
    except ClientDisconnect:
        response = Response(status_code=400)
    except Stalled:
        response = PlainTextResponse('The file came too slowly. Call "upload" for a new link.\n', 408, CLOSE)
    return await response(request.scope, request.receive, send)


async def _download(
    request: Request, send: Send, files: SignedUrlFiles, budget: ByteBudget, token: str
) -> None:
    """Part by part, so that a slow reader holds little. Raises `ToolError` only before it has answered."""
    file = files.download(token)
    # An API chose these bytes: a browser must never run them as a page of this origin.
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}",
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store",
        "Content-Length": str(file.size),
    }
    media_type = file.media_type if file.media_type.isascii() and file.media_type.isprintable() else None

    async def parts(first: bytes) -> AsyncIterator[bytes]:
        if request.method == "GET":
            yield first
            for start in range(PART_BYTES, file.size, PART_BYTES):
                yield await files.part(file, start)

    async def send_paced(message: Message) -> None:
        async with pace.waiting():
            await send(message)
        pace.moved(len(message.get("body", b"")))

    with budget.holding(file.owner) as holder:
        if file.size > FREE_BYTES:
            await holder.take(min(file.size, 2 * PART_BYTES))  # One waits while the server writes another.
        pace = Pace(holder)
        response = StreamingResponse(parts(await files.part(file, 0)), headers=headers, media_type=media_type)
        # The server closes a response that is left unfinished, and the client sees that it is short.
        with suppress(ToolError, Stalled, ClientDisconnect):
            await response(request.scope, request.receive, send_paced)


async def _upload(request: Request, files: SignedUrlFiles, budget: ByteBudget, token: str) -> Response:
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        return PlainTextResponse("Send the file itself, not a form: curl -T FILE URL\n", 415)
    limit = files.limits.upload_bytes
    if declared_size(request.scope) > limit:
        raise file_too_large(limit)
    owner, key = await files.claim_upload(token)
    with budget.holding(owner) as holder:
        if (data := await read_body(request.stream(), holder, limit)) is None:
            raise file_too_large(limit)
        await files.store.keep(owner, key, data, files.limits.kept_seconds)
    return PlainTextResponse(f"Received {len(data):,} bytes.\n", 201)
