"""What ranking knows about an operation besides its words: one fixed-size record for each."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rushlight.catalogue.index import analysis
from rushlight.catalogue.index.intents import from_verb, intent_of_operation
from rushlight.catalogue.operation import Entry

FEATURES = np.dtype(
    [
        ("prior", "f4"),
        ("resources", "u1"),  # How many its path names.
        ("intent", "u1"),
        ("single", "?"),  # Whether its path ends in a variable.
        ("name", "u4"),  # The rest are keys, as made below.
        ("action", "u4"),
        ("route", "u4"),
        ("headline", "u4"),
    ]
)

Features = NDArray[Any]

MAX_RESOURCES = 6  # The words of each are marked with one bit of a byte.

_NO_RESOURCE = re.compile(r"\{[^}]*\}|\.json$|(?<=/)(?:v?\d[\d.-]*|api|rest)(?=/|$)")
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


def resources(path: str) -> list[str]:
    """What a path names, from its end: `/v1/crates/{id}/labels` as `labels` and `crates`."""
    return [part for part in reversed(_NO_RESOURCE.sub("", path).split("/")) if part][:MAX_RESOURCES]


def route_key(segments: Iterable[str]) -> int:
    """A 32-bit hash of what `route_segments` gives, the same in every process."""
    return zlib.crc32("/".join(segments).encode(errors="replace"))


def phrase_key(words: Iterable[str]) -> int:
    """The same for the same stems in any order."""
    return sum(set(map(analysis.term, words))) & 0xFFFFFFFF


def wording_key(text: str) -> int:
    """The same only for the same text up to the first full stop, whatever its case."""
    return zlib.crc32(f"{text} ".partition(". ")[0].strip().casefold().encode(errors="replace"))


def build_features(names: Sequence[str], entries: Sequence[Entry], headlines: Sequence[str]) -> Features:
    """`names` are without their source."""
    families = Counter(map(_family, entries))
    records = [
        (
            _prior(entry, families[_family(entry)]) if entry.method else 0,
            len(resources(entry.path)),
            intent_of_operation(entry, headline),
            entry.path.removesuffix(".json").endswith("}"),
            name_key(name),
            name_key(from_verb(entry.own_name)),
            route_key(route_segments(entry.path)),
            wording_key(headline),
        )
        for name, entry, headline in zip(names, entries, headlines, strict=True)
    ]
    return np.array(records, FEATURES)


def _family(entry: Entry) -> str:
    return entry.path.partition("{")[0]


def _prior(entry: Entry, family_size: int) -> float:
    """How central an HTTP operation is to its API, around 0 for a usual one.

    The operations that people ask for take many parameters, have short names, are nested under few
    other resources, and belong to resources that have many operations. Of twins, the deprecated one
    comes second.
    """
    return (
        0.65 * math.log((1 + len(entry.parameter_words)) / 6)
        - 1.0 * math.log(max(len(entry.own_name), 12) / 22)
        - 0.8 * math.log((1 + entry.path.count("{")) / 2)
        + 0.45 * math.log(min(family_size, 100) / 8)
        - 1.0 * entry.deprecated
    )
