"""A page of hits as the model reads it."""

from collections import Counter
from itertools import islice

import msgspec

from rushlight.catalogue.operation import JsonObject, Operation
from rushlight.catalogue.search.pager import Page
from rushlight.catalogue.source_index import SUMMARY_BYTES
from rushlight.catalogue.text import clip

# What a page keeps as it is squeezed: bytes of each line's text, and entries of each overview.
_SQUEEZES = ((SUMMARY_BYTES, 20), (SUMMARY_BYTES, 10), (80, 10), (50, 5), (20, 3), (0, 0))


def render_page(page: Page, max_bytes: int) -> str:
    """Compact JSON. Text and counts shrink to fit, but no hit is dropped, so it can pass `max_bytes`."""
    for text_bytes, overview in _SQUEEZES:
        shared = Counter(hit.summary for hit in page.hits)
        reply: JsonObject = {"tools": [_line(hit, text_bytes, shared[hit.summary] > 1) for hit in page.hits]}
        for key, counts in (("sources", page.sources), ("tags", page.tags)):
            if counts and overview:
                reply[key] = dict(islice(counts.items(), overview))
                if len(counts) > overview:
                    reply[f"more_{key}"] = len(counts) - overview
        if page.hint:
            reply["hint"] = page.hint
        if page.next_cursor:
            reply["next_cursor"] = page.next_cursor
        if len(encoded := msgspec.json.encode(reply)) <= max_bytes:
            break
    return encoded.decode()


def _line(hit: Operation, text_bytes: int, ambiguous: bool) -> JsonObject:
    line: JsonObject = {"name": hit.name, "summary": clip(hit.summary, text_bytes)}
    if ambiguous and hit.path and text_bytes:
        line["origin"] = clip(hit.origin, text_bytes)
    if hit.read_only:
        line["read_only"] = True
    if hit.deprecated:
        line["deprecated"] = True
    return line
