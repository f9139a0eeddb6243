"""The paper's reference selection: k-means on the poses, then the frame nearest to each centroid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from core.geometry.pose_sampling import sample_farthest_points
from core.structures.scene import Scene

if TYPE_CHECKING:
    from jaxtyping import Float, Int

KMEANS_ITERATION_COUNT = 30


def select_cluster_representatives(
    scene: Scene, frame_ids: Sequence[int], cluster_count: int = 4
) -> list[int]:
    """Return the IDs of up to `cluster_count` decodable frames of `frame_ids`, in ascending order."""
    # A frame that fails to decode enters `scene.skipped_frames`, so the loop ends.
    while frame_ids := [frame_id for frame_id in frame_ids if frame_id not in scene.skipped_frames]:
        poses = np.array([scene.cameras[frame_id].world_from_camera[:3].ravel() for frame_id in frame_ids])
        selected_ids = sorted({frame_ids[index] for index in _find_representatives(poses, cluster_count)})
        if None not in [scene.read_frame(frame_id, 1) for frame_id in selected_ids]:
            return selected_ids
    return []


def _find_representatives(
    points: Float[np.ndarray, "point dimension"], cluster_count: int
) -> Int[np.ndarray, " cluster"]:
    def compute_distances(centroids: np.ndarray) -> np.ndarray:
        return np.linalg.norm(points[:, None] - centroids, axis=2)

    # Farthest-point initialization makes k-means deterministic.
    centroids = points[list(sample_farthest_points(points, cluster_count))]
    for _ in range(KMEANS_ITERATION_COUNT):
        labels = compute_distances(centroids).argmin(1)
        centroids = np.array([points[labels == label].mean(0) for label in np.unique(labels)])
    return compute_distances(centroids).argmin(0)
