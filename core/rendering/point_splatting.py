"""Differentiable, z-buffered bilinear splatting: the paper's point tracer."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from core.geometry.intrinsics import Intrinsics
from core.geometry.projection import NEAR_PLANE_METERS
from core.image.filters import compute_threshold_mask

if TYPE_CHECKING:
    from jaxtyping import Float, Int

# A point enters the z-buffer where its bilinear weight exceeds this. Its nearest pixel gets at least 0.25.
MIN_OCCLUDER_WEIGHT = 0.2
# Points within about this fraction of a pixel's z-buffer depth lie on the same surface.
SURFACE_THICKNESS = 0.04
PADDING = 3  # extra rows and columns, which collect the points outside the image


def cull_to_frustum(points: Float[Tensor, "3 point"], intrinsics: Intrinsics) -> Int[Tensor, " visible"]:
    """Return the indices of the camera-frame `points` whose splats touch the image."""
    # Each row is a side plane of the frustum, one pixel outside the image.
    planes = points.new_tensor(
        [
            [intrinsics.fx, 0, intrinsics.cx + 1],
            [-intrinsics.fx, 0, intrinsics.width - intrinsics.cx],
            [0, intrinsics.fy, intrinsics.cy + 1],
            [0, -intrinsics.fy, intrinsics.height - intrinsics.cy],
        ]
    )
    left, right, top, bottom = planes @ points.detach()
    margin = left.minimum(right).minimum(top).minimum(bottom).minimum(points[2].detach() - NEAR_PLANE_METERS)
    return margin.relu_().nonzero()[:, 0]


def splat_points(
    points: Float[Tensor, "3 point"],
    values: Float[Tensor, "channel point"],
    intrinsics: Intrinsics,
    weights: Float[Tensor, " point"] | None = None,
) -> tuple[Float[Tensor, "channel height width"], Float[Tensor, "height width"]]:
    """Render camera-frame `points` that carry `values`. Return the image, zero in holes, and its mask.

    Each point is splatted to its four nearest pixels, and each pixel averages the points on its nearest
    surface, by `weights` if given. The image is differentiable in all three tensors.
    """
    x, y, z = points.unbind()
    depth = z.clamp(min=NEAR_PLANE_METERS)
    inverse_depth = 1 / depth
    pixel_indices, bilinear_weights = _compute_footprints(
        x * inverse_depth, y * inverse_depth, compute_threshold_mask(z, NEAR_PLANE_METERS), intrinsics
    )
    # Each of a splat's four corners has its own buffer, so one index serves all, and threads split them.
    pixel_indices = pixel_indices.expand(4, -1)
    padded_height, padded_width = intrinsics.height + PADDING, intrinsics.width + PADDING
    buffer_shape = 4, padded_height, padded_width
    empty_buffers = depth.new_zeros(buffer_shape).flatten(1)

    occluders = F.threshold(bilinear_weights.detach(), MIN_OCCLUDER_WEIGHT, 0).ceil_() * inverse_depth
    corners = _align_corners(
        empty_buffers.scatter_reduce(1, pixel_indices, occluders, "amax").view(buffer_shape)
    )
    z_buffer = corners[0].maximum(corners[1]).maximum(corners[2].maximum(corners[3]))  # inverse depth
    padded_z_buffer = F.pad(z_buffer, (1, PADDING, 1, PADDING))
    corner_z_buffers = torch.stack(
        [
            padded_z_buffer[row : row + padded_height, column : column + padded_width]
            for row in (0, 1)
            for column in (0, 1)
        ]
    )
    depth_deviations = (
        corner_z_buffers.flatten(1).gather(1, pixel_indices) * (depth / SURFACE_THICKNESS)
        - 1 / SURFACE_THICKNESS
    )
    splat_weights = bilinear_weights * (depth_deviations * depth_deviations).clamp_(max=30).neg_().exp_()
    if weights is not None:
        splat_weights = splat_weights * weights

    def accumulate_splats(contributions: Tensor) -> Tensor:
        sums = _align_corners(empty_buffers.scatter_add(1, pixel_indices, contributions).view(buffer_shape))
        return (sums[0] + sums[1]).add_(sums[2]).add_(sums[3])

    coverage_mask = z_buffer.detach().sign()
    normalization = coverage_mask / accumulate_splats(splat_weights).clamp(min=1e-12)
    image = torch.stack([accumulate_splats(splat_weights * channel) for channel in values.unbind()])
    return image * normalization, coverage_mask


def _compute_footprints(
    x: Tensor, y: Tensor, front_mask: Tensor, intrinsics: Intrinsics
) -> tuple[Int[Tensor, " point"], Float[Tensor, "4 point"]]:
    """Return each splat's top left pixel index in the padded image, and its four bilinear weights."""
    column = (x * intrinsics.fx + (intrinsics.cx + 1)).clamp(0, intrinsics.width + 1) * front_mask
    row = (y * intrinsics.fy + (intrinsics.cy + 1)).clamp(0, intrinsics.height + 1)
    left, top = column.detach().floor(), row.detach().floor()
    x_weight, y_weight = column - left, row - top
    weights = torch.stack([1 - y_weight, y_weight])[:, None] * torch.stack([1 - x_weight, x_weight])
    return left.long().add_(top.long(), alpha=intrinsics.width + PADDING), weights.flatten(0, 1)


def _align_corners(buffers: Float[Tensor, "4 padded_height padded_width"]) -> list[Tensor]:
    """Shift each corner's buffer onto the pixels that it belongs to, and crop the padding."""
    height, width = (length - PADDING for length in buffers.shape[1:])
    offsets = (1, 1), (1, 0), (0, 1), (0, 0)
    return [
        buffer[row : row + height, column : column + width]
        for buffer, (row, column) in zip(buffers, offsets, strict=True)
    ]
