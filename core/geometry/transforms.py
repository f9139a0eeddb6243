"""Constructing and validating rigid 4 x 4 transforms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from jaxtyping import Float

ORTHONORMALITY_TOLERANCE = 0.01  # allows for poses stored with three decimals


def normalize_vector(vector: ArrayLike) -> np.ndarray:
    return np.asarray(vector, float) / np.linalg.norm(np.asarray(vector, float))


def compose_pose(rotation: ArrayLike, position: ArrayLike) -> Float[np.ndarray, "4 4"]:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, position
    return pose


def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0, 0, 1)) -> Float[np.ndarray, "4 4"]:
    """Return `world_from_camera` for a camera at `eye` that faces `target` with zero roll."""
    forward = normalize_vector(np.asarray(target, float) - np.asarray(eye, float))
    right = np.cross(forward, normalize_vector(up))
    if np.linalg.norm(right) < 1e-6:  # `forward` is parallel to `up`, so roll is undefined.
        right = np.cross(forward, np.eye(3)[np.abs(forward).argmin()])
    right = normalize_vector(right)
    return compose_pose(np.stack([right, np.cross(forward, right), forward], axis=1), eye)


def axis_angle_to_matrix(axis: ArrayLike, radians: float) -> Float[np.ndarray, "3 3"]:
    """Return the right-handed rotation about `axis`, by Rodrigues' formula."""
    # Importing SciPy's `Rotation` would add 0.25 s to start-up.
    skew = np.cross(np.eye(3), normalize_vector(axis))
    return np.eye(3) + np.sin(radians) * skew + (1 - np.cos(radians)) * skew @ skew


def is_rigid_transform(pose: Float[np.ndarray, "4 4"]) -> bool:
    """Whether `pose` is finite and consists of a proper rotation and a translation."""
    if not np.isfinite(pose).all() or np.abs(pose[:3, :3]).max() > 2:
        return False
    rotation = pose[:3, :3]
    is_orthonormal = np.abs(rotation @ rotation.T - np.eye(3)).max() < ORTHONORMALITY_TOLERANCE
    is_affine = np.abs(pose[3] - (0, 0, 0, 1)).max() < 1e-3
    return bool(is_orthonormal and np.linalg.det(rotation) > 0 and is_affine)
