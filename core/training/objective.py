"""The interface between the trainer and a model."""

from abc import ABC, abstractmethod
from pathlib import Path

from torch import Tensor, nn
from torch.optim import Optimizer

from core.training.batch import TrainingBatch


class TrainingObjective(nn.Module, ABC):
    """A network with its losses, and any modules that only training needs."""

    network: nn.Module

    @abstractmethod
    def forward(self, batch: TrainingBatch, progress: float) -> dict[str, Tensor]:
        """Return scalar losses, whose sum is backpropagated once. "loss" is the one that validation tracks.

        `progress` runs from 0 to 1 over the run.
        """

    @abstractmethod
    def complete(self, batch: TrainingBatch) -> tuple[Tensor, Tensor]:
        """Return the completed color, and depth in meters, at the size of `batch.color`."""

    @abstractmethod
    def create_optimizers(self) -> list[Optimizer]:
        """Build them from `self.named_parameters()`. The trainer scales their initial learning rates."""

    @abstractmethod
    def save_weights(self, path: Path) -> None: ...
