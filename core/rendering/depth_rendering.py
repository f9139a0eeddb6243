"""The depth that the references give a target camera: their z-buffers, merged for each pixel."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from core.geometry.intrinsics import Intrinsics
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import get_pinhole
from core.rendering.reprojection import (
    BLENDING_EXPONENT,
    INDEX,
    Vector,
    compute_parallax,
    project_to_reference,
    sample_nearest,
    unproject_pixel,
)
from core.rendering.surfel_splatting import (
    BACK_FACE_BIT,
    CONFIDENCE_LEVELS,
    DEPTH_SHIFT,
    INVERSE_DEPTH_SCALE,
    splat_references,
)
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

# Channels of the rendered geometry. All are 0 in the holes.
INVERSE_DEPTH = 0
CONFIDENCE = 1  # the surfels' source confidence
BACK_FACE = 2  # 1 where the references observe only the other side of the surface

SURFACE_THICKNESS = 0.04  # Layers within this fraction of the nearest depth are one surface.
OCCLUSION_RATIO = 1.05  # Depths further apart than this ratio are different surfaces.
SUPPORT_EXPONENT = 2  # of the similarity, in a reference's weight in the free-space test
SMOOTHING_RADIUS = 3
SMOOTHING_PADDING_VALUE = 1e6  # belongs to no surface

NEAREST, CONFLICT, WEIGHT_SUM, KEY_SUM, BACK_FACE_SUM, MAX_LEVEL, X, Y, Z = get_tile_offsets(9)


def render_geometry(
    reference_set: ReferenceSet, table: Tensor, intrinsics: Intrinsics, coarse: bool = False
) -> Float[Tensor, "3 h w"]:
    """`coarse` renders a quarter of the references' surfels."""
    size = intrinsics.height, intrinsics.width
    layers = splat_references(reference_set, table, intrinsics, coarse)
    merged, geometry = table.new_empty(2, 3, *size)
    _merge_layers.launch(
        get_tiled_shape(*size), layers, reference_set.occluder_depths, table, get_pinhole(intrinsics), merged
    )
    _close_cracks.launch(size, F.pad(merged, (1, 1, 1, 1), mode="replicate"), geometry)
    return geometry


@device_function
def _get_key(layers: Array, layer: int, row: int, column: int) -> float:
    """Return the scaled inverse depth of a z-buffer entry, which float32 holds exactly."""
    return to_float(np.int32(layers[layer, row, np.uint64(column)] >> DEPTH_SHIFT))


@device_function
def _unproject_key(pinhole: tuple[float, float, float, float], row: int, column: int, key: float) -> Vector:
    return unproject_pixel(pinhole, to_float(np.int32(column)), row, INVERSE_DEPTH_SCALE / max(key, 1.0))


@device_function
def _is_free_space(occluder_depths: Array, table: Array, layer: int, position: Vector) -> bool:
    """`position` comes from `project_to_reference`."""
    x, y, depth = position
    return (
        depth > 0.0
        and sample_nearest(occluder_depths[to_index(table[layer, INDEX])], x, y) > OCCLUSION_RATIO * depth
    )


@device_function
def _find_nearest_supported_key(
    layers: Array,
    occluder_depths: Array,
    table: Array,
    pinhole: tuple[float, float, float, float],
    row: int,
    column: int,
) -> float:
    """Skip a surfel if the references that observe its position as free space outweigh those that support it.

    Poses are never exact, so without this each additional reference would dilate the foreground.
    """
    nearest = 0.0
    for layer in range(len(table)):
        key = _get_key(layers, layer, row, column)
        if key <= nearest:
            continue
        point, violation_weight = _unproject_key(pinhole, row, column, key), 0.0
        for other_layer in range(len(table) if key >= OCCLUSION_RATIO * nearest else 0):
            other_key = _get_key(layers, other_layer, row, column)
            if other_key * OCCLUSION_RATIO < key:
                position = project_to_reference(table, other_layer, point)
                sign = 1.0 if _is_free_space(occluder_depths, table, other_layer, position) else 0.0
            else:
                is_measured = layers[other_layer, row, column] & CONFIDENCE_LEVELS == CONFIDENCE_LEVELS
                sign = -1.0 if is_measured and other_key < key * OCCLUSION_RATIO else 0.0
            if sign:
                violation_weight += sign * compute_parallax(table, other_layer, point)[1] ** SUPPORT_EXPONENT
        nearest = nearest if violation_weight > 0.0 else key
    return nearest


@kernel
def _merge_layers(
    task: Task,
    layers: Array,
    occluder_depths: Array,
    table: Array,
    pinhole: tuple[float, float, float, float],
    output: Array,
) -> None:
    layer_count, height, width = layers.shape
    tile = allocate_tile_buffer()
    for row in outer_range(task, height):
        for tile_index in middle_range(count_tiles(width)):
            start = tile_index * TILE_WIDTH
            lane_count = min(TILE_WIDTH, width - start)
            for lane in inner_range(lane_count):
                tile[NEAREST + lane] = tile[CONFLICT + lane] = tile[WEIGHT_SUM + lane] = 0.0
                tile[KEY_SUM + lane] = tile[BACK_FACE_SUM + lane] = tile[MAX_LEVEL + lane] = 0.0
            for layer in range(layer_count):
                for lane in inner_range(lane_count):
                    tile[NEAREST + lane] = max(
                        tile[NEAREST + lane], _get_key(layers, layer, row, start + lane)
                    )

            # Few pixels lie in a reference's free space, and only those need the scalar vote.
            for layer in range(layer_count):
                depth_sum = 0.0
                for lane in inner_range(lane_count):
                    nearest = tile[NEAREST + lane]
                    is_behind = _get_key(layers, layer, row, start + lane) * OCCLUSION_RATIO < nearest
                    x, y, z = project_to_reference(
                        table, layer, _unproject_key(pinhole, row, start + lane, nearest)
                    )
                    z = z if is_behind else 0.0
                    tile[X + lane], tile[Y + lane], tile[Z + lane] = x, y, z
                    depth_sum += z
                for lane in inner_range(lane_count if depth_sum else 0):
                    position = tile[X + lane], tile[Y + lane], tile[Z + lane]
                    if _is_free_space(occluder_depths, table, layer, position):
                        tile[CONFLICT + lane] = 1.0
            for lane in inner_range(lane_count):
                if tile[CONFLICT + lane]:
                    tile[NEAREST + lane] = _find_nearest_supported_key(
                        layers, occluder_depths, table, pinhole, row, start + lane
                    )

            for layer in range(layer_count):
                for lane in inner_range(lane_count):
                    nearest, key = tile[NEAREST + lane], _get_key(layers, layer, row, start + lane)
                    entry = layers[layer, row, np.uint64(start + lane)]
                    level = to_float(np.int32(entry & CONFIDENCE_LEVELS))
                    falloff = max(1.0 - abs(key - nearest) / (2.0 * SURFACE_THICKNESS * nearest + 1e-6), 0.0)
                    similarity = compute_parallax(
                        table, layer, _unproject_key(pinhole, row, start + lane, nearest)
                    )[1]
                    weight = falloff**4 * similarity**BLENDING_EXPONENT
                    weight *= 1.0 if level == to_float(CONFIDENCE_LEVELS) else 0.01
                    tile[WEIGHT_SUM + lane] += weight
                    tile[KEY_SUM + lane] += weight * key
                    tile[BACK_FACE_SUM + lane] += weight if np.int32(entry & BACK_FACE_BIT) else -weight
                    tile[MAX_LEVEL + lane] = max(tile[MAX_LEVEL + lane], level if falloff > 0.5 else 0.0)
            for lane in inner_range(lane_count):
                column = np.uint64(start + lane)
                output[INVERSE_DEPTH, row, column] = tile[KEY_SUM + lane] / (
                    tile[WEIGHT_SUM + lane] * INVERSE_DEPTH_SCALE + 1e-30
                )
                # Scaled by a little over 1 / CONFIDENCE_LEVELS, so that the top level is exactly 1.
                output[CONFIDENCE, row, column] = min(
                    tile[MAX_LEVEL + lane] / (to_float(CONFIDENCE_LEVELS) - 1e-4), 1.0
                )
                output[BACK_FACE, row, column] = 1.0 if tile[BACK_FACE_SUM + lane] > 0.0 else 0.0


@device_function
def _get_cross(padded: Array, row: int, column: int) -> tuple[float, float, float, float, float]:
    """Return a pixel of an image that is padded by 1, then its left, right, upper and lower neighbors."""
    return (
        padded[row + 1, column + 1],
        padded[row + 1, column],
        padded[row + 1, column + 2],
        padded[row, column + 1],
        padded[row + 2, column + 1],
    )


@kernel
def _close_cracks(task: Task, padded: Array, output: Array) -> None:
    """Fill one-pixel cracks, which would expose the background, and remove back-face speckles."""
    for row in outer_range(task, output.shape[1]):
        for column in inner_range(output.shape[2]):
            inverse_depth, left, right, above, below = _get_cross(padded[INVERSE_DEPTH], row, column)
            horizontal, vertical = min(left, right), min(above, below)
            confidence, left, right, above, below = _get_cross(padded[CONFIDENCE], row, column)
            if max(horizontal, vertical) > OCCLUSION_RATIO * inverse_depth:
                inverse_depth = max(horizontal, vertical)
                confidence = min(left, right) if horizontal > vertical else min(above, below)
            center, left, right, above, below = _get_cross(padded[BACK_FACE], row, column)
            is_back_face = (center + left + right + above + below > 2.0) & (inverse_depth > 0.0)
            output[INVERSE_DEPTH, row, column] = inverse_depth
            output[CONFIDENCE, row, column] = confidence
            output[BACK_FACE, row, column] = 1.0 if is_back_face else 0.0


def smooth_depth(inverse_depth: Float[Tensor, "1 h w"]) -> Float[Tensor, "1 h w"]:
    """Smooth within each surface, since sensor noise would distort straight lines in the images."""
    for row_step, column_step in (0, 1), (1, 0):
        padded = F.pad(inverse_depth[0], (SMOOTHING_RADIUS,) * 4, value=SMOOTHING_PADDING_VALUE)
        inverse_depth = padded.new_empty(inverse_depth.shape)
        _smooth_depth.launch(inverse_depth.shape[1:], padded, row_step, column_step, inverse_depth[0])
    return inverse_depth


@kernel
def _smooth_depth(task: Task, padded: Array, row_step: int, column_step: int, output: Array) -> None:
    for row in outer_range(task, output.shape[0]):
        for column in inner_range(output.shape[1]):
            y, x = row + SMOOTHING_RADIUS, column + SMOOTHING_RADIUS
            center = padded[y, x]
            total, total_weight = 3.0 * center, 3.0
            for distance in range(1, SMOOTHING_RADIUS + 1):
                # Opposite neighbors count only together, so that planes are preserved.
                pair = padded[y - distance * row_step, np.uint64(x - distance * column_step)]
                pair += padded[y + distance * row_step, np.uint64(x + distance * column_step)]
                is_same_surface = abs(pair - 2.0 * center) < SURFACE_THICKNESS * center
                weight = 3.0 - 0.75 * to_float(distance) if is_same_surface else 0.0
                total += weight * pair
                total_weight += 2.0 * weight
            output[row, column] = total / total_weight
