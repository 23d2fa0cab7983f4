"""The words that APIs use for what people say: `colleague` is a user or a member."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from rushlight.catalogue.index.analysis import term

_LONGEST_PHRASE = 3
_MAX_WORDS = 14  # A longer query says enough by itself, and would gain a crowd of strays.


def api_words(words: Sequence[str]) -> dict[str, list[str]]:
    """What each of `words` may mean. They are in lower case, and keep stop words: `sign in` has one."""
    if len(words) > _MAX_WORDS:
        return {}
    thesaurus, terms = _thesaurus(), tuple(map(term, words))
    meanings: dict[str, list[str]] = {}
    start = 0
    while start < len(terms):
        phrase = terms[start : start + _LONGEST_PHRASE]
        while len(phrase) > 1 and phrase not in thesaurus:
            phrase = phrase[:-1]
        if phrase in thesaurus:
            meanings |= dict.fromkeys(words[start : start + len(phrase)], thesaurus[phrase])
        start += len(phrase)
    return meanings


@cache
def _thesaurus() -> dict[tuple[int, ...], list[str]]:
    thesaurus: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for line in files("rushlight.catalogue.search").joinpath("synonyms.txt").read_text("utf-8").splitlines():
        usual, _, phrases = line.partition("#")[0].partition(":")
        meant = usual.split()
        for phrase in filter(str.strip, phrases.split(",")):
            thesaurus[tuple(map(term, phrase.split()))] += meant
    return dict(thesaurus)
