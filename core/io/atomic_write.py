"""Atomic file writes, and cleanup of the temporary files that killed processes leave."""

import os
import platform
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

# A PID identifies a process only on its own host, and directories can be shared between hosts.
_TEMPORARY_PREFIX = f".perspectivenet-{zlib.crc32(platform.node().encode()):08x}"
_TEMPORARY_NAME_PATTERN = re.compile(rf"{re.escape(_TEMPORARY_PREFIX)}-(\d{{1,9}})-[0-9a-f]{{8}}\.partial")


def create_temporary_path(directory: Path) -> Path:
    """Return an unused hidden path in `directory` whose name identifies this host and process."""
    return directory / f"{_TEMPORARY_PREFIX}-{os.getpid()}-{uuid4().hex[:8]}.partial"


def remove_orphaned_temporary_paths(directory: Path) -> None:
    """Delete the temporary files and directories in `directory` whose process has exited."""
    for path in directory.glob(f"{_TEMPORARY_PREFIX}-*.partial"):
        import psutil

        match = _TEMPORARY_NAME_PATTERN.fullmatch(path.name)
        if match and not psutil.pid_exists(int(match[1])):
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def open_atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` on success, and is deleted on any exception."""
    temporary_path = create_temporary_path(path.parent)
    try:
        with temporary_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
