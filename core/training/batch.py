"""Training samples as they are stored, and augmented batches of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from core.models.denoiser_io import LAYER_COUNT, LAYERS, PACKED_CHANNEL_COUNT, DenoiserInput

if TYPE_CHECKING:
    from jaxtyping import Float, Float16, UInt8

# Stored colors span 0 to this, since exposure gains take them above 1.
COLOR_RANGE = 1.25
DETAIL_ZERO_LEVEL = 128  # Stored plane detail spans -1 to 1.


@dataclass(frozen=True, eq=False)
class Sample:
    # At the denoiser's size: its packed input, the true log depth, and 1 where that is known.
    coarse: Float16[Tensor, "34 h w"]
    # At twice that size: the partial color, its mask, the true color, and the plane detail.
    fine: UInt8[Tensor, "8 fine_h fine_w"]
    pinhole: Float[Tensor, " 4"]  # fx, fy, cx, cy at the fine size


@dataclass(frozen=True, eq=False)
class TrainingBatch:
    denoiser_input: DenoiserInput
    true_log_depth: Float[Tensor, "batch 1 h w"]  # at the denoiser's size
    true_log_depth_mask: Float[Tensor, "batch 1 h w"]
    color: Float[Tensor, "batch 3 fine_h fine_w"]  # of the partial view, 0 in its holes
    color_mask: Float[Tensor, "batch 1 fine_h fine_w"]
    true_color: Float[Tensor, "batch 3 fine_h fine_w"]
    plane_detail: Float[Tensor, "batch 1 fine_h fine_w"]
    pinholes: Float[Tensor, "batch 4"]

    @property
    def depth_mask(self) -> Float[Tensor, "batch 1 fine_h fine_w"]:
        return self._upsample(self.denoiser_input.valid_mask[:, 1:].round())

    @property
    def depth(self) -> Float[Tensor, "batch 1 fine_h fine_w"]:
        """Of the partial view, in meters, 0 in its holes."""
        return self._upsample(self.denoiser_input.rendered[:, 3:].exp()) * self.depth_mask

    @property
    def true_depth_mask(self) -> Float[Tensor, "batch 1 fine_h fine_w"]:
        return self._upsample(self.true_log_depth_mask)

    @property
    def true_depth(self) -> Float[Tensor, "batch 1 fine_h fine_w"]:
        return self._upsample(self.true_log_depth.exp() * self.true_log_depth_mask)

    def _upsample(self, images: Tensor) -> Tensor:
        return F.interpolate(images, self.color.shape[2:], mode="nearest-exact")


def collate_samples(samples: Sequence[Sample], rng: np.random.Generator | None = None) -> TrainingBatch:
    """With `rng`, mirror, recolor and rescale each sample's input and ground truth at random."""
    coarse = torch.stack([sample.coarse for sample in samples]).float()
    fine = torch.stack([sample.fine for sample in samples])
    pinholes = torch.stack([sample.pinhole for sample in samples])
    if rng is not None:
        # The samples were drawn at random, so mirroring the first few mirrors random ones.
        mirrored = slice(rng.binomial(len(samples), 0.5))
        coarse[mirrored], fine[mirrored] = coarse[mirrored].flip(3), fine[mirrored].flip(3)
        pinholes[mirrored, 2] = fine.shape[3] - 1 - pinholes[mirrored, 2]
    packed, true_log_depth, true_log_depth_mask = coarse.split([PACKED_CHANNEL_COUNT, 1, 1], 1)
    color, color_mask, true_color, detail = fine.float().split([3, 1, 3, 1], 1)
    color, true_color = color * (COLOR_RANGE / 255), true_color * (COLOR_RANGE / 255)
    detail = detail / DETAIL_ZERO_LEVEL - 1
    if rng is not None:
        parameters = torch.from_numpy(np.stack([_sample_augmentation(rng) for _ in samples]))
        parameters = parameters.to(coarse.device, non_blocking=True)[..., None, None]
        mixer, gains, gamma, log_scale = parameters.split([9, 3, 1, 1], 1)

        def recolor_image(image: Tensor) -> Tensor:
            mixed = (mixer.unflatten(1, (3, 3)) * image[:, None]).sum(2)
            return (mixed * gains).clamp_(1e-3, 1.1).pow_(gamma)

        for layer in packed[:, LAYERS].chunk(LAYER_COUNT, 1):
            layer[:, :3] = recolor_image(layer[:, :3])
            layer[:, 3:] += log_scale
        true_log_depth += log_scale
        color, true_color = recolor_image(color) * color_mask, recolor_image(true_color)
        detail = detail * gamma
    return TrainingBatch(
        DenoiserInput(packed),
        true_log_depth,
        true_log_depth_mask,
        color,
        color_mask,
        true_color,
        detail,
        pinholes,
    )


def _sample_augmentation(rng: np.random.Generator) -> np.ndarray:
    """Return a 3x3 channel mixer, 3 gains, a gamma and a log depth scale, as one float32 vector."""
    saturation = rng.uniform(0.6, 1.5)
    permutation = np.eye(3)[rng.permutation(3) if rng.random() < 0.25 else slice(None)]
    mixer = permutation * saturation + (1 - saturation) / 3
    gains = np.exp(rng.normal(0.05, 0.2) + rng.normal(0, 0.05, 3))
    return np.hstack([mixer.ravel(), gains, np.exp(rng.normal(0, 0.25)), rng.normal(-0.1, 0.15)]).astype(
        np.float32
    )
