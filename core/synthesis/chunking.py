"""Splitting a large request into chunks of overlapping views, so that its memory use is bounded."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from core.geometry.camera import Camera
from core.geometry.pose_sampling import embed_pose

MAX_CHUNK_PIXEL_COUNT = 24 * 640 * 480


def split_into_chunks(cameras: Sequence[Camera], max_chunk_size: int) -> list[list[int]]:
    """Return indices into `cameras`, as the leaves of a k-d tree on their poses, from left to right."""
    embeddings = embed_pose(np.array([camera.world_from_camera for camera in cameras]))
    pixel_counts = np.array([camera.intrinsics.width * camera.intrinsics.height for camera in cameras])

    def split_node(indices: np.ndarray) -> list[list[int]]:
        load = max(len(indices) / max_chunk_size, pixel_counts[indices].sum() / MAX_CHUNK_PIXEL_COUNT)
        chunk_count = min(len(indices), math.ceil(load))
        if chunk_count == 1:
            return [sorted(indices.tolist())]
        axis = embeddings[indices].std(0).argmax()
        indices = indices[embeddings[indices, axis].argsort(kind="stable")]
        # Splitting in proportion to the chunk counts leaves every chunk nearly full.
        middle = len(indices) * (chunk_count // 2) // chunk_count
        return split_node(indices[:middle]) + split_node(indices[middle:])

    return split_node(np.arange(len(cameras)))


def find_nearest_cameras(cameras: Sequence[Camera], targets: Sequence[Camera], count: int) -> list[int]:
    """Return the indices of up to `count` of `cameras`, in ascending pose distance to the nearest target."""
    if not cameras:
        return []
    embeddings, target_embeddings = (
        embed_pose(np.array([camera.world_from_camera for camera in group])) for group in (cameras, targets)
    )
    distances = np.linalg.norm(embeddings[:, None] - target_embeddings, axis=2).min(1)
    return distances.argsort(kind="stable")[:count].tolist()
