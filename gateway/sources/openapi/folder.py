"""Finds the documents in a folder without parsing any."""

import gzip
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rushlight.catalogue.names import derive_source_name
from rushlight.gateway.sources.openapi.locations import DOCUMENT_SUFFIX, stem
from rushlight.gateway.system.cache import cache_key

# The version key that only a whole document has: in JSON or flow style, or at the margin of YAML.
_VERSION = re.compile(
    rb"""[{,]\s{0,200}["']?(?:openapi|swagger)["']?\s{0,9}:\s{0,9}["']?\d"""
    rb"""|(?:^|\n|\xef\xbb\xbf|\xff\xfe|\xfe\xff)["']?(?:openapi|swagger)["']?[ \t]{0,9}:\s{0,9}["']?\d"""
)
_FIRST_BYTES = 1_024
_CHUNK_BYTES = 1_000_000
_OVERLAP = 300

# A document that a bad edit has emptied stays a source, so that it keeps its last good version.
_seen: set[str] = set()


def find_documents(folder: Path, max_bytes: int) -> dict[str, Path]:
    """Each document under `folder`, by source name. Fragments and other files are passed over."""
    root = os.path.join(folder, "")
    found = [path for path in _candidates(root, []) if path in _seen or _declares_version(path, max_bytes)]
    _seen.update(found)
    relative = sorted(path.removeprefix(root).replace(os.sep, "/") for path in found)
    names = [derive_source_name(stem(path)) for path in relative]
    uses = Counter(names)
    return {
        name if uses[name] == 1 else derive_source_name(f"{name}-{cache_key(os.fsencode(path))[:6]}"): folder
        / path
        for name, path in zip(names, relative, strict=True)
    }


def survey(folder: Path) -> list[Path]:
    """The folders under `folder`, and the files in them that are no documents yet."""
    visited: list[str] = []
    others = [path for path in _candidates(os.path.join(folder, ""), visited) if path not in _seen]
    return list(map(Path, visited + others))


def _candidates(root: str, visited: list[str]) -> Iterator[str]:
    for parent, folders, files in os.walk(root):
        visited.append(parent)
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        for name in files:
            path = os.path.join(parent, name)
            if not name.startswith(".") and DOCUMENT_SUFFIX.search(name) and os.path.isfile(path):
                yield path


def _declares_version(path: str, max_bytes: int) -> bool:
    try:
        with gzip.open(path) if path.lower().endswith(".gz") else open(path, "rb") as file:
            # Without its zero bytes, the ASCII in UTF-16 reads as it does in UTF-8.
            text = file.read(_FIRST_BYTES).replace(b"\0", b"")
            while not ((b"openapi" in text or b"swagger" in text) and _VERSION.search(text)):
                if file.tell() > max_bytes or not (more := file.read(_CHUNK_BYTES)):
                    return False
                more = more.replace(b"\0", b"")
                text = b" " + text[-_OVERLAP:] + more if len(text) > _OVERLAP else text + more
    except (OSError, EOFError, zlib.error):
        pass  # It may be a document, and loading it reports why it cannot be read.
    return True
