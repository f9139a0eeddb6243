"""The RGB-D denoiser: a feature pyramid network whose decoder takes feature residuals (eq. 2)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import nn

from core.models.backbones import BACKBONES
from core.models.denoiser_io import OUTPUT_CHANNEL_COUNT
from core.models.layers import Convolution, FeatureMap
from core.models.refiner import Refiner

HEAD_COUNT = 3


class Denoiser(nn.Module):
    """With the "full" backbone it also contains the color refiner, which is trained on its outputs."""

    def __init__(self, backbone_name: str = "slim") -> None:
        super().__init__()
        backbone = BACKBONES[backbone_name]()
        widths = backbone.decoder_widths
        self.backbone_name, self.input_channel_count = backbone_name, backbone.input_channel_count
        self.stages = nn.ModuleList(backbone.stages)
        self.laterals = nn.ModuleList(
            Convolution(*pair, kernel_size=1) for pair in zip(backbone.widths, widths, strict=True)
        )
        self.fusion_convs = nn.ModuleList(Convolution(width, width, gain=1.4) for width in widths)
        self.top_down_convs = nn.ModuleList(Convolution(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.heads = nn.ModuleList(
            Convolution(width, OUTPUT_CHANNEL_COUNT, gain=0.05) for width in widths[:HEAD_COUNT]
        )
        self.refiner = Refiner() if backbone_name == "full" else None

    def encode(self, features: FeatureMap) -> list[FeatureMap]:
        """Return the decoder's inputs, finest first. Adding to them adds feature residuals in the decoder."""
        features = features[:, : self.input_channel_count].contiguous(memory_format=torch.channels_last)
        pyramid = []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            features = stage(features)
            pyramid.append(lateral(features))
        return pyramid

    def decode(self, pyramid: Sequence[FeatureMap], level: int = 0) -> FeatureMap:
        """Return the outputs of the head at `level`. `pyramid` contains that level and the coarser ones."""
        return self.heads[level](self._decode_features(pyramid, level)[0])

    def forward(self, features: FeatureMap) -> list[FeatureMap]:
        """Return the outputs of every head, finest first."""
        decoded = self._decode_features(self.encode(features), 0)
        return [head(level_features) for head, level_features in zip(self.heads, decoded, strict=False)]

    def _decode_features(self, pyramid: Sequence[FeatureMap], finest_level: int) -> list[FeatureMap]:
        decoded = [self.fusion_convs[-1](pyramid[-1]).relu_()]
        for level in reversed(range(finest_level, len(self.top_down_convs))):
            lateral = pyramid[level - finest_level]
            top_down = F.interpolate(
                self.top_down_convs[level](decoded[0]), lateral.shape[2:], mode="bilinear"
            )
            decoded.insert(0, self.fusion_convs[level]((lateral + top_down).relu_()).relu_())
        return decoded
