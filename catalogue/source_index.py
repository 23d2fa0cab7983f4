"""One source's part of the catalogue: its operations, named and indexed, in a form that can be cached."""

from collections.abc import Sequence

import msgspec
import numpy as np

from rushlight.catalogue.curation import Curation
from rushlight.catalogue.index import analysis
from rushlight.catalogue.index.features import FEATURES, Features, build_features, phrase_key, resources
from rushlight.catalogue.index.postings import Field, Postings, build_postings
from rushlight.catalogue.names import operation_names
from rushlight.catalogue.operation import Entry, Operation
from rushlight.catalogue.text import clip, first_sentence

FORMAT = 7  # Raise it whenever the same entries would give another index, or other vectors.
SUMMARY_BYTES = 140  # One line of a search page.
INDEXED_DESCRIPTION = 1_000  # Characters. What comes later is examples and small print.
INDEXED_NOTES = 2_000
EMBEDDED_HEADLINE = 300
EMBEDDED_DESCRIPTION = 400
EMBEDDED_PARAMETERS = 6

_Packed = tuple[
    list[Operation],
    list[Operation],
    str,
    str,
    list[Operation],
    str,
    bytes,
    list[tuple[int, int]],
    bytes,
    bytes,
    bytes,
    bytes,
    bytes,
    bytes,
    bytes,
]
_unpack = msgspec.msgpack.Decoder(_Packed).decode


class SourceIndex(msgspec.Struct, frozen=True, eq=False, weakref=True):
    """Depends on no other source, so it can be built in a worker, cached and replaced by itself."""

    source: str
    title: str
    operations: list[Operation]
    postings: Postings
    vocabulary: str
    """Every indexed word, separated by spaces."""
    features: Features
    aliases: list[tuple[int, int]]
    """The `phrase_key` of each alias, with the index of its operation."""
    packed_passages: bytes
    excluded: list[Operation]
    """Left out by curation. They are not offered, but their names and routes exist."""
    as_given: list[Operation]
    """Those that have an override, as their source describes them. The lock records these."""

    def passages(self) -> list[str]:
        """For each operation, what a sentence model should read: its own name and its texts, between tabs."""
        return self.packed_passages.decode().split("\n")[:-1]

    def to_bytes(self) -> bytes:
        p = self.postings
        arrays = (self.features, p.terms, p.counts, p.operations, p.frequencies, p.marks, p.lengths)
        plain = self.source, self.title, self.operations, self.vocabulary, self.packed_passages, self.aliases
        return msgspec.msgpack.encode(
            (self.as_given, self.excluded, *plain, *(array.tobytes() for array in arrays))
        )

    @classmethod
    def from_bytes(cls, packed: bytes | memoryview) -> "SourceIndex":
        as_given, excluded, source, title, operations, vocabulary, passages, aliases, *arrays = _unpack(
            packed
        )
        features, terms, counts, owners, frequencies, marks, lengths = arrays
        postings = Postings(
            np.frombuffer(terms, np.int64),
            np.frombuffer(counts, np.int32),
            np.frombuffer(owners, np.int32),
            np.frombuffer(frequencies, np.float32),
            np.frombuffer(marks, np.uint8),
            np.frombuffer(lengths, np.float32),
        )
        return cls(
            source,
            title,
            operations,
            postings,
            vocabulary,
            np.frombuffer(features, FEATURES),
            aliases,
            passages,
            excluded,
            as_given,
        )


def build_source_index(
    source: str, entries: Sequence[Entry], curation: Curation | None = None, title: str = ""
) -> SourceIndex:
    """Name, curate and index `entries`. Naming comes first, so that leaving one out renames nothing."""
    curation = curation or Curation()
    operations: list[Operation] = []
    documents: list[list[Field]] = []
    excluded: list[Operation] = []
    as_given: list[Operation] = []
    admitted: list[Entry] = []
    headlines: list[str] = []
    source_text = f"{source} {title}"
    for position, (name, entry) in enumerate(zip(operation_names(source, entries), entries, strict=True)):
        operation = given = _operation(name, source, entry, position)
        if override := curation.override_of(operation):
            entry = override.apply(entry)
            operation = _operation(name, source, entry, position)
        if curation.admits(operation):
            operations.append(operation)
            as_given += [given] if given != operation else []
            admitted.append(entry)
            headline = first_sentence(_summary(entry))  # What follows is small print, which would dilute it.
            headlines.append(headline)
            documents.append([*_fields(entry, headline), (source_text, 1, 0), (curation.about, 0.25, 0)])
        else:
            excluded.append(operation)
    postings, vocabulary = build_postings(documents)
    features = build_features(
        [operation.name[len(source) + 1 :] for operation in operations], admitted, headlines
    )
    aliases = [
        (phrase_key(analysis.words(alias)), at) for at, e in enumerate(admitted) for alias in e.aliases
    ]
    passages = "".join(map(_passage, admitted, headlines)).encode(errors="replace")
    return SourceIndex(
        source,
        title,
        operations,
        postings,
        " ".join(vocabulary),
        features,
        aliases,
        passages,
        excluded,
        as_given,
    )


def _summary(entry: Entry) -> str:
    return entry.summary or first_sentence(entry.description)


def _operation(name: str, source: str, entry: Entry, position: int) -> Operation:
    return Operation(
        name,
        source,
        entry.origin,
        clip(_summary(entry), SUMMARY_BYTES),
        entry.annotations,
        entry.tags,
        entry.method,
        entry.path,
        entry.deprecated,
        position,
    )


def _passage(entry: Entry, headline: str) -> str:
    texts = ["; ".join([headline[:EMBEDDED_HEADLINE], *entry.aliases])]
    if not entry.method:  # A tool has no route to say what it is about, and is described for models.
        parameters = analysis.split_name(" ".join(entry.parameter_words[:EMBEDDED_PARAMETERS]))
        texts = [f"{texts[0]} {parameters}", entry.description[:EMBEDDED_DESCRIPTION] or texts[0]]
    return "\t".join(" ".join(text.split()) for text in (entry.own_name, *texts)) + "\n"


def _fields(entry: Entry, headline: str) -> list[Field]:
    return [
        (headline[:INDEXED_DESCRIPTION], 1.5, 0),
        (entry.summary[len(headline) : INDEXED_DESCRIPTION], 0.25, 0),
        (" ".join(entry.aliases), 3, 0),
        (entry.own_name, 1, 0),
        (entry.description[:INDEXED_DESCRIPTION], 1, 0),
        (entry.path, 1, 0),
        *((resource, 0, 1 << depth) for depth, resource in enumerate(resources(entry.path))),
        (" ".join(entry.tags), 1, 0),
        (" ".join(entry.parameter_words)[:INDEXED_NOTES], 1, 0),
        (" ".join(entry.parameter_notes)[:INDEXED_NOTES], 0.6, 0),
    ]
