"""Coloring a depth image by sampling the references' images at their full resolution."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from core.geometry.intrinsics import Intrinsics
from core.image.bilinear import interpolate_bilinear, locate_neighbors
from core.rendering.exposure_compensation import map_to_image
from core.rendering.local_gains import compute_local_gains
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import compute_depth_gradient, get_pinhole
from core.rendering.reprojection import (
    BLENDING_EXPONENT,
    FROM_REFERENCE,
    IMAGE_SIZE,
    INDEX,
    Vector,
    compute_parallax,
    project_to_reference,
    sample_nearest,
    unproject_pixel,
)
from core.rendering.visibility import (
    DEPTH_TOLERANCE,
    compute_border_distance,
    compute_depth_gap,
    compute_feather,
    compute_visibility,
)
from core.runtime.kernels import (
    TILE_WIDTH,
    Array,
    Task,
    allocate_tile_buffer,
    count_tiles,
    device_function,
    floor_float,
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

MIN_VISIBILITY = 0.1
NEGLIGIBLE_WEIGHT_FRACTION = 0.01
FORESHORTENING_EXPONENT = 3  # A surface observed edge-on is sampled with blur.
NORMAL_RADIUS = 2

# A pixel's normal, its sample of the current reference, and its totals over the references so far.
NORMAL_X, NORMAL_Y, NORMAL_Z, X, Y, Z, ANGLE, WEIGHT, VISIBILITY = get_tile_offsets(9)
RED_SUM, GREEN_SUM, BLUE_SUM, ANGLE_SUM, WEIGHT_SUM, MAX_VISIBILITY, VIOLATION = get_tile_offsets(16)[9:]


@dataclass(frozen=True, eq=False)
class BlendedColor:
    color: Float[Tensor, "3 h w"]  # in the set's common exposure, 0 where no reference shows the point
    color_mask: Float[Tensor, "1 h w"]
    parallax: Float[Tensor, "1 h w"]  # the angle to the references' viewing rays, from 0 to 2
    free_space_violation: Float[Tensor, "1 h w"]  # the point lies in a reference's observed free space
    reference_fractions: Float[Tensor, " reference"]  # how much of the view each one colors, in table order


def blend_reference_colors(
    reference_set: ReferenceSet, table: Tensor, intrinsics: Intrinsics, depth: Float[Tensor, "h w"]
) -> BlendedColor:
    """Pixels whose `depth` is 0 get no color."""
    gains, fractions = compute_local_gains(reference_set, table, intrinsics, depth)
    padded_depth = F.pad(depth[None], (NORMAL_RADIUS,) * 4, mode="replicate")[0]
    packed_images = reference_set.images.view(torch.int32)[..., 0]
    output = depth.new_empty(6, *depth.shape)
    _blend_colors.launch(
        get_tiled_shape(*depth.shape),
        padded_depth,
        get_pinhole(intrinsics),
        table,
        reference_set.occluder_depths,
        packed_images,
        gains,
        output,
    )
    color, color_mask, parallax, violation = torch.split(output, [3, 1, 1, 1])
    return BlendedColor(color, color_mask, parallax, violation, fractions)


@device_function
def _get_point(
    padded_depth: Array, pinhole: tuple[float, float, float, float], row: int, column: int
) -> Vector:
    depth = padded_depth[row + NORMAL_RADIUS, np.uint64(column + NORMAL_RADIUS)]
    return unproject_pixel(pinhole, to_float(np.int32(column)), row, depth)


@device_function
def _compute_normal(
    padded_depth: Array, pinhole: tuple[float, float, float, float], row: int, column: int
) -> Vector:
    """Return the surface normal, scaled so that its dot product with the pixel's ray at depth 1 is 1."""
    fx, fy, cx, cy = pinhole
    y, x = row + NORMAL_RADIUS, np.uint64(column + NORMAL_RADIUS)
    left, center, right = (
        padded_depth[y, np.uint64(column)],
        padded_depth[y, x],
        padded_depth[y, np.uint64(column + 2 * NORMAL_RADIUS)],
    )
    above, below = padded_depth[row, x], padded_depth[y + NORMAL_RADIUS, x]
    scale = 1.0 / (center + 1e-6)
    gradient_x = compute_depth_gradient(left, center, right, NORMAL_RADIUS) * scale
    gradient_y = compute_depth_gradient(above, center, below, NORMAL_RADIUS) * scale
    offset = (to_float(np.int32(column)) - cx) * gradient_x + (to_float(row) - cy) * gradient_y
    return -fx * gradient_x, -fy * gradient_y, 1.0 + offset


@device_function
def _compute_foreshortening(table: Array, layer: int, point: Vector, normal: Vector) -> float:
    """Return the ratio of the surface's apparent area in the reference to that in the target, up to 1."""
    x = point[0] - table[layer, FROM_REFERENCE + 3]
    y = point[1] - table[layer, FROM_REFERENCE + 7]
    z = point[2] - table[layer, FROM_REFERENCE + 11]
    distance_ratio = math.sqrt(
        (point[0] ** 2 + point[1] ** 2 + point[2] ** 2) / (x * x + y * y + z * z + 1e-12)
    )
    return min(
        max((normal[0] * x + normal[1] * y + normal[2] * z) * distance_ratio / (point[2] + 1e-12), 0.1), 1.0
    )


@device_function
def _unpack_byte(pixel: int, channel: int) -> float:
    """`pixel` is RGBA in a little-endian int32."""
    return to_float(np.int32(np.int32(pixel >> 8 * channel) & 255))


@device_function
def _interpolate_channel(
    corners: tuple[int, int, int, int], channel: int, x_weight: float, y_weight: float
) -> float:
    values = (
        _unpack_byte(corners[0], channel),
        _unpack_byte(corners[1], channel),
        _unpack_byte(corners[2], channel),
        _unpack_byte(corners[3], channel),
    )
    return interpolate_bilinear(values, x_weight, y_weight)


@device_function
def _compute_min_weight(tile: Array, lane: int) -> float:
    weight_sum = tile[WEIGHT_SUM + lane]
    return NEGLIGIBLE_WEIGHT_FRACTION * weight_sum if tile[MAX_VISIBILITY + lane] > MIN_VISIBILITY else 0.0


@kernel
def _blend_colors(
    task: Task,
    padded_depth: Array,
    pinhole: tuple[float, float, float, float],
    table: Array,
    occluder_depths: Array,
    images: Array,
    gains: Array,
    output: Array,
) -> None:
    """Each pass over a reference is skipped if the previous one left it no weight in the whole tile."""
    height, width = output.shape[1:]
    tile = allocate_tile_buffer()
    for row in outer_range(task, height):
        gain_y = (to_float(row) + 0.5) * to_float(gains.shape[2]) / to_float(height) - 0.5
        gain_top, gain_bottom, gain_weight = locate_neighbors(gain_y, to_float(gains.shape[2] - 1))
        for tile_index in middle_range(count_tiles(width)):
            start = tile_index * TILE_WIDTH
            lane_count = min(TILE_WIDTH, width - start)
            for lane in inner_range(lane_count):
                normal = _compute_normal(padded_depth, pinhole, row, start + lane)
                tile[NORMAL_X + lane], tile[NORMAL_Y + lane], tile[NORMAL_Z + lane] = normal
                tile[RED_SUM + lane] = tile[GREEN_SUM + lane] = tile[BLUE_SUM + lane] = tile[
                    ANGLE_SUM + lane
                ] = 0.0
                tile[WEIGHT_SUM + lane] = tile[MAX_VISIBILITY + lane] = tile[VIOLATION + lane] = 0.0

            for layer in range(len(table)):
                total_weight = 0.0
                for lane in inner_range(lane_count):
                    point = _get_point(padded_depth, pinhole, row, start + lane)
                    x, y, z = project_to_reference(table, layer, point)
                    angle, similarity = compute_parallax(table, layer, point)
                    weight = similarity**BLENDING_EXPONENT
                    is_used = (point[2] > 0.0) & (z > 0.0) & (weight > _compute_min_weight(tile, lane))
                    tile[X + lane], tile[Y + lane], tile[Z + lane], tile[ANGLE + lane] = x, y, z, angle
                    tile[WEIGHT + lane] = weight = weight if is_used else 0.0
                    total_weight += weight
                if total_weight == 0.0:
                    continue

                total_weight, index = 0.0, to_index(table[layer, INDEX])
                for lane in inner_range(lane_count):
                    x, y, weight = tile[X + lane], tile[Y + lane], tile[WEIGHT + lane]
                    occluder_depth = sample_nearest(occluder_depths[index], x, y)
                    gap = compute_depth_gap(
                        occluder_depth, tile[Z + lane], tile[ANGLE + lane], DEPTH_TOLERANCE
                    )
                    violation = min(gap - 1.0, 1.0) if (occluder_depth > 0.0) & (weight > 0.0) else 0.0
                    tile[VIOLATION + lane] = max(tile[VIOLATION + lane], violation)
                    tile[VISIBILITY + lane] = visibility = compute_visibility(gap)
                    distance_x, distance_y = compute_border_distance(table, layer, x, y)
                    point = _get_point(padded_depth, pinhole, row, start + lane)
                    normal = tile[NORMAL_X + lane], tile[NORMAL_Y + lane], tile[NORMAL_Z + lane]
                    weight *= visibility * compute_feather(distance_x, distance_y)
                    weight *= _compute_foreshortening(table, layer, point, normal) ** FORESHORTENING_EXPONENT
                    tile[WEIGHT + lane] = weight = weight if weight > _compute_min_weight(tile, lane) else 0.0
                    total_weight += weight
                if total_weight == 0.0:
                    continue

                image = images[index]
                for lane in inner_range(lane_count):
                    x, y = map_to_image(table, layer, tile[X + lane], tile[Y + lane])
                    left, right, x_weight = locate_neighbors(x, table[layer, IMAGE_SIZE] - 1.0)
                    top, bottom, y_weight = locate_neighbors(y, table[layer, IMAGE_SIZE + 1] - 1.0)
                    corners = image[top, left], image[top, right], image[bottom, left], image[bottom, right]
                    is_usable = (
                        _interpolate_channel(
                            corners, 3, floor_float(x_weight + 0.5), floor_float(y_weight + 0.5)
                        )
                        > 127.0
                    )
                    weight, column = tile[WEIGHT + lane], np.uint64(start + lane)
                    weight = weight if is_usable else 0.0
                    for channel in range(3):
                        gain = gains[layer, channel, gain_top, column]
                        gain += (gains[layer, channel, gain_bottom, column] - gain) * gain_weight
                        value = _interpolate_channel(corners, channel, x_weight, y_weight)
                        tile[RED_SUM + channel * TILE_WIDTH + lane] += weight * gain * value
                    tile[ANGLE_SUM + lane] += weight * tile[ANGLE + lane]
                    tile[WEIGHT_SUM + lane] += weight
                    visibility = tile[VISIBILITY + lane]
                    tile[MAX_VISIBILITY + lane] = max(
                        tile[MAX_VISIBILITY + lane], visibility if weight > 0.0 else 0.0
                    )

            for lane in inner_range(lane_count):
                is_visible, column = tile[MAX_VISIBILITY + lane] > MIN_VISIBILITY, np.uint64(start + lane)
                scale = (1.0 if is_visible else 0.0) / (tile[WEIGHT_SUM + lane] + 1e-30)
                for channel in range(3):
                    output[channel, row, column] = tile[RED_SUM + channel * TILE_WIDTH + lane] * scale / 255.0
                output[3, row, column] = 1.0 if is_visible else 0.0
                output[4, row, column] = tile[ANGLE_SUM + lane] * scale
                output[5, row, column] = tile[VIOLATION + lane]
