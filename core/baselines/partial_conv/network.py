"""The partial-convolution U-Net, with four input and output channels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from core.baselines.network import BaselineNetwork, RGBDBatch, RGBDCodec

if TYPE_CHECKING:
    from jaxtyping import Float

KERNEL_SIZES = (7, 5, 5, 3, 3, 3, 3)
CHANNEL_MULTIPLIERS = (1, 2, 4, 8, 8, 8, 8)


class PartialConv2d(nn.Module):
    """A convolution renormalized by the valid fraction of each window, then normalization and activation."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int,
        norm: nn.Module,
        activation: nn.Module,
    ) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(
            in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=False
        )
        self.bias = nn.Parameter(torch.zeros(out_channels))
        self.norm, self.activation = norm, activation
        self._window = kernel_size, stride, kernel_size // 2

    def forward(
        self,
        features: Float[Tensor, "batch channel height width"],
        mask: Float[Tensor, "batch 1 height width"],
    ) -> tuple[Tensor, Tensor]:
        """Return the output and the updated mask.

        `features` must be zero where invalid. `mask` is the fraction of its channels that are valid.
        """
        valid_fraction = F.avg_pool2d(mask, *self._window)
        output = self.convolution(features)
        output = (
            output / valid_fraction.clamp(min=1e-6).to(output.dtype)
            + self.bias.to(output.dtype)[:, None, None]
        )
        updated_mask = (valid_fraction > 0).float()
        return self.activation(self.norm(output)) * updated_mask.to(output.dtype), updated_mask


class PartialConvUNet(BaselineNetwork):
    name = "partial-conv"

    def __init__(self, base_channels: int = 64) -> None:
        super().__init__(base_channels)
        channels = [4, *(base_channels * multiplier for multiplier in CHANNEL_MULTIPLIERS)]
        self.encoder, self.decoder = nn.ModuleList(), nn.ModuleList()
        for level, kernel_size in enumerate(KERNEL_SIZES):
            fine, coarse = channels[level : level + 2]
            encoder_norm = nn.BatchNorm2d(coarse) if level else nn.Identity()
            decoder_norm = nn.BatchNorm2d(fine) if level else nn.Identity()
            decoder_activation = nn.LeakyReLU(0.2) if level else nn.Identity()
            self.encoder.append(PartialConv2d(fine, coarse, kernel_size, 2, encoder_norm, nn.ReLU()))
            self.decoder.insert(0, PartialConv2d(coarse + fine, fine, 3, 1, decoder_norm, decoder_activation))

    def forward(
        self,
        encoded: Float[Tensor, "batch 4 height width"],
        channel_mask: Float[Tensor, "batch 4 height width"],
    ) -> Float[Tensor, "batch 4 height width"]:
        features = encoded.contiguous(memory_format=torch.channels_last)
        mask, skips = channel_mask.mean(1, keepdim=True), []
        for layer in self.encoder:
            skips.append((features, mask))
            features, mask = layer(features, mask)
        for layer in self.decoder:
            skip_features, skip_mask = skips.pop()
            features, mask = (F.interpolate(image, skip_mask.shape[2:]) for image in (features, mask))
            skip_weight = skip_features.shape[1] / (skip_features.shape[1] + features.shape[1])
            features, mask = layer(
                torch.cat([features, skip_features], dim=1), mask.lerp(skip_mask, skip_weight)
            )
        return features.float()

    def predict(self, partial: RGBDBatch) -> tuple[Tensor, Tensor]:
        codec = RGBDCodec(partial)
        return codec.decode(self(codec.encode(partial), partial.channel_mask))
