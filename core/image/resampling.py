"""Nearest-neighbor resampling, which never blends depths or labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from core.geometry.intrinsics import Intrinsics

if TYPE_CHECKING:
    from jaxtyping import Shaped


def resample_to_intrinsics(
    image: Shaped[np.ndarray, "height width *channel"],
    source: Intrinsics,
    target: Intrinsics,
    extend: bool = False,
) -> Shaped[np.ndarray, "target_height target_width *channel"]:
    """Resample `image` from `source` to `target` intrinsics at the same pose.

    Pixels outside the source image are zero, or replicate its border if `extend` is true.
    """
    rows = _compute_nearest_indices(target.height, target.cy, source.fy / target.fy, source.cy)
    columns = _compute_nearest_indices(target.width, target.cx, source.fx / target.fx, source.cx)
    resampled = image.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
    if not extend:
        resampled[(rows < 0) | (rows >= source.height)] = 0
        resampled[:, (columns < 0) | (columns >= source.width)] = 0
    return resampled


def resize_nearest(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize `image` to `shape[0]` rows and `shape[1]` columns. Any dtype and channel count is allowed."""
    if image.shape[:2] == shape[:2]:
        return image
    rows, columns = (
        (2 * np.arange(shape[axis]) + 1) * image.shape[axis] // (2 * shape[axis]) for axis in (0, 1)
    )
    return image.take(rows, axis=0).take(columns, axis=1)


def _compute_nearest_indices(
    pixel_count: int, center: float, scale: float, source_center: float
) -> np.ndarray:
    # At a scale of 2 every coordinate ends in .5; the epsilon rounds all of them the same way.
    return np.floor((np.arange(pixel_count) - center) * scale + source_center + 0.5 + 1e-6).astype(int)
