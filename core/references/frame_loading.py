"""Decoding frames with their ignore masks applied, in parallel, behind an LRU cache."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache

from core.datasets.frame_masks import apply_ignore_mask
from core.structures.scene import RGBDFrame, Scene

# Image decoders and compiled kernels release the GIL.
_decoder_pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1), thread_name_prefix="decoder")


@dataclass(frozen=True, eq=False)
class _CacheEntry[T]:
    value: T
    size_bytes: int
    ignore_mask: np.ndarray | None  # keeps the `id` in the entry's key from being reused


class FrameCache[T]:
    """Values computed from frames, keyed by frame ID, variant and the identity of the ignore mask."""

    def __init__(self, scene: Scene, max_bytes: int, get_size_bytes: Callable[[T], int]) -> None:
        self._scene, self._get_size_bytes = scene, get_size_bytes
        self._entries: LRUCache[Hashable, _CacheEntry[T]] = LRUCache(
            max_bytes, getsizeof=lambda entry: entry.size_bytes
        )

    def load(
        self,
        frame_ids: Sequence[int],
        ignore_masks: Mapping[int, np.ndarray],
        min_color_width: int | None,
        convert_frame: Callable[[RGBDFrame], T],
        variant: Hashable = None,
    ) -> dict[int, T]:
        """Return `convert_frame` of each decodable frame. `variant` must identify that function."""
        keys = {frame_id: (frame_id, variant, id(ignore_masks.get(frame_id))) for frame_id in frame_ids}
        values = {
            frame_id: self._entries[key].value for frame_id, key in keys.items() if key in self._entries
        }

        def load_frame(frame_id: int) -> T | None:
            frame = self._scene.read_frame(frame_id, min_color_width)
            return (
                None if frame is None else convert_frame(apply_ignore_mask(frame, ignore_masks.get(frame_id)))
            )

        missing_ids = [frame_id for frame_id in keys if frame_id not in values]
        for frame_id, value in zip(missing_ids, _decoder_pool.map(load_frame, missing_ids), strict=True):
            if value is not None:
                values[frame_id] = value
                entry = _CacheEntry(value, self._get_size_bytes(value), ignore_masks.get(frame_id))
                if entry.size_bytes <= self._entries.maxsize:
                    self._entries[keys[frame_id]] = entry
        return {frame_id: values[frame_id] for frame_id in keys if frame_id in values}

    def clear(self) -> None:
        self._entries.clear()
