"""VGG16's convolutional layers with ImageNet weights, as a feature extractor."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

from core.models.imagenet import normalize_imagenet
from core.models.pretrained_weights import VGG16

if TYPE_CHECKING:
    from jaxtyping import Float

# The indices in torchvision's `vgg16().features` of the convolutions between max poolings.
BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
STYLE_LAYER_COUNT = 3


class VGG16Features:
    """Requires `VGG16.download`. Colors run from 0 to 1. Importing torchvision's model would cost 1.2 s."""

    def __init__(self, device: torch.device) -> None:
        with safe_open(str(VGG16.get_path()), "pt") as file:
            self._parameters = {
                layer: [file.get_tensor(f"features.{layer}.{name}").to(device) for name in ("weight", "bias")]
                for layer in itertools.chain(*BLOCKS)
            }

    def extract_style_features(self, color: Float[Tensor, "view 3 height width"]) -> list[Tensor]:
        """Return the activations of the first convolutions, which the paper's style loss reads."""
        return [features for _, features in itertools.islice(self._iterate_layers(color), STYLE_LAYER_COUNT)]

    def extract_block_features(
        self, color: Float[Tensor, "view 3 height width"], block_count: int = len(BLOCKS)
    ) -> list[Tensor]:
        """Return the last activation of each of the first `block_count` blocks."""
        outputs = (features for is_block_end, features in self._iterate_layers(color) if is_block_end)
        return list(itertools.islice(outputs, block_count))

    def _iterate_layers(self, color: Tensor) -> Iterator[tuple[bool, Tensor]]:
        features = normalize_imagenet(color)
        for block in BLOCKS:
            for layer in block:
                weight, bias = self._parameters[layer]
                features = F.conv2d(features, weight, bias, padding=1).relu_()
                yield layer == block[-1], features
            features = F.max_pool2d(features, 2)
