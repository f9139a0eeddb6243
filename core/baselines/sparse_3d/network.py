"""A sparse U-Net whose decoder generates voxels and prunes them by predicted occupancy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from core.baselines.network import MIN_DEPTH_METERS, BaselineNetwork, RGBDBatch
from core.baselines.sparse_3d.convolution import SparseConv3d
from core.baselines.sparse_3d.rasterization import rasterize_voxels
from core.baselines.sparse_3d.voxels import (
    compute_centers,
    find_keys,
    get_child_keys,
    get_neighbor_keys,
    get_parent_keys,
    project_voxels,
    voxelize_images,
)
from core.image.filters import inpaint_push_pull

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int

VOXEL_SIZES_METERS = (0.03, 0.06, 0.12, 0.24, 0.48)
CHANNEL_MULTIPLIERS = (1, 2, 3, 4, 6)
DILATION_COUNT = 4  # at the coarsest level: surfaces can be generated up to 1.9 m from the input
MAX_KEPT_VOXEL_COUNT = 40_000  # per sample and level, on average over a batch


@dataclass(frozen=True, eq=False)
class VoxelPrediction:
    """The decoder's output for the candidate voxels of one level."""

    keys: Int[Tensor, " voxel"]
    occupancy_logits: Float[Tensor, " voxel"]
    colors: Float[Tensor, "voxel 3"]
    depth_offsets: Float[Tensor, " voxel"]  # of the surface from the voxel's center, in voxels


class _ResidualBlock(nn.Module):
    """Two submanifold convolutions with pre-activation."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(2))
        self.convolutions = nn.ModuleList(SparseConv3d(channels, channels) for _ in range(2))

    def forward(self, features: Tensor, keys: Tensor) -> Tensor:
        residual, kernel_map = features, find_keys(keys, get_neighbor_keys(keys))
        for norm, convolution in zip(self.norms, self.convolutions, strict=True):
            residual = convolution(F.relu(norm(residual)), kernel_map)
        return features + residual


class SparseUNet(BaselineNetwork):
    name = "sparse-3d"

    def __init__(self, base_channels: int = 24) -> None:
        super().__init__(base_channels)
        channels = [base_channels * multiplier for multiplier in CHANNEL_MULTIPLIERS]
        self.input_layer = nn.Linear(7, base_channels)
        self.encoder = nn.ModuleList(map(_ResidualBlock, channels))
        self.downsamplers = nn.ModuleList(
            SparseConv3d(fine, coarse, 8) for fine, coarse in pairwise(channels)
        )
        self.dilations = nn.ModuleList(
            SparseConv3d(channels[-1], channels[-1]) for _ in range(DILATION_COUNT)
        )
        self.position_embedding = nn.Linear(3, channels[-1])
        # A transposed convolution with kernel size and stride 2: one output per child voxel.
        self.upsamplers = nn.ModuleList(nn.Linear(coarse, 8 * fine) for fine, coarse in pairwise(channels))
        self.decoder = nn.ModuleList(map(_ResidualBlock, channels))
        self.heads = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(size), nn.ReLU(), nn.Linear(size, 5)) for size in channels
        )

    def forward(
        self, partial: RGBDBatch, target_keys: Sequence[Tensor] | None = None
    ) -> list[VoxelPrediction]:
        """Return a prediction per level, finest first. Voxels in `target_keys` are never pruned."""
        skips = self._encode(partial)
        keys, features = self._dilate(*skips[-1], partial)
        predictions = []
        for level in reversed(range(len(VOXEL_SIZES_METERS))):
            skip_keys, skip_features = skips[level]
            # `padding_idx` omits the gradient of absent voxels, which a GPU would sum serially.
            padded_skip = F.pad(skip_features, (0, 0, 0, 1))
            features = features + F.embedding(find_keys(skip_keys, keys), padded_skip, padding_idx=-1)
            features = self.decoder[level](features, keys)
            logits, colors, depth_offsets = self.heads[level](features).split([1, 3, 1], dim=1)
            predictions.append(VoxelPrediction(keys, logits[:, 0], colors + 0.5, depth_offsets[:, 0]))
            if level:
                required_keys = target_keys[level] if target_keys else None
                kept = _select_voxels(keys, logits[:, 0].detach(), required_keys, len(partial.depth))
                keys, order = get_child_keys(keys[kept]).flatten().sort()
                features = (
                    self.upsamplers[level - 1](features[kept]).unflatten(1, (8, -1)).flatten(0, 1)[order]
                )
        return predictions[::-1]

    def predict(self, partial: RGBDBatch) -> tuple[Tensor, Tensor]:
        """Render the occupied voxels. A coarser level shows wherever the finer ones leave a pixel empty."""
        image = torch.zeros_like(partial.channel_mask)
        for prediction, voxel_size in zip(self(partial), VOXEL_SIZES_METERS, strict=True):
            depth = compute_centers(prediction.keys, voxel_size)[:, 2] + prediction.depth_offsets * voxel_size
            rgbd = torch.cat([prediction.colors.clamp(0, 1), depth[:, None]], dim=1)
            visible = (prediction.occupancy_logits > 0) & (depth > MIN_DEPTH_METERS)
            size = image.shape[2], image.shape[3]
            rendered = rasterize_voxels(
                prediction.keys[visible], rgbd[visible], voxel_size, partial.pinholes, size
            )
            image = image.where(image[:, 3:] > 0, rendered)
        image = image.lerp(
            torch.cat([partial.color, partial.depth], dim=1), partial.color_mask * partial.depth_mask
        )
        image = torch.stack([inpaint_push_pull(sample, (sample[3:] > 0).float()) for sample in image])
        return image[:, :3].clamp(0, 1), image[:, 3:].clamp(min=MIN_DEPTH_METERS)

    def _encode(self, partial: RGBDBatch) -> list[tuple[Tensor, Tensor]]:
        keys, features = voxelize_images(partial, VOXEL_SIZES_METERS[0])
        levels = [(keys, self.encoder[0](self.input_layer(features), keys))]
        for downsampler, block in zip(self.downsamplers, self.encoder[1:], strict=True):
            child_keys, features = levels[-1]
            keys = get_parent_keys(child_keys)
            levels.append(
                (keys, block(downsampler(features, find_keys(child_keys, get_child_keys(keys))), keys))
            )
        return levels

    def _dilate(self, keys: Tensor, features: Tensor, partial: RGBDBatch) -> tuple[Tensor, Tensor]:
        """Grow the coarsest level within the view frustum, with regular sparse convolutions."""
        voxel_size = VOXEL_SIZES_METERS[-1]
        half_image_size = (features.new_tensor(partial.depth.shape[:1:-1]) - 1) / 2
        for convolution in self.dilations:
            candidates = get_neighbor_keys(keys).unique()
            pixels, half_sides = project_voxels(candidates, voxel_size, partial.pinholes)
            in_frustum = ((pixels - half_image_size).abs() < half_image_size + 2 * half_sides).all(1)
            candidates = candidates[in_frustum & (compute_centers(candidates, voxel_size)[:, 2] > 0)]
            features = F.relu(convolution(features, find_keys(keys, get_neighbor_keys(candidates))))
            keys, features = candidates, F.layer_norm(features, features.shape[1:])
        return keys, features + self.position_embedding(compute_centers(keys, voxel_size) / 4)


def _select_voxels(
    keys: Tensor, logits: Tensor, required_keys: Tensor | None, batch_size: int
) -> Bool[Tensor, " voxel"]:
    """Keep `required_keys`, and a bounded number of the voxels with the highest positive `logits`."""
    max_count = batch_size * MAX_KEPT_VOXEL_COUNT if required_keys is None else len(required_keys)
    selected = torch.zeros_like(keys, dtype=torch.bool)
    selected[logits.topk(min(max_count, len(keys))).indices] = True
    selected &= logits > 0
    return (
        selected
        if required_keys is None
        else selected | (find_keys(required_keys, keys) < len(required_keys))
    )
