"""Text to search terms. The language work is done once for each distinct word."""

import re
import unicodedata
import zlib
from functools import cache, lru_cache

import snowballstemmer

_CJK = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
# Compiled on first use, since ranges this wide take milliseconds and most catalogues are ASCII.
_CHUNK = rf"[{_CJK}]+|(?:[^\W_{_CJK}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+"
_UNSPACED = rf"[{_CJK}]"
_ASCII_CHUNK = re.compile(r"[A-Za-z0-9]+")
_CAMEL_HUMP = re.compile(
    r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b|v\d)[a-z])|(?<=[a-zA-Z]{3})(?=[0-9])"
)

_STOP_WORDS = frozenset(
    """a an and are as at be by can for from have if in is it may not of on or tbd that the this to us we
    when will with yet you your""".split()
)
_SHORT_FORMS = """addr:address app:application cert:certificate cfg:configuration config:configuration
    db:database dir:directory doc:document env:environment img:image info:information msg:message
    org:organization organisation:organization param:parameter pkg:package repo:repository
    spec:specification stat:statistic txn:transaction var:variable"""
_IN_FULL = {
    short + ending: full + ending
    for short, full in (pair.split(":") for pair in _SHORT_FORMS.split())
    for ending in ("", "s")
}


def chunks(text: str) -> list[str]:
    """Runs of letters and digits, as written."""
    if text.isascii():
        return _ASCII_CHUNK.findall(text)
    return re.findall(_CHUNK, unicodedata.normalize("NFKC", text))


def split_name(name: str) -> str:
    """`listOrders_v2` as `list orders v2`."""
    return " ".join(part for chunk in chunks(name) for part in _CAMEL_HUMP.split(chunk)).lower()


@lru_cache(maxsize=1 << 17)
def chunk_words(chunk: str) -> tuple[str, ...]:
    """The folded words of one chunk, without stop words."""
    if not chunk.isascii():
        if re.match(_UNSPACED, chunk):
            # These scripts put no spaces between words, so single signs and pairs stand in for them.
            return (*chunk, *(chunk[i : i + 2] for i in range(len(chunk) - 1)))
        chunk = chunk.translate(_without_accents())
    parts = _CAMEL_HUMP.split(chunk)
    if len(parts) == 2 and not chunk.islower():
        parts.append("".join(parts))  # `GitHub`, `iPhone` and `zipCode` are typed as one word.
    return tuple(word for part in parts if (word := part.casefold()) not in _STOP_WORDS)


@cache
def _without_accents() -> dict[int, str]:
    """Whoosh's map also lowers some capitals, which would hide where a word begins."""
    from whoosh.support.charset import accent_map

    return {code: bare.upper() if chr(code).isupper() else bare for code, bare in accent_map.items()}


def words(text: str) -> list[str]:
    """Without case, accents or stop words, and split at camel case. Stemming is left to `term`."""
    return [word for chunk in chunks(text) for word in chunk_words(chunk)]


@lru_cache(maxsize=1 << 17)
def term(word: str) -> int:
    """A number for the word's stem that is the same in every process, so source indexes merge by sorting."""
    # A stemmer holds state and indexes are built on several threads; making one is cheap.
    stem = snowballstemmer.stemmer("english").stemWord(_IN_FULL.get(word, word)).encode()
    return zlib.crc32(stem) << 31 ^ zlib.crc32(stem[::-1] + b"#")
