"""Perspective-n-Point: a camera's pose from 2D-3D correspondences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.projection import NEAR_PLANE_METERS
from core.geometry.transforms import compose_pose

if TYPE_CHECKING:
    from jaxtyping import Float, Int

MIN_CORRESPONDENCE_COUNT = 12
_GAUSS_NEWTON_ITERATION_COUNT = 3
_MAX_STEP = 0.5
_DAMPING = 1e-3
# The parameter vector. Translation and rotation are in the camera frame.
_TRANSLATION, _ROTATION, _LOG_FOCAL_LENGTH = slice(0, 3), slice(3, 6), 6


@dataclass(frozen=True, eq=False)
class Correspondences:
    pixels: Float[np.ndarray, "n 2"]  # in the query image
    points: Float[np.ndarray, "n 3"]  # in the world
    frame_ids: Int[np.ndarray, " n"]  # the source of each point
    information_matrices: Float[np.ndarray, "n 2 2"]  # A match on an edge has no information along it.

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, selection: np.ndarray) -> Correspondences:
        return Correspondences(*(getattr(self, field.name)[selection] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Correspondences]) -> Correspondences:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def compute_reprojection_errors(self, camera: Camera) -> Float[np.ndarray, " n"]:
        """Return Mahalanobis distances in pixels, which are infinite for points behind `camera`."""
        pixels, depths = camera.project(self.points)
        residuals = pixels - self.pixels
        squared_errors = np.einsum("ni,nij,nj->n", residuals, self.information_matrices, residuals)
        return np.where(depths > 0, np.sqrt(np.maximum(squared_errors, 0)), np.inf)

    def select_inliers(self, camera: Camera, tolerance_pixels: float) -> Correspondences:
        return self[self.compute_reprojection_errors(camera) < tolerance_pixels]


def solve_pnp_ransac(
    matches: Correspondences, intrinsics: Intrinsics, tolerance_pixels: float
) -> Camera | None:
    if len(matches) < MIN_CORRESPONDENCE_COUNT:
        return None
    centroid = matches.points.mean(0)  # OpenCV computes in float32, and a scan may be far from its origin.
    has_solution, rotation_vector, translation, inlier_indices = cv2.solvePnPRansac(
        matches.points - centroid,
        matches.pixels.astype(float),
        intrinsics.matrix,
        None,
        iterationsCount=500,
        reprojectionError=tolerance_pixels,
        confidence=0.99,
        flags=cv2.SOLVEPNP_AP3P,
    )
    if not has_solution or not np.isfinite([rotation_vector, translation]).all():
        return None
    rotation = cv2.Rodrigues(rotation_vector)[0].T
    camera = Camera(intrinsics, compose_pose(rotation, centroid - rotation @ translation[:, 0]))
    return refine_pose(camera, matches[inlier_indices[:, 0]], tolerance_pixels)


def refine_pose(
    camera: Camera, matches: Correspondences, loss_scale_pixels: float, optimize_focal_length: bool = False
) -> Camera:
    """Minimize the reprojection error under a Cauchy loss, by Gauss-Newton."""
    for _ in range(_GAUSS_NEWTON_ITERATION_COUNT):
        hessian, gradient = _build_normal_equations(camera, matches, loss_scale_pixels, optimize_focal_length)
        step = np.linalg.solve(hessian, -gradient).clip(-_MAX_STEP, _MAX_STEP)
        pose = camera.world_from_camera @ compose_pose(cv2.Rodrigues(step[_ROTATION])[0], step[_TRANSLATION])
        factor = float(np.exp(step[_LOG_FOCAL_LENGTH])) if optimize_focal_length else 1.0
        intrinsics = camera.intrinsics
        camera = Camera(replace(intrinsics, fx=intrinsics.fx * factor, fy=intrinsics.fy * factor), pose)
    return camera


def compute_position_uncertainty(
    camera: Camera, matches: Correspondences, optimize_focal_length: bool = False
) -> float:
    """Return the largest translation, in meters, that is compatible with an RMS error of one pixel."""
    hessian, _ = _build_normal_equations(camera, matches, np.inf, optimize_focal_length)
    covariance = np.linalg.inv(hessian)[_TRANSLATION, _TRANSLATION]
    return float(np.sqrt(len(matches) * np.linalg.eigvalsh(covariance)[-1]))


def _build_normal_equations(
    camera: Camera, matches: Correspondences, loss_scale_pixels: float, optimize_focal_length: bool
) -> tuple[Float[np.ndarray, "parameter parameter"], Float[np.ndarray, " parameter"]]:
    intrinsics = camera.intrinsics
    camera_points = (matches.points - camera.position) @ camera.world_from_camera[:3, :3]
    inverse_z, zero = 1 / np.maximum(camera_points[:, 2], NEAR_PLANE_METERS), np.zeros(len(matches))
    x, y = camera_points[:, 0] * inverse_z, camera_points[:, 1] * inverse_z
    x_jacobians = intrinsics.fx * np.stack([-inverse_z, zero, x * inverse_z, x * y, -1 - x * x, y, x], axis=1)
    y_jacobians = intrinsics.fy * np.stack(
        [zero, -inverse_z, y * inverse_z, 1 + y * y, -x * y, -x, y], axis=1
    )
    parameter_count = _LOG_FOCAL_LENGTH + optimize_focal_length
    jacobians = np.stack([x_jacobians, y_jacobians], axis=1)[..., :parameter_count]
    pixels = np.stack([intrinsics.fx * x + intrinsics.cx, intrinsics.fy * y + intrinsics.cy], axis=1)
    errors = matches.compute_reprojection_errors(camera)
    weights = np.isfinite(errors) / (1 + (np.minimum(errors, 1e6) / loss_scale_pixels) ** 2)
    weighted_jacobians = ((weights[:, None, None] * matches.information_matrices) @ jacobians).reshape(
        -1, parameter_count
    )
    hessian = weighted_jacobians.T @ jacobians.reshape(-1, parameter_count)
    hessian += _DAMPING * np.eye(parameter_count)
    return hessian, weighted_jacobians.T @ (pixels - matches.pixels).ravel()
