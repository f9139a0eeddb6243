"""The references of one or more cameras, stacked on a device, with their shared data."""

import functools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from core.geometry.camera import Camera
from core.rendering.exposure_compensation import solve_exposure_gains
from core.rendering.reference_analysis import ReferenceAnalysis
from core.rendering.reference_view import ReferenceView
from core.rendering.reprojection import build_reprojection_table

COARSE_STRIDE = 2


class ReferenceSet:
    """Immutable. The tensors have the reference as their first axis, and are padded to the largest."""

    def __init__(
        self,
        references: Sequence[ReferenceView],
        device: torch.device,
        analysis: ReferenceAnalysis | None = None,
    ) -> None:
        """`analysis` may cover only the first references, if the others are views completed from them."""
        self.references, self.device = tuple(references), device
        self.surfaces = _stack_padded(
            [reference.surface.transpose(2, 0, 1) for reference in references], device
        )
        self.occluder_depths = _stack_padded([reference.occluder_depth for reference in references], device)
        self.images = _stack_padded([reference.image for reference in references], device)
        self.analysis = analysis or ReferenceAnalysis(references)
        gains = self.analysis.gains
        if len(references) > len(gains):  # Keep the common exposure that the analysis's planes have.
            joint_gains = solve_exposure_gains(references)
            gains = joint_gains * np.exp(np.log(gains / joint_gains[: len(gains)]).mean(0))
        self.gains = torch.from_numpy(gains).to(device)

    @functools.cached_property
    def coarse_surfaces(self) -> Tensor:
        """Every COARSE_STRIDE-th row and column of `surfaces`."""
        return self.surfaces[..., ::COARSE_STRIDE, ::COARSE_STRIDE].contiguous()

    def build_table(self, camera: Camera) -> Tensor:
        table = build_reprojection_table(self.references, camera)
        return torch.from_numpy(table).to(self.device, non_blocking=True)


def _stack_padded(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    tensors = [torch.from_numpy(array) for array in arrays]
    shape = np.max([array.shape for array in arrays], axis=0)
    stack = torch.empty(len(tensors), *shape, dtype=tensors[0].dtype, device=device)
    for padded, tensor in zip(stack, tensors, strict=True):
        padded[tuple(map(slice, tensor.shape))] = tensor
    return stack
