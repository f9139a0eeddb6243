"""Occupancy, color and depth losses on the voxels of every decoder level."""

import torch
import torch.nn.functional as F
from torch import Tensor

from core.baselines.network import RGBDBatch
from core.baselines.objective import BaselineObjective
from core.baselines.sparse_3d.network import VOXEL_SIZES_METERS, SparseUNet
from core.baselines.sparse_3d.voxels import find_keys, project_voxels, unpack_keys, voxelize_images

COLOR_WEIGHT = 4.0
OCCUPIED_WEIGHT = 2.0  # A voxel that is pruned wrongly cannot be recovered at a finer level.


class SparseObjective(BaselineObjective):
    network: SparseUNet
    learning_rate = 1e-3

    def __init__(self, base_channels: int = 24) -> None:
        super().__init__()
        self.network = SparseUNet(base_channels)

    def compute_losses(self, partial: RGBDBatch, target: RGBDBatch, progress: float) -> dict[str, Tensor]:
        target_levels = [voxelize_images(target, voxel_size) for voxel_size in VOXEL_SIZES_METERS]
        predictions = self.network(partial, [keys for keys, _ in target_levels])
        losses = []
        for prediction, (keys, features), voxel_size in zip(
            predictions, target_levels, VOXEL_SIZES_METERS, strict=True
        ):
            indices = find_keys(keys, prediction.keys)
            occupied_mask = (indices < len(keys)).float()
            supervised_mask = occupied_mask.maximum(_sample_depth_mask(prediction.keys, voxel_size, target))
            occupancy_error = F.binary_cross_entropy_with_logits(
                prediction.occupancy_logits,
                occupied_mask,
                reduction="none",
                pos_weight=occupied_mask.new_tensor(OCCUPIED_WEIGHT),
            )
            color, _, offset = F.pad(features, (0, 0, 0, 1))[indices].split([3, 1, 3], dim=1)
            surface_error = COLOR_WEIGHT * (prediction.colors - color).abs().mean(1)
            surface_error = surface_error + (prediction.depth_offsets - offset[:, 2]).abs()
            losses.append(
                _compute_masked_mean(occupancy_error, supervised_mask)
                + _compute_masked_mean(surface_error, occupied_mask)
            )
        return {"loss": torch.stack(losses).mean()}


def _sample_depth_mask(keys: Tensor, voxel_size: float, target: RGBDBatch) -> Tensor:
    """Return 1 for voxels whose nearest pixel has a true depth. Elsewhere, occupancy is unknown."""
    columns, rows = project_voxels(keys, voxel_size, target.pinholes)[0].round().long().unbind(1)
    height, width = target.depth.shape[2:]
    return target.depth_mask[unpack_keys(keys)[0], 0, rows.clamp(0, height - 1), columns.clamp(0, width - 1)]


def _compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
