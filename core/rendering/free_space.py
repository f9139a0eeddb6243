"""Free space observed by the references along each of a target camera's rays.

A surface cannot lie in space that a reference saw through, and a ray that crosses unobserved space may have
passed an unscanned wall. The denoiser gets both cues.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from core.geometry.intrinsics import Intrinsics
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import get_pinhole
from core.rendering.reprojection import INDEX, project_to_reference, sample_nearest, unproject_pixel
from core.runtime.kernels import (
    TILE_WIDTH,
    Array,
    Task,
    allocate_tile_buffer,
    count_tiles,
    device_function,
    get_tile_offsets,
    get_tiled_shape,
    inner_range,
    kernel,
    middle_range,
    outer_range,
    to_float,
    to_index,
)

if TYPE_CHECKING:
    from jaxtyping import Float

# Channels. The first two are log ratios to the given depth, and 0 if the ray meets no free space.
FIRST_EXIT = 0  # where the ray first leaves free space
LAST_EXIT = 1
UNOBSERVED_FRACTION = 2  # of the ray before the given depth: outside every reference's valid pixels
OCCLUDED_FRACTION = 3  # of the same part: behind a reference's surface, and free in none
CHANNEL_COUNT = 4

MIN_DEPTH, MAX_DEPTH = 0.3, 7.0
STEP_COUNT = 28
STEP_RATIO = (MAX_DEPTH / MIN_DEPTH) ** (1 / STEP_COUNT)
BISECTION_COUNT = 3
UNOBSERVED, OCCLUDED, FREE = 0.0, 1.0, 2.0  # A point's state is the maximum over the references.

DISTANCE, STATE, PREVIOUS_STATE, NEAR, FIRST_DISTANCE, LAST_DISTANCE, UNOBSERVED_LENGTH, OCCLUDED_LENGTH = (
    get_tile_offsets(8)
)
X, Y, Z = get_tile_offsets(11)[8:]  # a point in the current reference


def trace_free_space(
    reference_set: ReferenceSet, table: Tensor, intrinsics: Intrinsics, depth: Float[Tensor, "h w"]
) -> Float[Tensor, "4 h w"]:
    output = depth.new_empty(CHANNEL_COUNT, *depth.shape)
    shape = get_tiled_shape(*depth.shape)
    _march_rays.launch(shape, depth, get_pinhole(intrinsics), table, reference_set.occluder_depths, output)
    return output


@kernel
def _march_rays(
    task: Task,
    depth: Array,
    pinhole: tuple[float, float, float, float],
    table: Array,
    occluder_depths: Array,
    output: Array,
) -> None:
    """March all rays in steps, then bisect the steps in which each first and last left free space."""
    height, width = depth.shape
    tile = allocate_tile_buffer()
    for row in outer_range(task, height):
        for tile_index in middle_range(count_tiles(width)):
            start = tile_index * TILE_WIDTH
            lane_count = min(TILE_WIDTH, width - start)
            for lane in inner_range(lane_count):
                tile[PREVIOUS_STATE + lane], tile[DISTANCE + lane] = UNOBSERVED, MIN_DEPTH
                tile[FIRST_DISTANCE + lane] = tile[LAST_DISTANCE + lane] = 0.0
                tile[UNOBSERVED_LENGTH + lane] = tile[OCCLUDED_LENGTH + lane] = 0.0
            for _ in range(STEP_COUNT):
                for lane in inner_range(lane_count):
                    tile[DISTANCE + lane] *= STEP_RATIO
                _classify_tile(tile, table, occluder_depths, pinhole, row, start, lane_count)
                for lane in inner_range(lane_count):
                    distance, state = tile[DISTANCE + lane], tile[STATE + lane]
                    first, last = tile[FIRST_DISTANCE + lane], tile[LAST_DISTANCE + lane]
                    last = distance if (tile[PREVIOUS_STATE + lane] == FREE) & (state != FREE) else last
                    tile[FIRST_DISTANCE + lane], tile[LAST_DISTANCE + lane] = (
                        first if first > 0.0 else last,
                        last,
                    )
                    # The last step before the surface fades out, so that the fractions are continuous.
                    length = max(0.95 * depth[row, np.uint64(start + lane)] - distance, 0.0)
                    length = min(length, distance * (STEP_RATIO - 1.0))
                    tile[UNOBSERVED_LENGTH + lane] += length if state == UNOBSERVED else 0.0
                    tile[OCCLUDED_LENGTH + lane] += length if state == OCCLUDED else 0.0
                    tile[PREVIOUS_STATE + lane] = state

            for channel in range(FIRST_EXIT, LAST_EXIT + 1):
                far = FIRST_DISTANCE + channel * TILE_WIDTH
                for lane in inner_range(lane_count):
                    tile[NEAR + lane] = tile[far + lane] / STEP_RATIO
                for _ in range(BISECTION_COUNT):
                    for lane in inner_range(lane_count):
                        tile[DISTANCE + lane] = 0.5 * (tile[NEAR + lane] + tile[far + lane])
                    _classify_tile(tile, table, occluder_depths, pinhole, row, start, lane_count)
                    for lane in inner_range(lane_count):
                        tile[(NEAR if tile[STATE + lane] == FREE else far) + lane] = tile[DISTANCE + lane]
                for lane in inner_range(lane_count):
                    ratio = tile[far + lane] / depth[row, start + lane]
                    output[channel, row, start + lane] = math.log(ratio) if ratio > 0.0 else 0.0
            for lane in inner_range(lane_count):
                column = np.uint64(start + lane)
                output[UNOBSERVED_FRACTION, row, column] = tile[UNOBSERVED_LENGTH + lane] / depth[row, column]
                output[OCCLUDED_FRACTION, row, column] = tile[OCCLUDED_LENGTH + lane] / depth[row, column]


@device_function
def _classify_tile(
    tile: Array,
    table: Array,
    occluder_depths: Array,
    pinhole: tuple[float, float, float, float],
    row: int,
    start: int,
    lane_count: int,
) -> None:
    """Write the STATE of each ray at its DISTANCE."""
    for lane in inner_range(lane_count):
        tile[STATE + lane] = UNOBSERVED
    for layer in range(len(table)):
        undecided_sum = 0.0
        for lane in inner_range(lane_count):
            point = unproject_pixel(pinhole, to_float(np.int32(start + lane)), row, tile[DISTANCE + lane])
            x, y, z = project_to_reference(table, layer, point)
            tile[X + lane], tile[Y + lane], tile[Z + lane] = x, y, z
            undecided_sum += z if tile[STATE + lane] < FREE else 0.0
        if undecided_sum == 0.0:
            continue
        occluder_depth = occluder_depths[to_index(table[layer, INDEX])]
        for lane in inner_range(lane_count):  # apart, so that the loops around it vectorize
            tile[X + lane] = sample_nearest(occluder_depth, tile[X + lane], tile[Y + lane])
        for lane in inner_range(lane_count):
            surface_z, z = tile[X + lane], tile[Z + lane]
            state = FREE if surface_z > 1.02 * z else OCCLUDED
            tile[STATE + lane] = max(
                tile[STATE + lane], state if (z > 0.0) & (surface_z > 0.0) else UNOBSERVED
            )
