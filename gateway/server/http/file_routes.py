"""The signed URLs under `/mcp/files/`: GET downloads a result, PUT or POST uploads an argument."""

from urllib.parse import quote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.tools.files.base import file_too_large
from rushlight.gateway.tools.files.signed_urls import SignedUrlFiles

_STATUS = {"invalid_cursor": 404, "too_large": 413}


async def serve_file(request: Request, files: SignedUrlFiles, token: str) -> Response:
    """The signed `token` is the only credential. A `ToolError` becomes a response in plain text."""
    try:
        if request.method in ("GET", "HEAD"):
            return await _download(files, token)
        if request.method in ("PUT", "POST"):
            return await _upload(request, files, token)
    except ToolError as error:
        text = (
            "This link is not valid, has expired or was used."
            if error.code == "invalid_cursor"
            else error.message
        )
        return PlainTextResponse(f"{text}\n", _STATUS.get(error.code, 503))
    except ClientDisconnect:
        return Response(status_code=400)
    return Response(status_code=405, headers={"Allow": "GET, HEAD, PUT, POST"})


async def _download(files: SignedUrlFiles, token: str) -> Response:
    blob = await files.download(token)
    # An API chose these bytes: a browser must never run them as a page of this origin.
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(blob.name or '')}",
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-store",
    }
    printable = blob.media_type.isascii() and blob.media_type.isprintable()
    return Response(blob.data, headers=headers, media_type=blob.media_type if printable else None)


async def _upload(request: Request, files: SignedUrlFiles, token: str) -> Response:
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        return PlainTextResponse("Send the file itself, not a form: curl -T FILE URL\n", 415)
    limit = files.limits.upload_bytes
    if int(request.headers.get("content-length", 0)) > limit:
        raise file_too_large(limit)
    owner, key = await files.claim_upload(token)
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > limit:
            raise file_too_large(limit)
    await files.store.keep(owner, key, bytes(data), files.limits.kept_seconds)
    return PlainTextResponse(f"Received {len(data):,} bytes.\n", 201)
