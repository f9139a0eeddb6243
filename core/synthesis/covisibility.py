"""The covisibility graph: for each view, the images in which most of its inpainted pixels appear."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from core.geometry.camera import Camera
from core.image.filters import resize_image
from core.rendering.projection import apply_perspective_divide, compute_ndc_intrinsics

if TYPE_CHECKING:
    from jaxtyping import Float, Int

MAX_NEIGHBOR_COUNT = 8
PROBE_GRID_SIZE = (12, 16)  # height, width
NO_NEIGHBOR = -1


@dataclass(frozen=True, eq=False)
class CovisibilityGraph:
    """Neighbors in descending order of overlap.

    Clip coordinates are (x * depth, y * depth, depth) for NDC x and y, so they hold at any resolution.
    """

    neighbor_indices: Int[Tensor, "view neighbor"]  # NO_NEIGHBOR after the last image with any overlap
    neighbor_from_view: Float[Tensor, "view neighbor 3 4"]  # between clip coordinates
    view_from_neighbor: Float[Tensor, "view neighbor 3 4"]


def build_covisibility_graph(
    cameras: Sequence[Camera],
    depths: Sequence[Float[Tensor, "height width"]],
    inpainted_masks: Sequence[Float[Tensor, "height width"]],
) -> CovisibilityGraph:
    """The first `len(depths)` of `cameras` are the views. The rest are only candidate neighbors."""
    view_count = len(depths)
    probe_depths = torch.cat(
        [F.interpolate(depth[None, None], PROBE_GRID_SIZE, mode="nearest-exact") for depth in depths]
    )
    probe_weights = torch.stack([resize_image(mask[None], PROBE_GRID_SIZE) for mask in inpainted_masks])
    probes = (create_ndc_grid(PROBE_GRID_SIZE, probe_depths.device) * probe_depths).flatten(2)

    # Composed in float64, so that a scan far from its origin loses no precision.
    clip_from_world = np.array([_compute_clip_from_world(camera) for camera in cameras])
    world_from_clip = np.linalg.inv(clip_from_world)
    image_from_view = probes.new_tensor((clip_from_world @ world_from_clip[:view_count, None])[..., :3, :])
    view_from_image = probes.new_tensor((clip_from_world[:view_count, None] @ world_from_clip)[..., :3, :])

    clip_points = image_from_view[..., :3] @ probes[:, None] + image_from_view[..., 3:]
    overlaps = (apply_perspective_divide(clip_points).frustum_mask * probe_weights.flatten(2)).sum(2)
    overlaps.diagonal().zero_()
    overlaps, indices = overlaps.topk(max(1, min(MAX_NEIGHBOR_COUNT, len(cameras) - 1)))
    matrix_indices = indices[..., None, None].expand(-1, -1, 3, 4)
    return CovisibilityGraph(
        torch.where(overlaps > 0, indices, NO_NEIGHBOR),
        image_from_view.gather(1, matrix_indices),
        view_from_image.gather(1, matrix_indices),
    )


def create_ndc_grid(size: Sequence[int], device: torch.device) -> Float[Tensor, "3 height width"]:
    """Return the clip coordinates of every pixel center at a depth of 1."""
    y, x = ((torch.arange(length, device=device) + 0.5) * (2 / length) - 1 for length in size)
    return torch.stack(torch.broadcast_tensors(x, y[:, None], x.new_ones(())))


def _compute_clip_from_world(camera: Camera) -> Float[np.ndarray, "4 4"]:
    clip_from_camera = np.eye(4)
    clip_from_camera[:3, :3] = compute_ndc_intrinsics(camera.intrinsics)
    return clip_from_camera @ camera.camera_from_world
