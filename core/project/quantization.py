"""Round results to the precision that they have, so that lossless storage compresses them well."""

from dataclasses import replace

import numpy as np

from core.structures.rendered_view import RenderedView

FLOAT32_MANTISSA_BITS = 23
DEPTH_MANTISSA_BITS = 13  # an error of at most 0.12 mm below 4 m
CONFIDENCE_LEVEL_COUNT = 256
# Intermediate views are displayed, but never exported as data.
INTERMEDIATE_DEPTH_MANTISSA_BITS = 9
INTERMEDIATE_CONFIDENCE_LEVEL_COUNT = 32


def quantize_view(view: RenderedView) -> RenderedView:
    return replace(
        view,
        depth=round_mantissa(view.depth, DEPTH_MANTISSA_BITS),
        confidence=_round_to_levels(view.confidence, CONFIDENCE_LEVEL_COUNT),
    )


def quantize_intermediate_view(view: RenderedView, completed: RenderedView) -> RenderedView:
    """Round `view` coarsely, except where it equals the quantized `completed` view, which stores it."""
    is_shared = round_mantissa(view.depth, DEPTH_MANTISSA_BITS) == completed.depth
    coarse_depth = round_mantissa(view.depth, INTERMEDIATE_DEPTH_MANTISSA_BITS)
    return replace(
        view,
        depth=np.where(is_shared, completed.depth, coarse_depth),
        confidence=_round_to_levels(view.confidence, INTERMEDIATE_CONFIDENCE_LEVEL_COUNT),
    )


def round_mantissa(values: np.ndarray, bit_count: int) -> np.ndarray:
    """Round finite float32 `values` to the nearest numbers with `bit_count` mantissa bits."""
    shift = FLOAT32_MANTISSA_BITS - bit_count
    bits = np.asarray(values, np.float32).view(np.uint32) + (1 << (shift - 1))
    bits &= 2**32 - 2**shift
    return bits.view(np.float32)


def _round_to_levels(values: np.ndarray, level_count: int) -> np.ndarray:
    levels = values * level_count
    np.rint(levels, out=levels)  # In place, as a view can have 50 megapixels.
    levels /= level_count
    return levels
