"""Posed pinhole cameras: OpenCV axes (x right, y down, z forward), meters and z-depth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from core.geometry.intrinsics import Intrinsics

if TYPE_CHECKING:
    from jaxtyping import Float


@dataclass(frozen=True, eq=False)
class Camera:
    """Intrinsics and a pose. Immutable, so caches may use a camera's identity as a key."""

    intrinsics: Intrinsics
    world_from_camera: Float[np.ndarray, "4 4"]  # float64

    @property
    def position(self) -> Float[np.ndarray, 3]:
        return self.world_from_camera[:3, 3]

    @property
    def forward(self) -> Float[np.ndarray, 3]:
        return self.world_from_camera[:3, 2]

    @cached_property
    def camera_from_world(self) -> Float[np.ndarray, "4 4"]:
        return np.linalg.inv(self.world_from_camera)

    def with_intrinsics(self, intrinsics: Intrinsics) -> Camera:
        return Camera(intrinsics, self.world_from_camera)

    def unproject(self, depth: Float[np.ndarray, "height width"]) -> Float[np.ndarray, "height width 3"]:
        """Return each pixel's world position, given its z-depth."""
        camera_points = self.intrinsics.compute_rays() * depth[..., None]
        return camera_points @ self.world_from_camera[:3, :3].T + self.position

    def project(
        self, points: Float[np.ndarray, "*batch 3"]
    ) -> tuple[Float[np.ndarray, "*batch 2"], Float[np.ndarray, "*batch"]]:
        """Return the (x, y) pixel coordinates and z-depth of `points`. Pixels are invalid if depth <= 0."""
        image_from_world = self.intrinsics.matrix @ self.camera_from_world[:3]
        # Broadcasting over shape (3, n) is several times faster than over (n, 3).
        homogeneous = image_from_world[:, :3] @ np.reshape(points, (-1, 3)).T + image_from_world[:, 3:]
        pixels = homogeneous[:2] / np.maximum(homogeneous[2], 1e-6)
        batch_shape = np.shape(points)[:-1]
        return pixels.T.reshape(*batch_shape, 2), homogeneous[2].reshape(batch_shape)
