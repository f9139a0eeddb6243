"""Kernels that clean and complete a reference's sensor depth. They run on the host, once for each frame."""

import math

import cv2
import numpy as np

from core.runtime.kernels import Array, Task, device_function, inner_range, kernel, outer_range

# A pixel is flying if it is this far, relative to its depth, from both a nearer and a farther neighbor.
FLYING_STEP_AT_240_ROWS = 0.05
SMOOTHING_TOLERANCE = 0.02  # relative depth difference beyond which neighbors are not averaged
# The recursive filter's feedback for each pixel, and its decay for each level of color difference.
FILL_FEEDBACK = 0.96
FILL_COLOR_DECAY = 0.03
MIN_FILL_FEEDBACK = 0.004  # so that a region with no measurement at all still gets its surroundings' depth
MEASURED_FEEDBACK = 0.3  # A measured pixel mostly keeps its depth, so holes take that of their own border.
FILL_ITERATION_COUNT = 2
SPECKLE_STEP = 0.05  # the largest relative depth difference between connected pixels


def downsample_depth(depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resample `depth` to `size` (height, width), averaging within a surface but never across an edge."""
    output = np.empty(size, np.float32)
    _downsample_depth.launch(size, np.require(depth, np.float32, ("C", "W")), output)
    return output


def clean_depth(depth: np.ndarray) -> np.ndarray:
    """Return `depth` with flying pixels set to 0 and sensor noise reduced."""
    output = np.empty_like(depth)
    _clean_depth.launch(depth.shape, depth, FLYING_STEP_AT_240_ROWS * 240 / min(depth.shape), output)
    return output


def find_speckles(depth: np.ndarray, max_size: int) -> np.ndarray:
    """Return the mask of holes and of connected surfaces of at most `max_size` pixels at 320x240."""
    log_depth = (np.log1p(depth * 100) * 1000).astype(np.int16)
    cv2.filterSpeckles(log_depth, 0, round(max_size * depth.size / (320 * 240)), SPECKLE_STEP * 1000)
    return log_depth == 0


def complete_depth(depth: np.ndarray, color: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill the holes of `depth` from regions of similar `color` (uint8, same size).

    This is normalized convolution with the recursive domain transform (Gastal and Oliveira 2011), so an
    object without sensor depth takes that of its own measured parts, not that of the floor around it.
    Returns the depth and its support, the filtered fraction of measured pixels.
    """
    sums = np.zeros((*depth.shape, 2), np.float32)
    feedback = (
        (FILL_FEEDBACK * np.exp(-FILL_COLOR_DECAY * np.arange(766)))
        .clip(MIN_FILL_FEEDBACK)
        .astype(np.float32)
    )
    filled = np.empty_like(depth)
    _complete_depth.launch((1, 1), depth, color, feedback, sums, filled)
    return filled, sums[..., 1]


@kernel
def _downsample_depth(task: Task, depth: Array, output: Array) -> None:
    height, width = output.shape
    row_scale, column_scale = depth.shape[0] / height, depth.shape[1] / width
    for row in outer_range(task, height):
        top, bottom = int(row * row_scale), min(math.ceil((row + 1) * row_scale), depth.shape[0])
        for column in inner_range(width):
            left = int(column * column_scale)
            right = min(math.ceil((column + 1) * column_scale), depth.shape[1])
            total, count = 0.0, 0
            for y in range(top, bottom):
                for x in range(left, right):
                    total += depth[y, x]
                    count += depth[y, x] > 0
            mean = total / max(count, 1)
            center = depth[(top + bottom) // 2, (left + right) // 2]
            output[row, column] = mean if center == 0 or abs(mean - center) < 0.01 * center else center


@kernel
def _clean_depth(task: Task, depth: Array, flying_step: float, output: Array) -> None:
    height, width = depth.shape
    for row in outer_range(task, height):
        above, below = max(row - 1, 0), min(row + 1, height - 1)
        for column in inner_range(width):
            left, right = max(column - 1, 0), min(column + 1, width - 1)
            center = depth[row, column]
            nearest = farthest = center
            total, count = 2.0 * center, 2
            # Opposite neighbors count only together, so that a slope does not move next to an edge.
            for first, second in (
                (depth[row, left], depth[row, right]),
                (depth[above, column], depth[below, column]),
                (depth[above, left], depth[below, right]),
                (depth[above, right], depth[below, left]),
            ):
                nearest = min(nearest, first if first > 0 else center, second if second > 0 else center)
                farthest = max(farthest, first, second)
                if abs(first + second - 2 * center) < SMOOTHING_TOLERANCE * center:
                    total += first + second
                    count += 2
            is_flying = min(center - nearest, farthest - center) > flying_step * center
            output[row, column] = 0 if is_flying else total / count


@device_function
def _propagate(
    sums: Array, depth: Array, color: Array, feedback: Array, y: int, x: int, from_y: int, from_x: int
) -> None:
    difference = np.int32(0)
    for channel in range(3):
        difference += abs(np.int32(color[y, x, channel]) - np.int32(color[from_y, from_x, channel]))
    weight = feedback[difference] * (MEASURED_FEEDBACK if depth[y, x] > 0 else 1.0)
    for channel in range(2):
        sums[y, x, channel] += weight * (sums[from_y, from_x, channel] - sums[y, x, channel])


@kernel
def _complete_depth(
    task: Task, depth: Array, color: Array, feedback: Array, sums: Array, output: Array
) -> None:
    height, width = depth.shape
    for y in range(height):
        for x in range(width):
            # The floor keeps the sums out of the slow denormal range, and defines a frame without depth.
            sums[y, x, 0] = 1 / depth[y, x] if depth[y, x] > 0 else 3e-13
            sums[y, x, 1] = 1 if depth[y, x] > 0 else 1e-12
    for _ in range(FILL_ITERATION_COUNT):
        for y in range(height):
            for x in range(1, width):
                _propagate(sums, depth, color, feedback, y, x, y, x - 1)
            for x in range(width - 2, -1, -1):
                _propagate(sums, depth, color, feedback, y, x, y, x + 1)
        for y in range(1, height):
            for x in range(width):
                _propagate(sums, depth, color, feedback, y, x, y - 1, x)
        for y in range(height - 2, -1, -1):
            for x in range(width):
                _propagate(sums, depth, color, feedback, y, x, y + 1, x)
    for y in range(height):
        for x in range(width):
            output[y, x] = depth[y, x] if depth[y, x] > 0 else sums[y, x, 1] / max(sums[y, x, 0], 1e-20)
