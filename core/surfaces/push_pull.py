"""Push-pull interpolation of sparse weighted samples."""

import numpy as np

from core.runtime.compilation import native_function


def interpolate_push_pull(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fill float32 `values` (height, width, channels) where `weights` (height, width) is below 1.

    The result is 0 everywhere if all weights are 0.
    """
    height, width, channel_count = values.shape
    if height == width == 1:
        return values * (weights > 0)
    coarse_values = np.zeros(((height + 1) // 2, (width + 1) // 2, channel_count), np.float32)
    coarse_weights = np.zeros(coarse_values.shape[:2], np.float32)
    _downsample_weighted(values, weights, coarse_values, coarse_weights)
    filled = np.empty_like(values)
    _blend_upsampled(values, weights, interpolate_push_pull(coarse_values, coarse_weights), filled)
    return filled


@native_function
def _downsample_weighted(
    values: np.ndarray, weights: np.ndarray, coarse_values: np.ndarray, coarse_weights: np.ndarray
) -> None:
    height, width, channel_count = values.shape
    for y in range(height):
        for x in range(width):
            weight = weights[y, x]
            if weight > 0:
                coarse_weights[y >> 1, x >> 1] += weight
                for channel in range(channel_count):
                    coarse_values[y >> 1, x >> 1, channel] += weight * values[y, x, channel]
    for y in range(coarse_weights.shape[0]):
        for x in range(coarse_weights.shape[1]):
            weight = coarse_weights[y, x]
            if weight > 0:
                for channel in range(channel_count):
                    coarse_values[y, x, channel] /= weight
                coarse_weights[y, x] = min(0.5 * weight, 1.0)


@native_function
def _blend_upsampled(values: np.ndarray, weights: np.ndarray, coarse: np.ndarray, filled: np.ndarray) -> None:
    height, width, channel_count = values.shape
    for y in range(height):
        near_y = np.uint32(y >> 1)
        far_y = np.uint32(min(max((y >> 1) + 2 * (y & 1) - 1, 0), coarse.shape[0] - 1))
        for x in range(width):
            near_x = np.uint32(x >> 1)
            far_x = np.uint32(min(max((x >> 1) + 2 * (x & 1) - 1, 0), coarse.shape[1] - 1))
            weight = min(weights[y, x], np.float32(1))
            for channel in range(channel_count):
                upsampled = (
                    np.float32(9 / 16) * coarse[near_y, near_x, channel]
                    + np.float32(3 / 16) * (coarse[near_y, far_x, channel] + coarse[far_y, near_x, channel])
                    + np.float32(1 / 16) * coarse[far_y, far_x, channel]
                )
                filled[y, x, channel] = upsampled + weight * (values[y, x, channel] - upsampled)
