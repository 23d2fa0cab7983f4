"""Telling whether a file has changed, without reading it."""

import os

FileVersion = tuple[int, int, int, int]


def file_version(status: os.stat_result) -> FileVersion:
    """On POSIX it differs even after an edit or a replacement that keeps the size and modification time."""
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
