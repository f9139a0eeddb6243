"""Sets of voxels as sorted integer keys, in each sample's camera coordinates."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from core.baselines.network import RGBDBatch

if TYPE_CHECKING:
    from jaxtyping import Float, Int

AXIS_BITS = 16
AXIS_OFFSET = 2 ** (AXIS_BITS - 1)
MAX_DEPTH_METERS = 20.0

# In the order of a dense `Conv3d` kernel whose axes are x, y and z.
NEIGHBOR_OFFSETS = tuple(product((-1, 0, 1), repeat=3))
CHILD_OFFSETS = tuple(product((0, 1), repeat=3))


def pack_keys(
    sample_indices: Int[Tensor, " voxel"], coordinates: Int[Tensor, "voxel 3"]
) -> Int[Tensor, " voxel"]:
    x, y, z = (coordinates + AXIS_OFFSET).unbind(1)
    return ((sample_indices << AXIS_BITS | x) << AXIS_BITS | y) << AXIS_BITS | z


def unpack_keys(keys: Int[Tensor, " voxel"]) -> tuple[Int[Tensor, " voxel"], Int[Tensor, "voxel 3"]]:
    coordinates = torch.stack([keys >> 2 * AXIS_BITS, keys >> AXIS_BITS, keys], dim=1) & 2**AXIS_BITS - 1
    return keys >> 3 * AXIS_BITS, coordinates - AXIS_OFFSET


def get_neighbor_keys(keys: Int[Tensor, " voxel"]) -> Int[Tensor, "voxel 27"]:
    return _add_offsets(keys, NEIGHBOR_OFFSETS)


def get_child_keys(keys: Int[Tensor, " voxel"]) -> Int[Tensor, "voxel 8"]:
    sample_indices, coordinates = unpack_keys(keys)
    return _add_offsets(pack_keys(sample_indices, 2 * coordinates), CHILD_OFFSETS)


def get_parent_keys(keys: Int[Tensor, " voxel"]) -> Int[Tensor, " parent"]:
    sample_indices, coordinates = unpack_keys(keys)
    return pack_keys(sample_indices, coordinates >> 1).unique()


def find_keys(sorted_keys: Int[Tensor, " voxel"], queries: Int[Tensor, "*shape"]) -> Int[Tensor, "*shape"]:
    """Return the index of each query in `sorted_keys`, or `len(sorted_keys)` if it is absent."""
    indices = torch.searchsorted(sorted_keys, queries)
    padded_keys = torch.cat([sorted_keys, sorted_keys.new_full((1,), -1)])
    return indices.where(padded_keys[indices] == queries, len(sorted_keys))


def compute_centers(keys: Int[Tensor, " voxel"], voxel_size: float) -> Float[Tensor, "voxel 3"]:
    return (unpack_keys(keys)[1] + 0.5) * voxel_size


def project_voxels(
    keys: Int[Tensor, " voxel"], voxel_size: float, pinholes: Float[Tensor, "batch 4"]
) -> tuple[Float[Tensor, "voxel 2"], Float[Tensor, "voxel 2"]]:
    """Return the (x, y) pixel coordinates of each voxel's center, and half its side in pixels."""
    focal_lengths, principal_points = pinholes[unpack_keys(keys)[0]].chunk(2, dim=1)
    centers = compute_centers(keys, voxel_size)
    pixels_per_meter = focal_lengths / centers[:, 2:].clamp(min=voxel_size / 2)
    return centers[:, :2] * pixels_per_meter + principal_points, pixels_per_meter * voxel_size / 2


def voxelize_images(
    images: RGBDBatch, voxel_size: float
) -> tuple[Int[Tensor, " voxel"], Float[Tensor, "voxel 7"]]:
    """Return the occupied voxels' keys, and each one's mean color, color mask and offset from its center."""
    valid_mask = (images.depth_mask[:, 0] > 0) & (images.depth[:, 0] < MAX_DEPTH_METERS)
    sample_indices, rows, columns = valid_mask.nonzero(as_tuple=True)
    focal_lengths, principal_points = images.pinholes[sample_indices].chunk(2, dim=1)
    depth = images.depth[sample_indices, :, rows, columns]
    rays = (torch.stack([columns, rows], dim=1) - principal_points) / focal_lengths
    points = torch.cat([rays * depth, depth], dim=1) / voxel_size
    keys, voxel_indices, point_counts = pack_keys(sample_indices, points.floor().long()).unique(
        return_inverse=True, return_counts=True
    )
    colors = torch.cat([images.color, images.color_mask], dim=1)[sample_indices, :, rows, columns]
    features = torch.cat([colors, points - points.floor() - 0.5], dim=1)
    sums = features.new_zeros(len(keys), features.shape[1]).index_add_(0, voxel_indices, features)
    return keys, sums / point_counts[:, None]


def _add_offsets(keys: Tensor, offsets: tuple[tuple[int, ...], ...]) -> Tensor:
    return keys[:, None] + keys.new_tensor(
        [(x << 2 * AXIS_BITS) + (y << AXIS_BITS) + z for x, y, z in offsets]
    )
