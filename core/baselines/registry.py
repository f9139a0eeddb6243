"""The baselines by name. Importing this module does not import torch."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

    from core.baselines.objective import BaselineObjective

BASELINE_NAMES = ("partial-conv", "bicycle-gan", "sparse-3d")
WIDTHS = range(2, 129)  # channels of a network's first level
VGG16_BASELINE_NAMES = ("partial-conv",)  # Their losses need VGG16 to be downloaded first.


def create_objective(name: str, device: torch.device, width: int | None = None) -> BaselineObjective:
    """Return the baseline `name` with random weights. `width` overrides its first level's channel count."""
    from core.baselines.bicycle_gan.objective import BicycleObjective
    from core.baselines.partial_conv.objective import PartialConvObjective
    from core.baselines.sparse_3d.objective import SparseObjective

    objective_types = (PartialConvObjective, BicycleObjective, SparseObjective)
    objective_type = dict(zip(BASELINE_NAMES, objective_types, strict=True))[name]
    return (objective_type(width) if width else objective_type()).to(device)
