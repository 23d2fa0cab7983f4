"""The files and URLs that a document is made of, and whether they have changed since."""

import hashlib
import os
import stat
import time

from msgspec import Struct

from rushlight.gateway.system.file_version import FileVersion, file_version

# File systems round their clocks, so a second write this soon after the first may leave the same version.
SETTLED_NS = 2_000_000_000


class Input(Struct, frozen=True, array_like=True, gc=False):
    """Without a `version`, as for a URL or a file that was just written, only `digest` shows a change."""

    location: str
    """A path or a URL."""
    digest: bytes | None
    """None where it could not be read."""
    version: FileVersion | None = None


def digest(data: bytes) -> bytes:
    """SHA-256. It decides whether a document has changed, whatever the file's times say."""
    return hashlib.sha256(data).digest()


def read_file(path: str, max_bytes: int) -> tuple[bytes, Input]:
    """One byte more than `max_bytes` at most. Raises `OSError`."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "it is not a regular file")
    with open(path, "rb") as file:
        data = file.read(min(status.st_size, max_bytes) + 1)
    settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > SETTLED_NS
    return data, Input(path, digest(data), file_version(status) if settled else None)


def looks_unchanged(file: Input) -> bool:
    """True only if it is; where this says False, the content may still be the same."""
    try:
        return file_version(os.stat(file.location)) == file.version
    except OSError:
        return file.digest is None


def read_again(file: Input, max_bytes: int) -> Input:
    """`file` as it is now, read only if it may have changed. If it cannot be read, it has no digest."""
    try:
        return file if looks_unchanged(file) else read_file(file.location, max_bytes)[1]
    except OSError:
        return Input(file.location, None)
