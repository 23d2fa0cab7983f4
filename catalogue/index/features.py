"""What ranking knows about an operation besides its words: one fixed-size record for each."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rushlight.catalogue.index import analysis
from rushlight.catalogue.index.intents import intent_of_operation
from rushlight.catalogue.operation import Entry

FEATURES = np.dtype(
    [("prior", "f4"), ("intent", "u1"), ("single", "?"), ("name", "u4"), ("route", "u4"), ("headline", "u4")]
)
"""`single` is whether its path ends in a variable. The last three are keys, as made below."""

Features = NDArray[Any]

_SEPARATORS = str.maketrans("", "", " _-./:")


def squashed(name: str) -> str:
    """Without case or separators, so that `listOrders` and `list_orders` compare equal."""
    return name.casefold().translate(_SEPARATORS)


def name_key(name: str) -> int:
    """A 32-bit hash of the `squashed` name. Two names can share one, so compare them after a match."""
    return zlib.crc32(squashed(name).encode(errors="replace"))


def route_segments(path: str) -> list[str]:
    """`/Crates/{id}?x#y` as `crates` and `*`."""
    route = path.partition("#")[0].partition("?")[0].casefold()
    return ["*" if "{" in part or part[0] in ":<" else part for part in route.split("/") if part]


def route_key(segments: Iterable[str]) -> int:
    """A 32-bit hash of what `route_segments` gives, the same in every process."""
    return zlib.crc32("/".join(segments).encode(errors="replace"))


def phrase_key(words: Iterable[str]) -> int:
    """The same for the same stems in any order."""
    return sum(set(map(analysis.term, words))) & 0xFFFFFFFF


def build_features(names: Sequence[str], entries: Sequence[Entry], headlines: Sequence[str]) -> Features:
    """`names` are without their source."""
    families = Counter(map(_family, entries))
    phrases = {text: phrase_key(analysis.words(text[:200])) for text in set(headlines)}
    records = [
        (
            _prior(entry, families[_family(entry)]) if entry.method else 0,
            intent_of_operation(entry, headline),
            entry.path.removesuffix(".json").endswith("}"),
            name_key(name),
            route_key(route_segments(entry.path)),
            phrases[headline],
        )
        for name, entry, headline in zip(names, entries, headlines, strict=True)
    ]
    return np.array(records, FEATURES)


def _family(entry: Entry) -> str:
    return entry.path.partition("{")[0]


def _prior(entry: Entry, family_size: int) -> float:
    """How central an HTTP operation is to its API, around 0 for a usual one.

    The operations that people ask for take many parameters, have short names, are nested under few
    other resources, and belong to resources that have many operations.
    """
    return (
        0.8 * math.log((1 + len(entry.parameter_words)) / 6)
        - 1.0 * math.log(max(len(entry.own_name), 12) / 22)
        - 1.5 * math.log((1 + entry.path.count("{")) / 2)
        + 0.35 * math.log(min(family_size, 100) / 8)
    )
