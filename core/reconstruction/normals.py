"""Oriented points from a depth image, with normals from central differences."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.vectors import compute_dot_products

if TYPE_CHECKING:
    from jaxtyping import Float, Int

MAX_SENSOR_DEPTH_METERS = 30.0  # Larger values are sensors' out-of-range codes.
MAX_RELATIVE_DEPTH_STEP = 0.1  # A larger step to a neighbor is a depth discontinuity.


class OrientedPoints(NamedTuple):
    pixel_indices: Int[np.ndarray, " point"]  # into the flattened depth image
    points: Float[np.ndarray, "3 point"]  # in camera coordinates
    normals: Float[np.ndarray, "3 point"]


def estimate_oriented_points(
    intrinsics: Intrinsics, depth: Float[np.ndarray, "height width"]
) -> OrientedPoints:
    """Unproject the pixels of `depth` that have a valid depth and a defined normal."""
    points = np.ascontiguousarray(np.moveaxis(intrinsics.compute_rays(), -1, 0)) * depth
    radius = max(1, depth.shape[1] // 100)  # A wide stencil reduces the effect of sensor noise.
    padded = np.pad(points, ((0, 0), (radius, radius), (radius, radius)), mode="edge")
    before, center, after = slice(-2 * radius), slice(radius, -radius), slice(2 * radius, None)

    def compute_difference(rows: slice, columns: slice) -> np.ndarray:
        difference = padded[:, rows, columns] - points
        return difference * (np.abs(difference[2]) < MAX_RELATIVE_DEPTH_STEP * depth)

    tangent_x = compute_difference(center, after) - compute_difference(center, before)
    tangent_y = compute_difference(after, center) - compute_difference(before, center)
    normals = np.stack(
        [tangent_y[i] * tangent_x[j] - tangent_y[j] * tangent_x[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    )
    norms = np.sqrt((normals**2).sum(axis=0))
    pixel_indices = np.flatnonzero((depth > 0) & (depth < MAX_SENSOR_DEPTH_METERS) & (norms > 0))
    return OrientedPoints(
        pixel_indices,
        points.reshape(3, -1).take(pixel_indices, 1),
        normals.reshape(3, -1).take(pixel_indices, 1) / norms.take(pixel_indices),
    )


def transform_oriented_points(
    camera: Camera, points: Float[np.ndarray, "3 point"], normals: Float[np.ndarray, "3 point"]
) -> tuple[Float[np.ndarray, "3 point"], Float[np.ndarray, "3 point"]]:
    """Transform `points` and `normals` from the coordinates of `camera` to world coordinates."""
    pose = camera.world_from_camera[:3].astype(np.float32)
    return compute_dot_products(pose[:, :3], points) + pose[:, 3:], compute_dot_products(pose[:, :3], normals)
