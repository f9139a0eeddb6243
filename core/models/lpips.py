"""The perceptual distance LPIPS v0.1 (Zhang et al. 2018), on VGG16."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

import resources
from core.image.filters import resize_image
from core.models.vgg16 import VGG16Features

if TYPE_CHECKING:
    from jaxtyping import Float, UInt8


class BlockComparison(NamedTuple):
    """Features have unit RMS over the channels, so a mean over them equals LPIPS's sum over unit vectors."""

    actual: Float[Tensor, "batch h w channel"]
    expected: Tensor
    weighted_difference: Tensor
    distance: Float[Tensor, "batch h w"]


class Lpips:
    def __init__(self, device: torch.device) -> None:
        self._vgg, self._device = VGG16Features(device), device
        self._channel_weights = load_file(resources.DIRECTORY / "lpips.safetensors", str(device))

    @torch.no_grad()
    def __call__(
        self,
        first_image: UInt8[np.ndarray, "height width 3"],
        second_image: UInt8[np.ndarray, "height width 3"],
    ) -> Float[np.ndarray, "height width"]:
        """Return the distance at each pixel. Its mean is the LPIPS of the two RGB images."""
        images = (
            torch.tensor(np.stack([first_image, second_image]), device=self._device).permute(0, 3, 1, 2) / 255
        )
        distances = [
            resize_image(block.distance, first_image.shape[:2])
            for block in self.compare_blocks(*images.split(1))
        ]
        return torch.cat(distances).sum(0).cpu().numpy()

    def compare_blocks(
        self, color: Float[Tensor, "batch 3 h w"], true_color: Tensor
    ) -> Iterator[BlockComparison]:
        """The means of the blocks' distances sum to LPIPS."""
        features = [
            self._vgg.extract_block_features(image.contiguous(memory_format=torch.channels_last))
            for image in (color, true_color)
        ]
        for block, pair in enumerate(zip(*features, strict=True)):
            with torch.autocast(color.device.type, enabled=False):  # Autocast would copy to float32.
                actual, expected = (
                    F.rms_norm(values.permute(0, 2, 3, 1), values.shape[1:2], eps=1e-6) for values in pair
                )
                weighted_difference = (difference := actual - expected) * self._channel_weights[
                    str(block)
                ].flatten().to(actual.dtype)
                distance = (weighted_difference * difference).mean(3, dtype=torch.float32)
            yield BlockComparison(actual, expected, weighted_difference, distance)
