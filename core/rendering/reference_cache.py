"""Prepared references, in an LRU cache with a memory budget."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from core.geometry.camera import Camera
from core.references.frame_loading import FrameCache
from core.references.selection import check_reference_id
from core.rendering.reference_view import ReferenceView, prepare_reference
from core.structures.scene import Scene

DEFAULT_MAX_BYTES = 450 * 2**20
DEFAULT_IMAGE_WIDTH, DEFAULT_IMAGE_PIXEL_COUNT = 640, 640 * 480
LARGE_IMAGE_PIXEL_COUNT = 1920 * 1440


class ReferenceCache:
    def __init__(self, scene: Scene, max_bytes: int = DEFAULT_MAX_BYTES) -> None:
        self._scene = scene
        self._cache = FrameCache[ReferenceView](scene, max_bytes, lambda reference: reference.nbytes)

    def load_references(
        self,
        frame_ids: Sequence[int],
        camera: Camera,
        ignore_masks: Mapping[int, np.ndarray],
    ) -> dict[int, ReferenceView]:
        """Return the frames, prepared with as much color resolution as `camera` can show."""
        is_large = camera.intrinsics.width * camera.intrinsics.height > 1.2 * DEFAULT_IMAGE_PIXEL_COUNT
        max_pixel_count = LARGE_IMAGE_PIXEL_COUNT if is_large else round(1.1 * DEFAULT_IMAGE_PIXEL_COUNT)
        references = self._cache.load(
            frame_ids,
            ignore_masks,
            None if is_large else DEFAULT_IMAGE_WIDTH,
            lambda frame: prepare_reference(frame, max_pixel_count),
            variant=is_large,
        )
        for frame_id in frame_ids:
            check_reference_id(self._scene, frame_id)
        return references

    def clear(self) -> None:
        self._cache.clear()
