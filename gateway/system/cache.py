"""Private, checksummed cache files. Any of them may vanish or be damaged: that only costs speed."""

import hashlib
import os
import struct
import threading
import time
import weakref
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

UNUSED_SECONDS = 30 * 86_400
MAX_FOLDER_BYTES = 2_000_000_000  # Over ten times what the 2,639 documents of APIs.guru compile to.
HELD_BYTES = 64_000  # A smaller body is cheaper to hold than a descriptor is.
MAX_OPEN_FILES = 64  # macOS gives a process 256 descriptors, and connections need most of them.

_DAY = 86_400
_HOUR = 3_600
_MAGIC = b"rushlt01"
_FRAME = struct.Struct("<8sIQ")  # Magic, checksum of all that follows the frame, size of the head.
_PARTIAL = ".partial"
_PRUNED = "pruned"

_on_disk: "weakref.WeakSet[CachedBytes]" = weakref.WeakSet()


class CachedBytes:
    """Bytes that are read in slices, and that outlive the file they came from."""

    def __init__(self, held: bytes = b"", file: BinaryIO | None = None, start: int = 0) -> None:
        self._held, self._file, self._start = held, file, start
        self._lock = threading.Lock()
        if file is not None:
            _on_disk.add(self)
            weakref.finalize(self, file.close)

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        if self._file is None:
            return self._held[offset : None if size is None else offset + size]
        with self._lock:
            self._file.seek(self._start + offset)
            return self._file.read(-1 if size is None else size)


class Cache:
    """One folder of files, each a head that is read at once and a body that is read when needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, key: str) -> tuple[bytes, CachedBytes] | None:
        """What `write` stored, or None if it is missing, damaged or not this user's alone."""
        try:
            with open(os.path.join(self.folder, key), "rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                data = file.read() if _is_private(status) else b""
                magic, checksum, head_size = _FRAME.unpack_from(data)
                if magic != _MAGIC or checksum != _checksum(head_size, memoryview(data)[_FRAME.size :]):
                    return None
                if time.time() - status.st_mtime > _DAY:
                    with suppress(OSError):
                        os.utime(file.name)  # Pruning goes by this date.
                start = _FRAME.size + head_size
                head = data[_FRAME.size : start]
                if len(data) - start <= HELD_BYTES or len(_on_disk) >= MAX_OPEN_FILES:
                    return head, CachedBytes(data[start:])
                return head, CachedBytes(
                    file=os.fdopen(os.dup(file.fileno()), "rb", buffering=0), start=start
                )
        except (OSError, struct.error):
            return None

    def write(self, key: str, head: bytes, body: bytes = b"") -> bool:
        """Store atomically, and say whether that worked."""
        partial = self.folder / f"{key}.{os.urandom(6).hex()}{_PARTIAL}"
        try:
            _make_private_folder(self.folder)
            with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.writelines(
                    (_FRAME.pack(_MAGIC, _checksum(len(head), head, body), len(head)), head, body)
                )
            partial.replace(self.folder / key)
        except OSError:
            with suppress(OSError):
                partial.unlink()
            return False
        self._prune_when_due()
        return True

    def prune(self, max_bytes: int = MAX_FOLDER_BYTES) -> None:
        """Delete what has long gone unused, then the least recently used until the rest fits."""
        files: list[tuple[float, int, Path]] = []
        for path in self.folder.glob("*"):
            with suppress(OSError):
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        now = time.time()
        for used, size, path in sorted(files, reverse=True):
            if size <= max_bytes and now - used < (_HOUR if path.suffix == _PARTIAL else UNUSED_SECONDS):
                max_bytes -= size
            else:
                with suppress(OSError):
                    path.unlink()

    def _prune_when_due(self) -> None:
        marker = self.folder / _PRUNED
        with suppress(OSError):
            if not marker.exists() or time.time() - marker.stat().st_mtime > _HOUR:
                marker.touch(0o600)
                self.prune()


def cache_key(*parts: object) -> str:
    """A file name that stands for `parts`, which are anything that msgspec encodes."""
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:32]


def _checksum(head_size: int, *parts: bytes | memoryview) -> int:
    checksum = zlib.crc32(head_size.to_bytes(8))
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum


def _is_private(status: os.stat_result) -> bool:
    # Whoever can write a cached catalogue decides where requests, and their credentials, go.
    return not hasattr(os, "geteuid") or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


def _make_private_folder(folder: Path) -> None:
    if not folder.parent.exists():
        _make_private_folder(folder.parent)
    folder.mkdir(0o700, exist_ok=True)
