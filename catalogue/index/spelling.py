"""Corrects a mistyped word to the catalogue's own words."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache

MIN_LETTERS = 4
_TWO_SLIPS_FROM = 8  # Letters. A shorter word is two edits away from too many others.
_LAST = "~"  # Whoosh reads past the end of a list that has no such entry.


class Speller:
    """Suggests only words of ASCII letters. Each vocabulary is one string, with spaces between words."""

    def __init__(self, vocabularies: Iterable[str]) -> None:
        words: set[str] = set()
        for vocabulary in vocabularies:
            words.update(vocabulary.split())
        self._words = [*sorted(word for word in words if word.isascii() and word.isalpha()), _LAST]
        self.suggest = lru_cache(1024)(self._suggest)

    def _suggest(self, word: str) -> list[str]:
        """The nearest words, hidden operations' too: the caller filters them."""
        from whoosh.spelling import ListCorrector

        # Whoosh counts two letters that changed places as two edits.
        swaps = (word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1))
        found = [swap for swap in swaps if self._words[bisect_left(self._words, swap)] == swap]
        corrector = ListCorrector(self._words)
        found += corrector.suggest(word, limit=8, maxdist=1, prefix=1)
        if not found and len(word) >= _TWO_SLIPS_FROM:
            found = corrector.suggest(word, limit=8, maxdist=2, prefix=3)
        return [near for near in found if len(near) >= MIN_LETTERS]
