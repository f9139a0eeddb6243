"""Sparse 3D convolution as a gather and a matrix product. Memory is linear in the number of voxels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

if TYPE_CHECKING:
    from jaxtyping import Float, Int

CHUNK_VOXEL_COUNTS = {"cpu": 2**9, "cuda": 2**16}  # On a CPU, the gathered matrix must fit in the cache.


class SparseConv3d(nn.Module):
    """The kernel map decides whether this is a submanifold, a dilating or a strided convolution."""

    def __init__(self, in_channels: int, out_channels: int, kernel_volume: int = 27) -> None:
        super().__init__()
        scale = (kernel_volume * in_channels) ** -0.5
        self.weight = nn.Parameter(scale * torch.randn(kernel_volume, in_channels, out_channels))

    def forward(
        self, features: Float[Tensor, "input in_channel"], kernel_map: Int[Tensor, "output kernel"]
    ) -> Float[Tensor, "output out_channel"]:
        """`kernel_map` holds the input voxel under each kernel element, or `len(features)` if it is empty."""
        return _GatherConvolution.apply(features, self.weight, kernel_map)


class _GatherConvolution(torch.autograd.Function):
    """Autograd would store the gathered matrix, 27 times the input, and scatter gradients with atomics."""

    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor, kernel_map: Tensor) -> Tensor:
        context.save_for_backward(features, weight, kernel_map)
        return _convolve(features, weight, kernel_map)

    @staticmethod
    def backward(context: Any, output_gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        features, weight, kernel_map = context.saved_tensors
        output_count, kernel_volume = kernel_map.shape
        output_indices = torch.arange(output_count, device=kernel_map.device)[:, None].expand_as(kernel_map)
        transposed_map = kernel_map.new_full((len(features) + 1, kernel_volume), output_count)
        transposed_map.scatter_(0, kernel_map, output_indices)
        padded, weight_gradient = F.pad(features, (0, 0, 0, 1)), torch.zeros_like(weight.flatten(0, 1))
        chunk_size = CHUNK_VOXEL_COUNTS[features.device.type]
        chunks = zip(kernel_map.split(chunk_size), output_gradient.split(chunk_size), strict=True)
        for map_chunk, gradient_chunk in chunks:
            weight_gradient += F.embedding(map_chunk, padded).flatten(1).T @ gradient_chunk
        return (
            _convolve(output_gradient, weight.mT, transposed_map[:-1]),
            weight_gradient.view_as(weight),
            None,
        )


def _convolve(features: Tensor, weight: Tensor, kernel_map: Tensor) -> Tensor:
    padded, matrix = F.pad(features, (0, 0, 0, 1)), weight.flatten(0, 1)
    chunk_size = CHUNK_VOXEL_COUNTS[features.device.type]
    return torch.cat(
        [F.embedding(chunk, padded).flatten(1) @ matrix for chunk in kernel_map.split(chunk_size)]
    )
