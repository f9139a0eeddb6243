"""The interface of a reference view that plane fitting and plane textures read."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics

# Channel indices of `SurfaceReference.surface`; the normal takes three channels.
DEPTH_CHANNEL, MEASURED_CHANNEL, NORMAL_CHANNEL = 0, 1, 2
# Channel index of `SurfaceReference.image`.
WEIGHT_CHANNEL = 3


class SurfaceReference(Protocol):
    @property
    def camera(self) -> Camera:
        """The camera at the resolution of `surface`."""

    @property
    def surface(self) -> np.ndarray:
        """float32 (height, width, channels): depth, measured mask and camera-frame normal."""

    @property
    def image(self) -> np.ndarray:
        """uint8 (height, width, 4): RGB and a blending weight, which is 0 for excluded pixels."""

    @property
    def image_intrinsics(self) -> Intrinsics:
        """The intrinsics of `image`, which has the same pose as `surface`."""


def compute_reference_homographies(
    reference: SurfaceReference, world_from_map: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (..., 3, 3) homographies from plane maps to the `surface` and `image` pixels.

    `world_from_map` is (..., 4, 3). The third homogeneous coordinate is the camera-frame depth.
    """
    camera_from_map = reference.camera.camera_from_world[:3] @ world_from_map
    return (
        reference.camera.intrinsics.matrix @ camera_from_map,
        reference.image_intrinsics.matrix @ camera_from_map,
    )
