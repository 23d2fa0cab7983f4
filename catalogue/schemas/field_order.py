"""Which of an object's fields people ask about, judged by their names."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from rushlight.catalogue.index.analysis import split_name

_IDENTITY = "id sid uuid number key name full_name display_name title subject login username sha path".split()
_FACTS = """status state total total_count count amount currency price email summary message text content body
    value user author labels tags assignee assignees owner customer created created_at updated updated_at date
    description type size""".split()
_USUAL, _OTHER, _MINOR = range(3)
_PLACES = {name: place for place, name in enumerate([*_IDENTITY, *_FACTS])}
_LABELS = "login username name display_name title key ref sha email id".split()
_PLUMBING = re.compile(r"(^|_)(urls?|uri|href|links?|self|etag|odata|node_id|object|livemode|avatar)($|_)")
_SETTING = re.compile(r"(has|allow|can|default|enable|ignore|use)_")


def most_wanted_first(names: Iterable[str]) -> list[str]:
    """What identifies a thing, the usual facts, plain names before compound ones, and links last."""
    return sorted(names, key=_rank)


def has_identity(names: Iterable[str]) -> bool:
    """True of a thing's fields, and not of those of an envelope around a list of things."""
    return any(_spelling(name) in _IDENTITY for name in names)


def is_minor(name: str) -> bool:
    """True of links to other resources, of switches, and of a protocol's own fields."""
    return _rank(name)[0] == _MINOR


def label_among(names: Collection[str]) -> str | None:
    """The field by which one would refer to the object, such as a user's `login`."""
    spelled = {_spelling(name): name for name in names}
    return next((spelled[label] for label in _LABELS if label in spelled), None)


@lru_cache(maxsize=1 << 12)
def _spelling(name: str) -> str:
    return split_name(name).replace(" ", "_")


@lru_cache(maxsize=1 << 12)
def _rank(name: str) -> tuple[int, float]:
    spelling = _spelling(name)
    if spelling in _PLACES:
        return _USUAL, _PLACES[spelling]
    words = spelling.split("_")
    if len(words) == 2 and words[1] == "name":
        return _USUAL, len(_IDENTITY) - 0.5
    if spelling in ("url", "html_url", "web_url"):  # The one link that people ask for.
        return _OTHER, 1.5
    if _PLUMBING.search(spelling) or _SETTING.match(spelling):
        return _MINOR, len(words)
    return _OTHER, len(words) - 0.25 * (words[-1] in ("at", "on", "date", "time", "count", "id"))
