"""A search query: questions between semicolons, each of plain words and the two filters."""

import re
from functools import lru_cache

from msgspec import Struct

_FILTER = re.compile(r"""(?<!\S)(source|tag):(?:"([^"]+)"|'([^']+)'|(\S+))""", re.IGNORECASE)
_QUESTION = re.compile(r"""(?:\b(?:source|tag):(?:"[^"]+"|'[^']+')|[^;])+""", re.IGNORECASE)


def split_questions(raw: str) -> list[str]:
    """Never empty: a query with no question is one blank one. A filter's quotes protect a semicolon."""
    return [question for part in _QUESTION.findall(raw) if (question := " ".join(part.split()))] or [""]


@lru_cache(maxsize=1 << 16)
def filter_key(name: str) -> str:
    """The spelling in which a tag or source is matched and shown: one that needs no quotes."""
    return re.sub(r"""[\s"',;]+""", "-", name.casefold()).strip("-")


class Query(Struct, frozen=True):
    """One question. `text` is what is left without the filters, which are spelled by `filter_key`."""

    text: str
    sources: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    @classmethod
    def parse(cls, raw: str) -> "Query":
        found: dict[str, list[str]] = {"s": [], "t": []}
        for kind, *spellings in _FILTER.findall(raw):
            found[kind[0].casefold()].append(filter_key("".join(spellings)))
        return cls(" ".join(_FILTER.sub(" ", raw).split()), tuple(found["s"]), tuple(found["t"]))
