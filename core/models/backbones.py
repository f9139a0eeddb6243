"""The denoiser's encoders: a slim one for laptops, and the paper's ResNet-50."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from core.models.denoiser_io import BASIC_INPUT_CHANNEL_COUNT, INPUT_CHANNEL_COUNT
from core.models.imagenet import fold_batch_norm
from core.models.layers import Convolution, FeatureMap

DECODER_WIDTHS = 32, 64, 96, 128
RESNET50_BLOCK_COUNTS = 3, 4, 6, 3


@dataclass(frozen=True)
class Backbone:
    """Each stage halves the resolution."""

    stages: list[nn.Module]
    widths: tuple[int, ...]
    decoder_widths: tuple[int, ...]
    input_channel_count: int = BASIC_INPUT_CHANNEL_COUNT


class PreActivationBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.input_conv = Convolution(width, width, gain=1.4)
        self.output_conv = Convolution(width, width, gain=0.2)

    def forward(self, features: FeatureMap) -> FeatureMap:
        return features + self.output_conv(self.input_conv(features.relu()).relu_())


def build_slim_backbone(input_channel_count: int = BASIC_INPUT_CHANNEL_COUNT) -> Backbone:
    widths = 48, 80, 128, 160
    stem = Convolution(input_channel_count, widths[0], 4, stride=2)
    stages: list[nn.Module] = [nn.Sequential(stem, PreActivationBlock(widths[0]))]
    for fine, coarse in pairwise(widths):
        convolution = Convolution(fine, coarse, stride=2)
        stages.append(nn.Sequential(convolution, PreActivationBlock(coarse), PreActivationBlock(coarse)))
    return Backbone(stages, widths, DECODER_WIDTHS, input_channel_count)


class Bottleneck(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, stride: int) -> None:
        super().__init__()
        width = out_channels // 4
        self.reduce_conv = Convolution(in_channels, width, 1)
        self.spatial_conv = Convolution(width, width, stride=stride)
        self.expand_conv = Convolution(width, out_channels, 1)
        self.shortcut = (
            Convolution(in_channels, out_channels, 1, stride)
            if in_channels != out_channels
            else nn.Identity()
        )

    def forward(self, features: FeatureMap) -> FeatureMap:
        residual = self.expand_conv(self.spatial_conv(self.reduce_conv(features).relu()).relu_())
        return (residual + self.shortcut(features)).relu_()


def build_resnet50_backbone() -> Backbone:
    """Batches of four are too small to train batch normalization, so it is folded into the convolutions."""
    widths = 64, 256, 512, 1024, 2048
    stem = Convolution(BASIC_INPUT_CHANNEL_COUNT, widths[0], 7, stride=2)
    stages: list[nn.Module] = [nn.Sequential(stem, nn.ReLU())]
    for (fine, coarse), block_count in zip(pairwise(widths), RESNET50_BLOCK_COUNTS, strict=True):
        is_first = len(stages) == 1
        layers: list[nn.Module] = [nn.MaxPool2d(3, 2, 1)] if is_first else []
        layers.append(Bottleneck(fine, coarse, 1 if is_first else 2))
        stages.append(
            nn.Sequential(*layers, *(Bottleneck(coarse, coarse, 1) for _ in range(block_count - 1)))
        )
    return Backbone(stages, widths, (256,) * 5)


@torch.no_grad()
def load_imagenet_weights(stages: nn.Module, state_dict: dict[str, Tensor]) -> None:
    """Copy in a ResNet-50 that has torchvision's keys. Inputs other than color get zero weights."""
    keys = [("conv1", "bn1")]
    for stage, block_count in enumerate(RESNET50_BLOCK_COUNTS, 1):
        for block in (f"layer{stage}.{index}" for index in range(block_count)):
            keys += [(f"{block}.conv{index}", f"{block}.bn{index}") for index in (1, 2, 3)]
            keys += [(f"{block}.downsample.0", f"{block}.downsample.1")] * block.endswith(".0")
    convolutions = [module for module in stages.modules() if isinstance(module, Convolution)]
    for convolution, (convolution_key, norm_key) in zip(convolutions, keys, strict=True):
        kernel, bias = fold_batch_norm(state_dict, convolution_key, norm_key)
        convolution.kernel.zero_()[:, : kernel.shape[1]] = kernel
        convolution.bias.copy_(bias)


BACKBONES = {
    "full": lambda: build_slim_backbone(INPUT_CHANNEL_COUNT),
    "slim": build_slim_backbone,
    "resnet50": build_resnet50_backbone,
}
