"""The color refiner: a U-Net that inpaints holes and repairs outlines, trained with a perceptual loss."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from core.image.filters import resize_image
from core.models.layers import Convolution, ResidualBlock
from core.runtime.device import create_autocast_context

if TYPE_CHECKING:
    from jaxtyping import Float

INPUT_CHANNEL_COUNT = 16
WIDTHS = 32, 64, 96, 128
MAX_DETAIL_GAIN = 1.5
PLANE_LOG_DEPTH_TOLERANCE = 0.08


@dataclass(frozen=True, eq=False)
class PlaneDetail:
    """The planes' texture in a view's holes. It is rendered before the holes' depth is predicted."""

    detail: Float[Tensor, "view 1 h w"]
    log_depth: Float[Tensor, "view 1 small_h small_w"]  # of the planes

    def mask_by_depth(self, log_depth: Tensor) -> Float[Tensor, "view 1 h w"]:
        """Return the detail, faded out where the completed `log_depth` is off its plane."""
        distance = (
            resize_image(log_depth, self.log_depth.shape[2:]) - self.log_depth
        ) / PLANE_LOG_DEPTH_TOLERANCE
        return self.detail * resize_image(
            distance.square_().clamp_(max=30).neg_().exp_(), self.detail.shape[2:]
        )


@dataclass(frozen=True, eq=False)
class RefinerInput:
    """A batch of completed views of about 320x240 pixels, with even sides."""

    color: Float[Tensor, "view 3 h w"]  # the partial view composited over the denoiser's prediction
    keep_weight: Float[Tensor, "view 1 h w"]  # how much of the color is the partial view's
    log_depth: Float[Tensor, "view 1 h w"]
    plane_detail: Float[Tensor, "view 1 h w"]  # relative luminance texture of the planes, 0 off them
    log_scale: Float[Tensor, "view 1 h w"]  # the denoiser's expected error in log depth
    parallax: Float[Tensor, "view 1 h w"]

    @classmethod
    def concatenate(cls, batches: Sequence[RefinerInput]) -> RefinerInput:
        return cls(*(torch.cat([getattr(batch, field.name) for batch in batches]) for field in fields(cls)))


class Refiner(nn.Module):
    """Adds gated plane texture, warps by a predicted flow, then adds a gated residual."""

    def __init__(self) -> None:
        super().__init__()
        half, quarter, eighth, sixteenth = WIDTHS
        self.encoder = nn.ModuleList(
            [
                Convolution(INPUT_CHANNEL_COUNT, half, 4, stride=2),
                nn.Sequential(Convolution(half, quarter, stride=2), ResidualBlock(quarter)),
                nn.Sequential(Convolution(quarter, eighth, stride=2), ResidualBlock(eighth)),
                nn.Sequential(
                    Convolution(eighth, sixteenth, stride=2),
                    ResidualBlock(sixteenth),
                    ResidualBlock(sixteenth),
                ),
            ]
        )
        self.upsamplers = nn.ModuleList(Convolution(coarse, 4 * fine, 1) for fine, coarse in pairwise(WIDTHS))
        self.decoder = nn.ModuleList(ResidualBlock(width) for width in WIDTHS[:-1])
        self.head = Convolution(half, 4 * 4, gain=0.1)  # RGB and a gate, for 2x2 pixels
        self.flow_head = Convolution(quarter, 3, gain=0.02)  # flow in pixels, and the plane detail's gate

    def forward(
        self, inputs: RefinerInput, noise: Float[Tensor, "view 1 h w"]
    ) -> tuple[Float[Tensor, "view 3 h w"], Float[Tensor, "view 1 h w"]]:
        """Return the refined color, and the gain that it gave to `inputs.plane_detail`.

        `noise` is standard normal. Without it, any grain that the network generates would be periodic.
        """
        color, size = inputs.color, inputs.color.shape[2:]
        brightness = color.mean((1, 2, 3), keepdim=True) + 0.1
        features = _compute_features(inputs, noise, brightness).contiguous(memory_format=torch.channels_last)
        with create_autocast_context(color.device):
            skips = []
            for stage in self.encoder:
                features = stage(features)
                skips.append(features)
            for level in reversed(range(len(self.decoder))):
                height, width = skips[level].shape[2:]
                coarse = F.pixel_shuffle(self.upsamplers[level](features), 2)[..., :height, :width]
                features = skips[level] = self.decoder[level](coarse + skips[level])
            outputs, flow_outputs = self.head(features), self.flow_head(skips[1])

        residual, gate = F.pixel_shuffle(outputs.float().contiguous(), 2).split(3, 1)
        flow, detail_gate = F.interpolate(flow_outputs.float().contiguous(), size, mode="bilinear").split(
            2, 1
        )
        detail_gain = MAX_DETAIL_GAIN * detail_gate.sigmoid() * (1 - inputs.keep_weight)
        warped = _warp_image(color * (1 + detail_gain * inputs.plane_detail), flow)
        return warped + 0.3 * brightness * (
            gate - 1 - 2 * inputs.keep_weight
        ).sigmoid() * residual, detail_gain


def _compute_features(inputs: RefinerInput, noise: Tensor, brightness: Tensor) -> Tensor:
    """All are relative to the view's own means, so that exposure and scale do not matter."""
    color, log_depth, hole_weight = inputs.color, inputs.log_depth, 1 - inputs.keep_weight
    high_pass = color - F.interpolate(F.avg_pool2d(color, 4), color.shape[2:], mode="bilinear")
    gradients = [F.pad(log_depth.diff(dim=3), (0, 1)), F.pad(log_depth.diff(dim=2), (0, 0, 0, 1))]
    hole_detail = inputs.plane_detail * hole_weight
    parts = [
        (color - color.mean((2, 3), keepdim=True)) * (3 / brightness),
        3 * F.softsign(high_pass * (20 / brightness)),
        1 - 2 * hole_weight,
        log_depth - log_depth.mean((2, 3), keepdim=True),
        F.softsign(100 * torch.cat(gradients, 1)),
        (inputs.log_scale + 3) / 2,
        0.3 * noise * hole_weight,
        2 * inputs.parallax,
        log_depth - 0.7,
        10 * hole_detail,
        2 * F.softsign(40 * hole_detail),
    ]
    return torch.cat(parts, 1)


def _warp_image(image: Tensor, flow: Float[Tensor, "view 2 h w"]) -> Tensor:
    height, width = image.shape[2:]
    columns = torch.arange(width, device=image.device) + flow[:, 0]
    rows = torch.arange(height, device=image.device)[:, None] + flow[:, 1]
    grid = torch.stack([(2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1], -1)
    return F.grid_sample(image, grid, padding_mode="border", align_corners=False)
