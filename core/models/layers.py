"""The layers of the denoiser and the refiner. Activations are channels-last."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

if TYPE_CHECKING:
    from jaxtyping import Float

type FeatureMap = Float[Tensor, "batch channel h w"]


class Convolution(nn.Module):
    """A convolution that stores its weight as a matrix, which is channels-last and as Muon requires."""

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1, gain: float = 1.0
    ) -> None:
        super().__init__()
        fan_in = kernel_size * kernel_size * in_channels
        self.weight = nn.Parameter(torch.randn(out_channels, fan_in) * gain / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(out_channels))
        self.kernel_size, self.stride = kernel_size, stride

    @property
    def kernel(self) -> Tensor:
        return self.weight.view(len(self.weight), self.kernel_size, self.kernel_size, -1).permute(0, 3, 1, 2)

    def forward(self, features: FeatureMap) -> FeatureMap:
        if self.kernel_size == self.stride == 1:  # As a matrix product, which needs no reordering on a CPU.
            return F.linear(features.permute(0, 2, 3, 1), self.weight, self.bias).permute(0, 3, 1, 2)
        return F.conv2d(features, self.kernel, self.bias, self.stride, (self.kernel_size - 1) // 2)


def normalize_channels(features: FeatureMap) -> FeatureMap:
    """RMS normalization of each pixel."""
    mean_square = torch.linalg.vector_norm(features, dim=1, keepdim=True).square() / features.shape[1]
    return features * (mean_square + 1e-6).rsqrt().to(features.dtype)


class ResidualBlock(nn.Module):
    """Pre-normalized, so that activations cannot grow until channels become inactive."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = Convolution(width, width, gain=1.4)
        self.conv2 = Convolution(width, width, gain=0.2)

    def forward(self, features: FeatureMap) -> FeatureMap:
        return self.conv2(F.silu(self.conv1(normalize_channels(features)))).add_(features)
