"""The interface of a baseline network, and the RGB-D encoding that the 2D baselines share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import torch
from torch import Tensor, nn

if TYPE_CHECKING:
    from jaxtyping import Float

MIN_DEPTH_METERS = 0.05
MAX_LOG_DEPTH_RATIO = 3.0


@dataclass(frozen=True, eq=False)
class RGBDBatch:
    """Images that are zero where their masks are zero."""

    color: Float[Tensor, "batch 3 height width"]  # from 0 to 1
    color_mask: Float[Tensor, "batch 1 height width"]
    depth: Float[Tensor, "batch 1 height width"]  # meters
    depth_mask: Float[Tensor, "batch 1 height width"]
    pinholes: Float[Tensor, "batch 4"]  # fx, fy, cx, cy

    @property
    def channel_mask(self) -> Float[Tensor, "batch 4 height width"]:
        return torch.cat([self.color_mask.expand(-1, 3, -1, -1), self.depth_mask], dim=1)


class BaselineNetwork(nn.Module):
    name: ClassVar[str]  # as given to `--model` and `--methods`

    def __init__(self, base_channels: int) -> None:
        super().__init__()
        self.base_channels = base_channels

    def predict(self, partial: RGBDBatch) -> tuple[Tensor, Tensor]:
        """Return color from 0 to 1 and depth in meters for every pixel."""
        raise NotImplementedError

    @torch.no_grad()
    def complete(self, partial: RGBDBatch) -> tuple[Tensor, Tensor]:
        """Return the color and depth of `partial`, with the prediction in its holes."""
        color, depth = self.predict(partial)
        return color.lerp(partial.color, partial.color_mask), depth.lerp(partial.depth, partial.depth_mask)


class RGBDCodec:
    """Maps color to the range -1 to 1, and depth to its logarithm relative to a partial view's mean."""

    def __init__(self, partial: RGBDBatch) -> None:
        log_depth_sum, pixel_count = (
            image.sum((2, 3), keepdim=True)
            for image in (_compute_log_depth(partial.depth) * partial.depth_mask, partial.depth_mask)
        )
        self._mean_log_depth = log_depth_sum / pixel_count.clamp(min=1)

    def encode(self, images: RGBDBatch) -> Float[Tensor, "batch 4 height width"]:
        log_depth = _compute_log_depth(images.depth) - self._mean_log_depth
        return torch.cat([2 * images.color - 1, log_depth], dim=1) * images.channel_mask

    def decode(self, encoded: Float[Tensor, "batch 4 height width"]) -> tuple[Tensor, Tensor]:
        log_depth = encoded[:, 3:].clamp(-MAX_LOG_DEPTH_RATIO, MAX_LOG_DEPTH_RATIO) + self._mean_log_depth
        return decode_color(encoded).clamp(0, 1), log_depth.exp()


def decode_color(encoded: Float[Tensor, "batch 4 height width"]) -> Float[Tensor, "batch 3 height width"]:
    return (encoded[:, :3] + 1) / 2


def _compute_log_depth(depth: Tensor) -> Tensor:
    return depth.clamp(min=MIN_DEPTH_METERS).log()
