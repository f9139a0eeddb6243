"""The losses of Liu et al.: L1 on valid and hole pixels, perceptual, style and total variation."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from core.baselines.network import RGBDBatch, RGBDCodec, decode_color
from core.baselines.objective import BaselineObjective
from core.baselines.partial_conv.network import PartialConvUNet
from core.models.vgg16 import VGG16Features
from core.runtime.device import create_autocast_context

if TYPE_CHECKING:
    from jaxtyping import Float

HOLE_WEIGHT = 6.0
PERCEPTUAL_WEIGHT = 0.05
STYLE_WEIGHT = 120.0
TOTAL_VARIATION_WEIGHT = 0.1
FINE_TUNING_PROGRESS = 0.75  # From here on, the encoder's batch statistics, which holes bias, are frozen.


class PartialConvObjective(BaselineObjective):
    network: PartialConvUNet

    def __init__(self, base_channels: int = 64) -> None:
        super().__init__()
        self.network = PartialConvUNet(base_channels)

    @cached_property
    def _vgg(self) -> VGG16Features:
        return VGG16Features(next(self.parameters()).device)

    def compute_losses(self, partial: RGBDBatch, target: RGBDBatch, progress: float) -> dict[str, Tensor]:
        self.network.encoder.train(self.training and progress < FINE_TUNING_PROGRESS)
        codec, valid_mask = RGBDCodec(partial), partial.channel_mask
        encoded, expected = codec.encode(partial), codec.encode(target)
        with create_autocast_context(encoded.device):
            output = self.network(encoded, valid_mask)
        composite = output.lerp(encoded, valid_mask)

        error = (output - expected).abs() * target.channel_mask
        loss = (error * valid_mask).mean() + HOLE_WEIGHT * (error * (1 - valid_mask)).mean()
        loss = loss + TOTAL_VARIATION_WEIGHT * compute_total_variation(composite, 1 - valid_mask)
        expected_features = self._extract_features(expected)
        for image in (output, composite):
            for actual, reference in zip(self._extract_features(image), expected_features, strict=True):
                loss = loss + PERCEPTUAL_WEIGHT * F.l1_loss(actual, reference)
                loss = loss + STYLE_WEIGHT * F.l1_loss(
                    compute_gram_matrix(actual), compute_gram_matrix(reference)
                )
        return {"loss": loss}

    def _extract_features(self, encoded: Float[Tensor, "batch 4 height width"]) -> list[Tensor]:
        """Return VGG16's pool1, pool2 and pool3."""
        with create_autocast_context(encoded.device):
            blocks = self._vgg.extract_block_features(decode_color(encoded), 3)
        return [F.max_pool2d(features, 2).float() for features in blocks]


def compute_gram_matrix(
    features: Float[Tensor, "batch channel height width"],
) -> Float[Tensor, "batch channel channel"]:
    flat = features.flatten(2)
    return flat @ flat.mT / flat[0].numel()


def compute_total_variation(image: Tensor, hole_mask: Tensor) -> Tensor:
    """Return the mean absolute gradient of `image` within `hole_mask`, dilated by one pixel."""
    region = F.max_pool2d(hole_mask, 3, stride=1, padding=1)
    horizontal = torch.diff(image, dim=3).abs() * region[..., 1:] * region[..., :-1]
    vertical = torch.diff(image, dim=2).abs() * region[..., 1:, :] * region[..., :-1, :]
    return horizontal.mean() + vertical.mean()
