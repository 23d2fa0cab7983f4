"""A search query: plain words, and the two filters. Nothing else in it is syntax."""

import re
from dataclasses import dataclass
from functools import lru_cache

_FILTER = re.compile(r"""(?<!\S)(source|tag):(?:"([^"]+)"|'([^']+)'|(\S+))""", re.IGNORECASE)


@lru_cache(maxsize=1 << 16)
def filter_key(name: str) -> str:
    """The spelling in which a tag or source is matched and shown: one that needs no quotes."""
    return re.sub(r"""[\s"',]+""", "-", name.casefold()).strip("-")


@dataclass(frozen=True, slots=True)
class Query:
    """`text` is what is left without the filters, whose values are in the spelling of `filter_key`."""

    text: str
    sources: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    @classmethod
    def parse(cls, raw: str) -> "Query":
        found: dict[str, list[str]] = {"s": [], "t": []}
        for kind, *spellings in _FILTER.findall(raw):
            found[kind[0].casefold()].append(filter_key("".join(spellings)))
        return cls(" ".join(_FILTER.sub(" ", raw).split()), tuple(found["s"]), tuple(found["t"]))
