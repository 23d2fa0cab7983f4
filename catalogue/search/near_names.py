"""The names that are nearest to one that does not exist.

An operation's closeness depends on its own name alone. The ranker's scores would not do: hidden operations
count in them, so a suggestion could tell a hidden name from an absent one.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np
from numpy.typing import NDArray

from rushlight.catalogue.catalogue import Catalogue
from rushlight.catalogue.index.analysis import split_name
from rushlight.catalogue.names import MAX_NAME
from rushlight.catalogue.view import View

MAX_SUGGESTIONS = 3
_CANDIDATES = 30
_ROUGHLY_NEAR = 0.35
_NEAR = 0.65
_BEHIND_THE_NEAREST = 0.1
_SAME_SOURCE = 0.05  # Decides between namesakes.
_WORDS = 4  # Of 64 bits, for one name's pairs of letters.
_BATCH = 4_096


class NearNames:
    """The pairs of letters in each operation's own name, as bits, so that all can be compared at once."""

    def __init__(self, catalogue: Catalogue) -> None:
        names = [operation.name.partition("_")[2] for operation in catalogue.operations]
        batches = [_pair_bits(names[at : at + _BATCH]) for at in range(0, len(names) or 1, _BATCH)]
        self._bits = np.concatenate(batches, axis=1)
        self._counts = np.bitwise_count(self._bits).sum(axis=0, dtype=np.float32)
        self._spans: dict[str, list[slice]] = {}
        for source, span in catalogue.spans.items():
            self._spans.setdefault(source.lower(), []).append(span)

    async def nearest(self, name: str, view: View) -> list[str]:
        """Up to `MAX_SUGGESTIONS` of the names in `view`, the nearest first."""
        name = name[: 2 * MAX_NAME].encode("ascii", "ignore").decode()
        source, _, own = name.partition("_")
        source = source.lower()
        # What comes before the underscore may be a source's name, right or wrong, or a first word.
        rough = np.maximum(self._overlap(name), self._overlap(own))
        for span in self._spans.get(source, ()):
            rough[span] += _SAME_SOURCE
        is_near = rough >= _ROUGHLY_NEAR
        places = np.flatnonzero(is_near if view.mask is None else is_near & view.mask)
        candidates = await view.take(places[np.argsort(-rough[places], kind="stable")], _CANDIDATES)

        closeness = {}
        for operation in candidates:
            its_own = operation.name.partition("_")[2]
            likeness = max(_likeness(name, its_own), _likeness(own, its_own))
            if likeness >= _NEAR:
                closeness[operation.name] = likeness + _SAME_SOURCE * (operation.source.lower() == source)
        least = max(closeness.values(), default=0) - _BEHIND_THE_NEAREST
        near = [found for found in closeness if closeness[found] >= least]
        return sorted(near, key=lambda found: -closeness[found])[:MAX_SUGGESTIONS]

    def _overlap(self, name: str) -> NDArray[np.float32]:
        """From 0 to 1, the share of their pairs that `name` and each name have in common."""
        wanted = _pair_bits([name])
        shared = np.bitwise_count(self._bits & wanted).sum(axis=0, dtype=np.float32)
        overlap: NDArray[np.float32] = 2 * shared / (self._counts + int(np.bitwise_count(wanted).sum()) + 1)
        return overlap


def _pair_bits(names: Sequence[str]) -> NDArray[np.uint64]:
    """One column for each name. Case and separators do not count."""
    bare = [f"^{name.replace('_', '').replace('-', '').lower()}$" for name in names]
    letters = np.frombuffer("".join(bare).encode(), np.uint8).astype(np.uint32)
    owners = np.repeat(np.arange(len(bare)), list(map(len, bare)))
    flags = np.zeros((len(bare), 64 * _WORDS), np.bool_)
    is_within = owners[:-1] == owners[1:]
    pairs = (letters[:-1] * 37 + letters[1:]) % (64 * _WORDS)
    flags[owners[:-1][is_within], pairs[is_within]] = True
    return np.ascontiguousarray(np.packbits(flags, axis=1).view(np.uint64).T)


def _likeness(given: str, name: str) -> float:
    """From 0 to 1: by letters, for a slip, or by words in any order, for a guess."""
    ours, theirs = split_name(given).split(), split_name(name).split()
    by_letters = SequenceMatcher(None, "".join(ours), "".join(theirs), autojunk=False).ratio()
    first, second = ({word.removesuffix("s") for word in words} for words in (ours, theirs))
    by_words = 2 * len(first & second) / max(len(first) + len(second), 1)
    return max(by_letters, (by_letters + 4 * by_words) / 5)
