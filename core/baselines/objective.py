"""Adapting a baseline's losses to the trainer."""

from pathlib import Path

import torch
from torch import Tensor

from core.baselines.network import BaselineNetwork, RGBDBatch
from core.baselines.serialization import save_baseline
from core.training.batch import TrainingBatch
from core.training.objective import TrainingObjective


class BaselineObjective(TrainingObjective):
    network: BaselineNetwork
    learning_rate = 2e-4
    adam_betas = (0.9, 0.999)

    def compute_losses(self, partial: RGBDBatch, target: RGBDBatch, progress: float) -> dict[str, Tensor]:
        raise NotImplementedError

    def forward(self, batch: TrainingBatch, progress: float) -> dict[str, Tensor]:
        color_mask, depth_mask = torch.ones_like(batch.true_depth), batch.true_depth_mask.float()
        target = RGBDBatch(batch.true_color, color_mask, batch.true_depth, depth_mask, batch.pinholes)
        return self.compute_losses(_get_partial_views(batch), target, progress)

    def complete(self, batch: TrainingBatch) -> tuple[Tensor, Tensor]:
        return self.network.complete(_get_partial_views(batch))

    def create_optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam(self.named_parameters(), self.learning_rate, self.adam_betas)]

    def save_weights(self, path: Path) -> None:
        save_baseline(self.network, path)


def _get_partial_views(batch: TrainingBatch) -> RGBDBatch:
    return RGBDBatch(
        batch.color, batch.color_mask.float(), batch.depth, batch.depth_mask.float(), batch.pinholes
    )
