"""The denoiser's input tensor, and how its outputs become an RGB-D prediction.

The denoiser works at a small fixed size, whatever the camera's. There a view has four RGB-D layers: the
partial view, smoothly filled, and the three renderings of the plane priors. Depth is logarithmic.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from core.image.filters import resize_image

if TYPE_CHECKING:
    from jaxtyping import Float

DENOISER_SIZE = (120, 160)  # height, width: half the paper's images
LAYER_COUNT = 4

# Channels of `DenoiserInput.packed`.
LAYERS = slice(0, 4 * LAYER_COUNT)
VALID_MASKS = slice(16, 18)  # color, depth
PARALLAX = slice(18, 19)
# Parallax, free-space violation, then each plane layer's extrapolation distance, then its absence.
BASIC_CUES = slice(18, 26)
SURFACE_CUES = slice(26, 28)  # depth completed from color, back faces
FREE_SPACE_EXITS = slice(28, 30)
FREE_SPACE_FRACTIONS = slice(30, 32)
PACKED_CHANNEL_COUNT = 32

BASIC_INPUT_CHANNEL_COUNT = 32  # The slim and ResNet-50 backbones read only this many features.
INPUT_CHANNEL_COUNT = 40
RGBD_OUTPUT_COUNT = 12  # layer blending weights and offsets
OUTPUT_CHANNEL_COUNT = RGBD_OUTPUT_COUNT + 3  # then the two keep logits, and the Laplace scale


@dataclass(frozen=True, eq=False)
class DenoiserInput:
    """A batch of views in one tensor that can be stacked, pooled and stored."""

    packed: Float[Tensor, "view 32 h w"]

    @property
    def layers(self) -> Float[Tensor, "view layer 4 h w"]:
        return self.packed[:, LAYERS].unflatten(1, (LAYER_COUNT, 4))

    @property
    def rendered(self) -> Float[Tensor, "view 4 h w"]:
        return self.layers[:, 0]

    @property
    def adjacent_plane_log_depth(self) -> Float[Tensor, "view 1 h w"]:
        """The depth of the planes that border each hole in this view."""
        return self.layers[:, 2, 3:]

    @property
    def valid_mask(self) -> Float[Tensor, "view 2 h w"]:
        """The fraction of each pixel for which the partial view has a color, and a depth."""
        return self.packed[:, VALID_MASKS]

    @property
    def parallax(self) -> Float[Tensor, "view 1 h w"]:
        return self.packed[:, PARALLAX]

    @property
    def brightness(self) -> Float[Tensor, "view 1 1 1"]:
        return self.rendered[:, :3].mean((1, 2, 3), keepdim=True) + 0.1

    def downsample_by_two(self) -> DenoiserInput:
        return DenoiserInput(
            resize_image(self.packed, tuple((side + 1) // 2 for side in self.packed.shape[2:]))
        )

    def compute_features(self) -> Float[Tensor, "view 40 h w"]:
        """They are relative to the view's own means, so that exposure does not matter."""
        color, log_depth = self.rendered.split(3, 1)
        differences = self.layers[:, 1:] - self.layers[:, :1]
        color_differences, depth_differences = differences[:, :, :3].flatten(1, 2), differences[:, :, 3]
        gradients = [F.pad(log_depth.diff(dim=3), (0, 1)), F.pad(log_depth.diff(dim=2), (0, 0, 0, 1))]
        color_scale, exits = 2 / self.brightness, self.packed[:, FREE_SPACE_EXITS]
        parts = [
            (color - color.mean((2, 3), keepdim=True)) * color_scale,
            3 * (log_depth - log_depth.mean((2, 3), keepdim=True)),
            log_depth - 0.7,
            F.softsign(60 * torch.cat(gradients, 1)),
            color_differences * color_scale,
            2 * F.softsign(2 * depth_differences),
            F.softsign(30 * depth_differences),
            1 - self.valid_mask,
            self.packed[:, BASIC_CUES],
            self.packed[:, SURFACE_CUES],
            2 * F.softsign(2 * exits),
            F.softsign(15 * exits),
            2 * self.packed[:, FREE_SPACE_FRACTIONS],
        ]
        return torch.cat(parts, 1)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The denoiser's result for a batch of views."""

    rgbd: Float[Tensor, "view 4 h w"]  # used where the partial view has a hole or a low keep weight
    keep_logits: Float[Tensor, "view 2 h w"]  # to keep the partial view's color, and its depth
    log_scale: Float[Tensor, "view 1 h w"]  # of the Laplace distribution of the error in log depth

    def select_view(self, index: int) -> Prediction:
        return Prediction(self.rgbd[index, None], self.keep_logits[index, None], self.log_scale[index, None])

    def compute_keep_weights(self, valid_mask: Float[Tensor, "view 2 h w"]) -> Float[Tensor, "view 4 h w"]:
        """Return how much of each RGB-D channel comes from the partial views, at the size of `valid_mask`."""
        color, depth = (resize_image(self.keep_logits, valid_mask.shape[2:]).sigmoid() * valid_mask).split(
            1, 1
        )
        return torch.cat([color, color, color, depth], 1)

    def composite_over(self, rendered: Tensor, valid_mask: Tensor) -> Float[Tensor, "view 4 h w"]:
        """Return the completed RGB-D, at the size of the partial views `rendered`."""
        return torch.lerp(
            resize_image(self.rgbd, rendered.shape[2:]), rendered, self.compute_keep_weights(valid_mask)
        )


def decode_outputs(outputs: Tensor, inputs: DenoiserInput) -> Prediction:
    """Blend the layers with the weights in the network's `outputs`, and add its offsets."""
    outputs = resize_image(outputs.float().contiguous(), inputs.packed.shape[2:])
    color_logits, depth_logits, color_offset, depth_offset, keep_logits, log_scale = outputs.split(
        [4, 4, 3, 1, 2, 1], 1
    )
    layers = inputs.layers
    color = (color_logits.softmax(1)[:, :, None] * layers[:, :, :3]).sum(1)
    log_depth = (depth_logits.softmax(1) * layers[:, :, 3]).sum(1, keepdim=True)
    rgbd = torch.cat([color + 0.1 * inputs.brightness * color_offset, log_depth + 0.05 * depth_offset], 1)
    return Prediction(rgbd, keep_logits + 3, log_scale.clamp(-4, 4) - 3)
