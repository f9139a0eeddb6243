"""BicycleGAN's generator, latent encoder and discriminator."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from core.baselines.network import BaselineNetwork, RGBDBatch, RGBDCodec

if TYPE_CHECKING:
    from jaxtyping import Float

LATENT_SIZE = 8
INPUT_CHANNELS = 6  # RGB-D, the color mask and the depth mask
GENERATOR_CHANNEL_MULTIPLIERS = (1, 2, 4, 8, 8, 8)


def _create_instance_norm(channels: int) -> nn.Module:
    return nn.GroupNorm(channels, channels)


class BicycleGenerator(BaselineNetwork):
    """A U-Net that receives the latent code at every encoder level ("add_to_all")."""

    name = "bicycle-gan"

    def __init__(self, base_channels: int = 64) -> None:
        super().__init__(base_channels)
        channels = [
            INPUT_CHANNELS,
            *(base_channels * multiplier for multiplier in GENERATOR_CHANNEL_MULTIPLIERS),
        ]
        self.encoder, self.decoder = nn.ModuleList(), nn.ModuleList()
        for level, (fine, coarse) in enumerate(pairwise(channels)):
            is_innermost = level == len(GENERATOR_CHANNEL_MULTIPLIERS) - 1
            norm = _create_instance_norm(coarse) if level and not is_innermost else nn.Identity()
            self.encoder.append(
                nn.Sequential(nn.Conv2d(fine + LATENT_SIZE, coarse, 4, 2, 1), norm, nn.LeakyReLU(0.2))
            )
            if level:
                convolution = nn.Conv2d(coarse if is_innermost else 2 * coarse, fine, 3, padding=1)
                self.decoder.insert(0, nn.Sequential(convolution, _create_instance_norm(fine), nn.ReLU()))
        self.output_layer = nn.ConvTranspose2d(2 * base_channels, 4, 4, 2, 1)

    def forward(
        self, partial: RGBDBatch, latent: Float[Tensor, "batch latent"]
    ) -> Float[Tensor, "batch 4 height width"]:
        features = torch.cat(
            [RGBDCodec(partial).encode(partial), partial.color_mask, partial.depth_mask], dim=1
        )
        skips = []
        for layer in self.encoder:
            latent_maps = latent[..., None, None].expand(-1, -1, *features.shape[2:])
            features = layer(
                torch.cat([features, latent_maps], dim=1).contiguous(memory_format=torch.channels_last)
            )
            skips.append(features)
        for layer, skip in zip(self.decoder, reversed(skips[:-1]), strict=True):
            features = torch.cat(
                [layer(F.interpolate(features, skip.shape[2:], mode="bilinear")), skip], dim=1
            )
        output = self.output_layer(features, output_size=partial.depth.shape[2:]).float()
        return torch.cat([output[:, :3].tanh(), output[:, 3:]], dim=1)

    def predict(self, partial: RGBDBatch) -> tuple[Tensor, Tensor]:
        """Use the mean of the latent prior, so that the prediction is deterministic."""
        return RGBDCodec(partial).decode(
            self(partial, partial.color.new_zeros(len(partial.color), LATENT_SIZE))
        )


class _DownsamplingResidualBlock(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            _create_instance_norm(in_channels),
            nn.LeakyReLU(0.2),
            nn.Conv2d(in_channels, in_channels, 3, padding=1),
            _create_instance_norm(in_channels),
            nn.LeakyReLU(0.2),
            nn.Conv2d(in_channels, out_channels, 3, padding=1),
        )
        self.shortcut = nn.Conv2d(in_channels, out_channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        return F.avg_pool2d(self.residual(features) + self.shortcut(features), 2)


class LatentEncoder(nn.Module):
    """A ResNet that maps a complete RGB-D image to the mean and log variance of its latent code."""

    def __init__(self, base_channels: int) -> None:
        super().__init__()
        channels = [base_channels * multiplier for multiplier in (1, 2, 3, 4, 4)]
        blocks = (_DownsamplingResidualBlock(*pair) for pair in pairwise(channels))
        self.backbone = nn.Sequential(nn.Conv2d(4, base_channels, 4, 2, 1), *blocks, nn.LeakyReLU(0.2))
        self.head = nn.Linear(channels[-1], 2 * LATENT_SIZE)

    def forward(self, encoded: Float[Tensor, "batch 4 height width"]) -> tuple[Tensor, Tensor]:
        mean, log_variance = self.head(self.backbone(encoded).mean((2, 3))).float().chunk(2, dim=1)
        return mean, log_variance


class MultiScaleDiscriminator(nn.Module):
    """Two PatchGAN discriminators, with receptive fields of 70 and 140 pixels."""

    def __init__(self, base_channels: int) -> None:
        super().__init__()
        self.full_scale = _create_patch_discriminator(base_channels)
        self.half_scale = _create_patch_discriminator(base_channels // 2)

    def forward(self, encoded: Float[Tensor, "batch 4 height width"]) -> list[Tensor]:
        return [self.full_scale(encoded).float(), self.half_scale(F.avg_pool2d(encoded, 2)).float()]


def _create_patch_discriminator(base_channels: int) -> nn.Module:
    layers = [nn.Conv2d(4, base_channels, 4, 2, 1), nn.LeakyReLU(0.2)]
    for multiplier, stride in ((1, 2), (2, 2), (4, 1)):
        channels = base_channels * multiplier
        convolution = nn.Conv2d(channels, 2 * channels, 4, stride, 1)
        layers += [convolution, _create_instance_norm(2 * channels), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(8 * base_channels, 1, 4, 1, 1))
