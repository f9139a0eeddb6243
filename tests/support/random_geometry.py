"""Seeded random cameras for property tests."""

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import axis_angle_to_matrix, compose_pose


def sample_camera(seed):
    """Return a small camera with non-square pixels, an off-center principal point and an arbitrary pose."""
    rng = np.random.default_rng(seed)
    intrinsics = Intrinsics(
        *rng.integers(5, 40, 2).tolist(), *rng.uniform(10, 60, 2), *rng.uniform(-5, 30, 2)
    )
    rotation = axis_angle_to_matrix(rng.normal(size=3), rng.uniform(-3, 3))
    return Camera(intrinsics, compose_pose(rotation, rng.normal(0, 5, 3)))
