"""Running the refiner on a view of any size."""

from __future__ import annotations

import functools
from dataclasses import fields
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from core.image.filters import blur_image, resize_image
from core.models.refiner import Refiner, RefinerInput

if TYPE_CHECKING:
    from jaxtyping import Float

TRAINING_PIXEL_COUNT = 320 * 240
MAX_NATIVE_PIXEL_COUNT = 1.5 * TRAINING_PIXEL_COUNT  # Larger views are refined at the training size.
SIZE_MULTIPLE = 4
# Where the refiner changes the color by this much, the view's finer detail belongs to a repaired artifact.
REPAIR_COLOR_DIFFERENCE = 0.05
FADE_CELL_SIZE = 8  # pixels
FADE_KEEP_FRACTION = 0.4  # Where less of the neighborhood is the partial view's, the refiner fades out.


@torch.no_grad()
def refine_color(refiner: Refiner, inputs: RefinerInput) -> Float[Tensor, "view 3 height width"]:
    """The color of `inputs` has the output size; its other images may have any."""
    size = height, width = inputs.color.shape[2:]
    scale = (
        1 if height * width <= MAX_NATIVE_PIXEL_COUNT else (TRAINING_PIXEL_COUNT / (height * width)) ** 0.5
    )
    small_height, small_width = small_size = max(1, round(height * scale)), max(1, round(width * scale))
    small = {field.name: resize_image(getattr(inputs, field.name), small_size) for field in fields(inputs)}
    padding = 0, -small_width % SIZE_MULTIPLE, 0, -small_height % SIZE_MULTIPLE
    padded = {
        name: F.pad(image, padding, mode="replicate") if any(padding) else image
        for name, image in small.items()
    }
    noise = _generate_noise(*padded["color"].shape[2:], inputs.color.device).expand_as(padded["keep_weight"])
    refined, detail_gain = (
        image[..., :small_height, :small_width] for image in refiner(RefinerInput(**padded), noise)
    )
    textured = small["color"] * (1 + detail_gain * small["plane_detail"])
    refined = torch.lerp(textured, refined, _compute_refiner_weight(small["keep_weight"]))
    if scale == 1:
        return refined

    # Restore what downsampling removed: the references' detail, and the planes' texture.
    def upsample_image(image: Tensor) -> Tensor:
        return F.interpolate(image, size, mode="bicubic")

    change = blur_image((refined - small["color"]).abs().mean(1, keepdim=True)) / REPAIR_COLOR_DIFFERENCE
    reference_weight, detail_gain = resize_image(
        torch.cat([(-change.square()).exp(), detail_gain], 1), size
    ).split(1, 1)
    fine_plane_detail = resize_image(inputs.plane_detail, size) - upsample_image(small["plane_detail"])
    color = upsample_image(refined).mul_(fine_plane_detail.mul_(detail_gain).add_(1))
    return color.addcmul_(reference_weight, inputs.color - upsample_image(small["color"]))


def _compute_refiner_weight(keep_weight: Float[Tensor, "view 1 height width"]) -> Tensor:
    """Fade to 0 inside large holes, where the refiner has no context and would generate a faint grid."""
    size = keep_weight.shape[2:]
    coarse = resize_image(keep_weight, [-(-side // FADE_CELL_SIZE) for side in size])
    return (resize_image(blur_image(blur_image(coarse)), size) / FADE_KEEP_FRACTION).clamp_(max=1)


@functools.lru_cache(maxsize=4)
def _generate_noise(height: int, width: int, device: torch.device) -> Float[Tensor, "1 1 height width"]:
    """Seeded on the CPU, so that every run and device gets the same noise."""
    return torch.randn(1, 1, height, width, generator=torch.Generator().manual_seed(0)).to(device)
