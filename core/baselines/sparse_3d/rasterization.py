"""Rendering voxels as screen-aligned squares with a z-buffer."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from core.baselines.sparse_3d.voxels import project_voxels, unpack_keys

if TYPE_CHECKING:
    from jaxtyping import Float, Int

SPLAT_SCALE = 1.2  # Slight overlap closes the cracks between voxels on slanted surfaces.


def rasterize_voxels(
    keys: Int[Tensor, " voxel"],
    rgbd: Float[Tensor, "voxel 4"],
    voxel_size: float,
    pinholes: Float[Tensor, "batch 4"],
    image_size: tuple[int, int],
) -> Float[Tensor, "batch 4 height width"]:
    """Return the `rgbd` of the nearest voxel at each pixel, or zeros where there is none."""
    height, width = image_size
    centers, half_sides = project_voxels(keys, voxel_size, pinholes)
    limits = keys.new_tensor([width, height])
    starts, stops = (
        (centers + sign * SPLAT_SCALE * half_sides).ceil().long().clamp(min=0).minimum(limits)
        for sign in (-1, 1)
    )
    widths, areas = (stops - starts)[:, 0], (stops - starts).prod(1)

    voxel_indices = torch.repeat_interleave(areas)
    offsets = torch.arange(len(voxel_indices), device=keys.device) - (areas.cumsum(0) - areas)[voxel_indices]
    columns = starts[voxel_indices, 0] + offsets % widths[voxel_indices]
    rows = starts[voxel_indices, 1] + offsets // widths[voxel_indices]
    pixel_indices = (unpack_keys(keys)[0][voxel_indices] * height + rows) * width + columns

    depth_order = rgbd[:, 3].argsort()
    nearest_ranks = keys.new_full((len(pinholes) * height * width,), len(keys))
    nearest_ranks.scatter_reduce_(0, pixel_indices, depth_order.argsort()[voxel_indices], "amin")
    padded_rgbd = torch.cat([rgbd[depth_order], rgbd.new_zeros(1, 4)])
    return padded_rgbd[nearest_ranks].view(len(pinholes), height, width, 4).permute(0, 3, 1, 2)
