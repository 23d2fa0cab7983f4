"""Queries that name an operation outright: by its name, nearly so, or by method and path."""

import re
from difflib import SequenceMatcher
from itertools import product

import numpy as np

from rushlight.catalogue.catalogue import Catalogue
from rushlight.catalogue.index.features import name_key, route_key, route_segments, squashed

_ROUTE = re.compile(
    r"(?:(?P<source>\S+) (?=[A-Za-z]+ ))?(?:(?P<method>[A-Za-z]+) )?(?:https?://[^/\s]+)?(?P<path>/\S*)"
)
# Only in capitals, since `delete ana/notes` is a sentence.
_MISSING_SLASH = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS) (?!/|https?://)(?=\S+$)")
_IDENTIFIER = re.compile(r"\S*(?:[a-z][A-Z]|\w[_./:-]\w)\S*")
_QUOTES = "`'\"()"
_MAX_GUESSED_SEGMENTS = 8  # Each may be a value, which doubles the spellings to try.
_MAX_BASE_SEGMENTS = 3
_NEAR = 0.88


def named_outright(text: str, catalogue: Catalogue) -> dict[int, float]:
    """The places that `text` names, each with a closeness of at least 1."""
    found = _by_route_in(text, catalogue)
    text = text.strip(_QUOTES)
    found = found or ({} if text.startswith("/") else _by_name(text, catalogue))
    if (place := catalogue.places.get(text)) is not None:
        found[place] = 3
    return found


def nearly_named(text: str, candidates: list[int], catalogue: Catalogue) -> dict[int, float]:
    """Those of `candidates` whose names are a slip away from `text`."""
    found: dict[int, float] = {}
    matcher = SequenceMatcher(None, b=squashed(text.strip(_QUOTES)), autojunk=False)
    for place in candidates:
        name = catalogue.operations[place].name
        for spelling in (name.partition("_")[2], name):
            matcher.set_seq1(squashed(spelling))
            if matcher.real_quick_ratio() >= _NEAR and matcher.quick_ratio() >= _NEAR:
                found[place] = max(matcher.ratio(), found.get(place, 0))
    return {place: ratio for place, ratio in found.items() if ratio >= _NEAR}


def looks_like_a_name(text: str) -> bool:
    """True for one word with camel case or a separator inside it, such as `getUser` or `get_user`."""
    return _IDENTIFIER.fullmatch(text) is not None


def _by_name(text: str, catalogue: Catalogue) -> dict[int, float]:
    """A phrase such as `list orders` is a name only after its source: many sources may have such a one."""
    keys, wanted = catalogue.features["name"], squashed(text)
    found: dict[int, float] = {}
    for place in np.flatnonzero(keys == name_key(text)).tolist() if looks_like_a_name(text) else ():
        if squashed(catalogue.operations[place].name).endswith(wanted):
            found[place] = 1
    for cut in range(1, len(wanted)):
        if wanted[:cut] not in catalogue.source_beginnings:
            break
        if source := catalogue.spoken_sources.get(wanted[:cut]):
            span = catalogue.spans[source]
            for place in (span.start + np.flatnonzero(keys[span] == name_key(wanted[cut:]))).tolist():
                if squashed(catalogue.operations[place].name) == wanted:
                    found[place] = 2 if " " not in text else 1
    return found


def _by_route_in(text: str, catalogue: Catalogue) -> dict[int, float]:
    """`[source] [METHOD] /path`. The brackets that end a path such as `/delta()` are part of it."""
    if "/" not in text and text.islower():
        return {}
    text = text.strip("`'\"")
    if text.startswith("("):
        text = text[1:].removesuffix(")")
    if not (route := _ROUTE.fullmatch(_MISSING_SLASH.sub(r"\1 /", text))):
        return {}
    found = _by_route((route["method"] or "").upper(), route["path"], catalogue)
    if not route["source"]:
        return found
    source = catalogue.spoken_sources.get(squashed(route["source"]))
    return {place: n for place, n in found.items() if catalogue.operations[place].source == source}


def _by_route(method: str, path: str, catalogue: Catalogue) -> dict[int, float]:
    """Any segment may be a value where the document has a variable, and the first few a base URL's."""
    segments = route_segments(path)
    closeness: dict[int, float] = {}
    for skipped in range(min(_MAX_BASE_SEGMENTS, max(len(segments) - 1, 0)), -1, -1):
        own = segments[skipped:]
        likeliest = sorted((not part.isalpha(), at) for at, part in enumerate(own) if part != "*")
        guessed = {at for _, at in likeliest[-_MAX_GUESSED_SEGMENTS:]}
        for spelling in product(*((part, "*") if at in guessed else (part,) for at, part in enumerate(own))):
            if (literal := len(spelling) - spelling.count("*")) or list(spelling) == segments:
                closeness[route_key(spelling)] = 1 + literal + (_MAX_BASE_SEGMENTS - skipped) / 2
    keys = catalogue.features["route"]
    found: dict[int, float] = {}
    for place in np.flatnonzero(np.isin(keys, np.fromiter(closeness, np.uint32), kind="sort")).tolist():
        operation = catalogue.operations[place]
        if operation.path and method in ("", operation.method):
            found[place] = closeness[int(keys[place])] + 4 * (operation.path == path)
    return found
