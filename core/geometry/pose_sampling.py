"""A distance between camera poses, and farthest-point sampling."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from core.geometry.vectors import compute_squared_norms

if TYPE_CHECKING:
    from jaxtyping import Float

METERS_PER_RADIAN = 1.5  # the translation that changes an indoor image about as much as 1 rad of rotation


def embed_pose(world_from_camera: Float[np.ndarray, "*batch 4 4"]) -> Float[np.ndarray, "*batch 6"]:
    """Return position and scaled viewing direction, whose Euclidean distance is the pose distance."""
    position, forward = world_from_camera[..., :3, 3], world_from_camera[..., :3, 2]
    return np.concatenate([position, METERS_PER_RADIAN * forward], axis=-1)


def compute_pose_distances(pose: Float[np.ndarray, "4 4"], poses: ArrayLike) -> Float[np.ndarray, "*batch"]:
    """Return the distance in meters from `pose` to each of `poses`. Roll is ignored."""
    return np.linalg.norm(embed_pose(np.asarray(poses)) - embed_pose(pose), axis=-1)


def sample_farthest_points(
    points: Float[np.ndarray, "point dimension"],
    count: int,
    initial_points: Float[np.ndarray, "initial dimension"] | None = None,
) -> Iterator[int]:
    """Yield up to `count` indices of `points`, each farthest from those before and from `initial_points`."""
    columns = np.ascontiguousarray(points.T)
    squared_distances = np.full(len(points), np.inf)
    for point in initial_points if initial_points is not None else ():
        squared_distances = np.minimum(squared_distances, compute_squared_norms(columns - point[:, None]))
    for _ in range(min(count, len(points))):
        index = int(squared_distances.argmax())
        yield index
        offsets = columns - points[index, :, None]
        squared_distances = np.minimum(squared_distances, compute_squared_norms(offsets))
        squared_distances[index] = -1
