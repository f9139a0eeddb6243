"""An on-disk LRU cache of descriptor arrays. A failure to read or write it only costs time."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file


def get_cache_directory() -> Path:
    return user_cache_path("PerspectiveNet", appauthor=False) / "descriptors"


@dataclass(frozen=True)
class DescriptorCache:
    directory: Path
    max_bytes: int = 2**30

    def load_arrays(self, key: str) -> dict[str, np.ndarray]:
        """Return an empty dictionary if the entry is missing or corrupt."""
        with suppress(OSError, SafetensorError):
            os.utime(self._get_path(key))  # The modification time orders evictions.
            return load_file(self._get_path(key))
        return {}

    def save_arrays(self, key: str, arrays: dict[str, np.ndarray]) -> None:
        with suppress(OSError, SafetensorError):
            self.directory.mkdir(parents=True, exist_ok=True)
            save_file(arrays, self._get_path(key))

    def evict_entries(self) -> None:
        """Delete the least recently used entries beyond `max_bytes`."""
        with suppress(OSError):
            total_bytes = 0
            for path in sorted(self.directory.glob("*.safetensors"), key=lambda path: -path.stat().st_mtime):
                total_bytes += path.stat().st_size
                if total_bytes > self.max_bytes:
                    path.unlink()

    def _get_path(self, key: str) -> Path:
        return self.directory / f"{key}.safetensors"
