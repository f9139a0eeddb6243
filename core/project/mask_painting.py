"""Rasterize round brush strokes into masks."""

from dataclasses import dataclass

import numpy as np

from core.geometry.intrinsics import Intrinsics
from core.project.model import MAX_MASK_SIDE

MIN_RADIUS_PIXELS = 0.75  # covers at least one pixel center at any position


@dataclass(frozen=True)
class BrushStroke:
    start: tuple[float, float]  # normalized: (0, 0) is the image's top left and (1, 1) its bottom right
    end: tuple[float, float]
    radius: float  # as a fraction of the image width
    is_erasing: bool = False


def apply_brush_stroke(
    mask: np.ndarray | None, stroke: BrushStroke, intrinsics: Intrinsics
) -> np.ndarray | None:
    """Return a new mask with `stroke` applied, or None if it is empty. `intrinsics` sizes a first mask."""
    if mask is None:
        mask_intrinsics = intrinsics.scale(min(1, MAX_MASK_SIDE / max(intrinsics.width, intrinsics.height)))
        mask = np.zeros((mask_intrinsics.height, mask_intrinsics.width), bool)
    height, width = mask.shape
    # Points are complex numbers x + yi, so division projects them onto the segment.
    start, end = (complex(x * width, y * height) for x, y in (stroke.start, stroke.end))
    offsets = (np.arange(width) + 0.5 + 1j * (np.arange(height)[:, None] + 0.5) - start).astype(np.complex64)
    segment_fractions = (offsets / (end - start)).real.clip(0, 1) if end != start else 0
    distances = np.abs(offsets - segment_fractions * (end - start))
    stroke_mask = distances <= max(MIN_RADIUS_PIXELS, stroke.radius * width)
    mask = mask & ~stroke_mask if stroke.is_erasing else mask | stroke_mask
    return mask if mask.any() else None
