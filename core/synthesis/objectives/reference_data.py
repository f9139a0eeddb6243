"""The reference data that objectives read, so that a run need not keep the reference itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch
from torch import Tensor

from core.geometry.camera import Camera
from core.image.filters import compute_threshold_mask, inpaint_push_pull
from core.image.resampling import resample_to_intrinsics
from core.rendering.reference_view import DEPTH, VALID, ReferenceView

if TYPE_CHECKING:
    from jaxtyping import Float

MIN_VALID_FRACTION = 0.7  # of a downsampled pixel's area, for its depth to count


@dataclass(frozen=True, eq=False)
class ReferenceThumbnail:
    camera: Camera
    rgbd: Float[Tensor, "4 height width"]  # color and log depth
    valid_mask: Float[Tensor, "1 height width"]


@dataclass(frozen=True, eq=False)
class ReferenceCloud:
    camera: Camera
    points: Float[Tensor, "6 point"]  # RGB, then XYZ in the camera's frame
    color: Float[Tensor, "3 height width"]


def create_reference_thumbnail(
    reference: ReferenceView, size: tuple[int, ...], device: torch.device
) -> ReferenceThumbnail:
    depth, valid_fraction = _resize_to_tensor(reference.surface[..., DEPTH : VALID + 1], size, device).split(
        1
    )
    return ReferenceThumbnail(
        reference.camera,
        torch.cat([_resize_color(reference, size, device), depth.log()]),
        compute_threshold_mask(valid_fraction, MIN_VALID_FRACTION),
    )


def create_reference_cloud(
    reference: ReferenceView, size: tuple[int, ...], device: torch.device
) -> ReferenceCloud:
    intrinsics, surface = reference.camera.intrinsics, reference.surface
    image_size = intrinsics.width, intrinsics.height
    image = cv2.resize(reference.image, image_size, interpolation=cv2.INTER_AREA)
    colors = (
        resample_to_intrinsics(image, reference.image_intrinsics.resize(*image_size), intrinsics)[..., :3]
        / 255
    )
    points = np.dstack([colors, intrinsics.compute_rays() * surface[..., DEPTH, None]])[
        surface[..., VALID] > 0
    ]
    cloud = torch.tensor(points.T, dtype=torch.float32, device=device)
    return ReferenceCloud(reference.camera, cloud, _resize_color(reference, size, device))


def _resize_color(
    reference: ReferenceView, size: tuple[int, ...], device: torch.device
) -> Float[Tensor, "3 height width"]:
    """Return the reference's image, with its ignored pixels inpainted."""
    color, usable_fraction = (_resize_to_tensor(reference.image, size, device) / 255).split(3)
    return inpaint_push_pull(color, usable_fraction.floor())


def _resize_to_tensor(image: np.ndarray, size: tuple[int, ...], device: torch.device) -> Tensor:
    resized = cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA)
    return torch.from_numpy(resized).permute(2, 0, 1).contiguous().to(device)
