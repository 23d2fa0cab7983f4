"""The tool behind the explorer: a search, with what a person needs to know about it on the side."""

import sys
from dataclasses import replace
from itertools import islice

from msgspec import structs

from rushlight.catalogue.operation import READ_ONLY, JsonObject, Operation
from rushlight.catalogue.search.pager import Page, Pager
from rushlight.catalogue.view import View

EXPLORE = "explore"
APP_URI = "ui://rushlight/explorer"
META_KEY = "rushlight/explorer"

_MAX_FACETS = 3_000

EXPLORE_TOOL = {
    "name": EXPLORE,
    "description": "Show the user a panel in which to browse and try tools",
    "inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}},
    "annotations": READ_ONLY.hints(),
    "_meta": {"ui": {"resourceUri": APP_URI}},
}


def unending(pager: Pager) -> Pager:
    """A chain ends so that a model stops paging. The operator may browse to the last operation."""
    return replace(pager, chain_hits=sys.maxsize)


def annotated(page: Page, view: View) -> JsonObject:
    """Goes in a result's `_meta`, which the model does not read. It holds only what the caller may see."""
    whys = {name: {"why": structs.asdict(match)} for name, match in page.matches.items()}
    return {
        "hits": [_hit(hit) | whys.get(hit.name, {}) for hit in page.hits],
        # Sending every source with each keystroke would cost more than the search.
        "sources": dict(islice(view.sources.items(), _MAX_FACETS)) if page.sources else None,
        "tags": dict(islice(page.tags.items(), _MAX_FACETS)),
    }


def _hit(hit: Operation) -> JsonObject:
    return {
        "name": hit.name,
        "summary": hit.summary,
        "origin": hit.origin,
        "annotations": hit.annotations.hints(),
    }
