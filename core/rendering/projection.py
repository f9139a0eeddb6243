"""Pinhole projection of tensors. Coordinates are on the first axis, like an image's channels.

Points stay in some camera's frame, and move by relative poses composed in float64, so a scan far from its
origin loses no precision. Normalized device coordinates (NDC) run from -1 to 1 across an image, and clip
coordinates are (x * depth, y * depth, depth) for NDC x and y.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.projection import NEAR_PLANE_METERS
from core.image.filters import compute_threshold_mask

if TYPE_CHECKING:
    from jaxtyping import Float


class ProjectedPoints(NamedTuple):
    ndc: Float[Tensor, "*batch 2 point"]
    depth: Float[Tensor, "*batch point"]  # at least NEAR_PLANE_METERS
    frustum_mask: Float[Tensor, "*batch point"]


def unproject_depth(
    depth: Float[Tensor, "height width"], intrinsics: Intrinsics
) -> Float[Tensor, "3 height width"]:
    """Return each pixel's position in the camera's frame."""
    x = (torch.arange(intrinsics.width, device=depth.device) - intrinsics.cx) / intrinsics.fx
    y = (torch.arange(intrinsics.height, device=depth.device) - intrinsics.cy) / intrinsics.fy
    return torch.stack([depth * x, depth * y[:, None], depth])


def compute_relative_pose(source: Camera, target: Camera) -> Float[np.ndarray, "4 4"]:
    """Return target_from_source."""
    return target.camera_from_world @ source.world_from_camera


def compute_ndc_intrinsics(intrinsics: Intrinsics) -> Float[np.ndarray, "3 3"]:
    """Return the matrix from the camera's frame to clip coordinates."""
    unit = intrinsics.resize(2, 2)
    return np.array([[unit.fx, 0, unit.cx - 0.5], [0, unit.fy, unit.cy - 0.5], [0, 0, 1]])


def transform_points(points: Float[Tensor, "3 ..."], matrix: np.ndarray) -> Float[Tensor, "3 ..."]:
    """Apply the first three rows of the affine `matrix`."""
    affine = points.new_tensor(matrix[:3])
    return torch.addmm(affine[:, 3:], affine[:, :3], points.flatten(1)).view(points.shape)


def apply_perspective_divide(clip_points: Float[Tensor, "*batch 3 point"]) -> ProjectedPoints:
    x, y, z = clip_points.unbind(-2)
    depth = z.clamp(min=NEAR_PLANE_METERS)
    min_depth = x.abs().maximum(y.abs()).clamp(min=NEAR_PLANE_METERS)
    return ProjectedPoints(
        clip_points[..., :2, :] / depth.unsqueeze(-2), depth, compute_threshold_mask(z, min_depth)
    )
