"""Frustum culling with nearest-pixel lookup, in NumPy. `core.rendering.projection` is the torch version."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from core.geometry.camera import Camera

if TYPE_CHECKING:
    from jaxtyping import Float, Int

NEAR_PLANE_METERS = 0.05


@dataclass(frozen=True, eq=False)
class FrustumPoints:
    """The points that project inside an image, and the nearest pixel of each."""

    indices: Int[np.ndarray, " visible"]  # into the input points
    rows: Int[np.ndarray, " visible"]
    columns: Int[np.ndarray, " visible"]
    depth: Float[np.ndarray, " visible"]
    pixel_indices: Int[np.ndarray, " visible"]  # into the flattened image


def cull_to_frustum(
    points: Float[np.ndarray, "point 3"], camera: Camera, near: float = NEAR_PLANE_METERS
) -> FrustumPoints:
    """Project world `points`, keeping those inside the image with a z-depth above `near`."""
    pixels, depth = camera.project(points)
    x, y = np.rint(pixels.T)
    width, height = camera.intrinsics.width, camera.intrinsics.height
    indices = np.flatnonzero((depth > near) & (x >= 0) & (x < width) & (y >= 0) & (y < height))
    rows, columns = y.take(indices).astype(np.intp), x.take(indices).astype(np.intp)
    return FrustumPoints(indices, rows, columns, depth.take(indices), rows * width + columns)
