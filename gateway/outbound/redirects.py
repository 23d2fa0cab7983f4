"""Which redirects are followed: those that stay on the origin, and cannot carry out a write twice."""

from urllib.parse import urljoin

from msgspec.structs import replace

from rushlight.gateway.outbound.messages import Request, Response, split_url

MAX_REDIRECTS = 5
REDIRECTS = frozenset({301, 302, 303, 307, 308})


def follow(request: Request, response: Response) -> Request | None:
    """The next request, with the same method, headers and body, or None if it must not be made."""
    if "location" not in response.headers:
        return None
    try:
        origin, path, query = split_url(
            urljoin(request.origin + request.target, response.headers["location"])
        )
    except ValueError:
        return None
    # Only 307 and 308 say that the request itself was not carried out.
    reads = request.repeatable and request.method in ("GET", "HEAD")
    if origin != request.origin or not (reads or response.status in (307, 308)):
        return None
    return replace(request, target=(path or "/") + (query and f"?{query}"))
