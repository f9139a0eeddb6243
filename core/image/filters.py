"""Filters on image tensors of shape (channel, height, width), with an optional leading batch axis."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

if TYPE_CHECKING:
    from jaxtyping import Float

    type Image = Float[Tensor, "*batch channel height width"]

DEPTH_EDGE_RATIO = 1.1  # Neighboring depths that differ by more lie on different surfaces.


def compute_threshold_mask(values: Tensor, threshold: Tensor | float) -> Tensor:
    """Return 1.0 where `values` exceed `threshold`, else 0.0. Boolean tensors are several times slower."""
    return (values - threshold).detach().sign_().relu_()


def resize_image(image: Image, size: Sequence[int]) -> Image:
    """Resample to `size` (height, width): bilinear, with antialiasing when downsampling."""
    height, width = image.shape[-2:]
    if (height, width) == tuple(size):
        return image
    if (height, width) == (2 * size[0], 2 * size[1]):
        row_sums = image[..., ::2, :] + image[..., 1::2, :]  # several times faster than avg_pool2d
        return (row_sums[..., ::2] + row_sums[..., 1::2]) / 4
    batch = image if image.dim() == 4 else image[None]
    batch = F.interpolate(batch, size, mode="bilinear", antialias=size[0] < height or size[1] < width)
    return batch if image.dim() == 4 else batch[0]


def resize_masked(image: Image, valid_mask: Image, size: Sequence[int]) -> tuple[Image, Image]:
    """Resample only the valid pixels. Return the image and the valid fraction of each of its pixels."""
    if image.shape[-2:] == tuple(size):
        return image, valid_mask
    valid_fraction = resize_image(valid_mask, size)
    return resize_image(image * valid_mask, size) / valid_fraction.clamp(min=1e-6), valid_fraction


def resize_by_matrices(image: Image, size: Sequence[int]) -> Image:
    """Equal to `resize_image`, and several times faster if the image or the result is very small."""
    row_matrix = _get_interpolation_matrix(image.shape[-2], size[0], image.device)
    column_matrix = _get_interpolation_matrix(image.shape[-1], size[1], image.device)
    return row_matrix.T @ (image @ column_matrix)


@functools.lru_cache(maxsize=64)
def _get_interpolation_matrix(source_length: int, target_length: int, device: torch.device) -> Tensor:
    return resize_image(torch.eye(source_length, device=device)[None], (source_length, target_length))[0]


def upsample_depth(depth: Float[Tensor, "channel height width"], size: Sequence[int]) -> Tensor:
    """Upsample depth or inverse depth: bilinear within a surface, with smooth outlines between surfaces."""
    if depth.shape[-2:] == tuple(size):
        return depth
    high, low = dilate_image(depth), erode_image(depth)
    edge_mask = compute_threshold_mask(high, DEPTH_EDGE_RATIO * low)
    nearest, high, low, edge_mask = F.interpolate(
        torch.stack([depth, high, low, edge_mask]), size, mode="nearest-exact"
    )
    # The outline is where a smooth interpolant crosses the middle of the step, so it has no stairs.
    smooth = resize_image(torch.lerp(depth, blur_image(depth), 0.5), size)
    is_high, was_high = (compute_threshold_mask(2 * image, low + high) for image in (smooth, nearest))
    edge_depth = torch.lerp(nearest, torch.lerp(low, high, is_high), (is_high - was_high).abs_())
    return torch.lerp(resize_image(depth, size), edge_depth, edge_mask)


def dilate_image(image: Image, radius: int = 1) -> Image:
    """Return the maximum of each square window."""
    return _apply_morphology(image, radius, torch.maximum)


def erode_image(image: Image, radius: int = 1) -> Image:
    """Return the minimum of each square window."""
    return _apply_morphology(image, radius, torch.minimum)


def _apply_morphology(image: Image, radius: int, reduce: Callable[[Tensor, Tensor], Tensor]) -> Image:
    image = F.pad(image, (radius,) * 4, mode="replicate")
    for axis in -2, -1:
        window_size = 1
        while step := min(window_size, 2 * radius + 1 - window_size):  # Each step doubles the window.
            length, window_size = image.shape[axis] - step, window_size + step
            image = reduce(image.narrow(axis, 0, length), image.narrow(axis, step, length))
    return image


def blur_image(image: Image) -> Image:
    """Apply a 3 x 3 binomial filter."""
    padded = F.pad(image, (1, 1, 1, 1), mode="replicate")
    rows = (padded[..., :-2, :] + padded[..., 2:, :]).add_(padded[..., 1:-1, :], alpha=2)
    return (rows[..., :-2] + rows[..., 2:]).add_(rows[..., 1:-1], alpha=2).div_(16)


def inpaint_push_pull(image: Image, valid_mask: Image) -> Image:
    """Fill holes from a pyramid of masked averages. `valid_mask` holds weights from 0 to 1."""
    height, width = image.shape[-2:]
    if max(height, width) == 1:
        return image
    coarse_image, valid_fraction = resize_masked(image, valid_mask, ((height + 1) // 2, (width + 1) // 2))
    coarse_image = inpaint_push_pull(coarse_image, (valid_fraction * 3).clamp(max=1))
    return torch.lerp(resize_image(blur_image(coarse_image), (height, width)), image, valid_mask)
