"""Tiling images into a grid."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import UInt8


def tile_images(
    rows: Sequence[Sequence[UInt8[np.ndarray, "_ _ 3"]]], gap: int = 4, background: int = 0
) -> UInt8[np.ndarray, "height width 3"]:
    """Arrange `rows` of RGB images, `gap` pixels apart, each at the top left of its cell.

    A row is as high as its highest image, and a column as wide as its widest. Rows may differ in length.
    """
    heights = [max(image.shape[0] for image in row) for row in rows]
    widths = [
        max(row[column].shape[1] for row in rows if column < len(row))
        for column in range(max(map(len, rows)))
    ]
    tops, lefts = (np.cumsum([0, *(size + gap for size in sizes)]) for sizes in (heights, widths))
    grid = np.full((tops[-1] - gap, lefts[-1] - gap, 3), background, np.uint8)
    for top, row in zip(tops, rows, strict=False):
        for left, image in zip(lefts, row, strict=False):
            grid[top : top + image.shape[0], left : left + image.shape[1]] = image
    return grid
