"""Text cut to the bytes that it takes inside JSON, where a quote costs two and a control character six."""

from bisect import bisect_right

from rushlight.catalogue.text import clip, first_sentence, json_size, plain


def fitting_length(text: str, max_bytes: int) -> int:
    """How many characters from the start of `text` fit."""
    lengths = range(1, min(len(text), max_bytes) + 1)
    return bisect_right(lengths, max_bytes, key=lambda length: json_size(text[:length]) - 2)


def fitted(text: str, max_bytes: int) -> str:
    """Ends in an ellipsis if anything was cut."""
    short = clip(text, max_bytes)
    if json_size(short) - 2 <= max_bytes:
        return short
    return short[: fitting_length(short, max_bytes - 3)] + "…"


def abridged(markup: str, max_bytes: int) -> tuple[str, bool]:
    """The sentences of `markup` that fit, as plain text, and whether that is all of it."""
    read = markup[: 4 * max_bytes + 1_000]  # Enough to see past links, whatever the whole length.
    text = plain(read)
    short = fitted(text, max_bytes)
    if short == text:
        return text, len(read) == len(markup)
    end = 0
    while (sentence := first_sentence(text[end:])) and end + len(sentence) < len(short):
        end += len(sentence)
    return (text[:end] if end > min(max_bytes // 3, 30) else short), False
