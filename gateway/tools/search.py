"""`search_tools`."""

from rushlight.catalogue.search.page_text import render_page
from rushlight.gateway.calls import Result, text_block
from rushlight.gateway.tools.explore import META_KEY, annotated, unending
from rushlight.gateway.tools.request import ToolRequest


async def search(
    request: ToolRequest, query: str, limit: int | None, cursor: str | None, *, explain: bool = False
) -> Result:
    """One page of what the caller may see. `explain` adds what the explorer shows beside each hit."""
    snapshot, caller, limits = request.snapshot, request.context.caller, request.snapshot.limits
    request.event.arguments = {"query": query[: limits.query_bytes]}
    view = snapshot.hooks.view(caller, snapshot.catalogue)
    pager = unending(snapshot.pager) if request.context.exploring else snapshot.pager
    page = await pager.page(view, snapshot.rankers, caller.identity, query, limit, cursor, explain)
    pages = max(1, len(page.hits) / limits.default_hits)
    text = render_page(page, min(int(limits.page_bytes * pages), limits.reply_bytes))
    return Result([text_block(text)], meta={META_KEY: annotated(page, view)} if explain else None)
