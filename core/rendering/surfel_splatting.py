"""Splatting each reference, as oriented surfels, into its own z-buffer."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from core.geometry.intrinsics import Intrinsics
from core.geometry.projection import NEAR_PLANE_METERS
from core.rendering.reference_set import COARSE_STRIDE, ReferenceSet
from core.rendering.reference_view import DEPTH, DEPTH_GRADIENT, NORMAL, SOURCE_CONFIDENCE, VALID, get_pinhole
from core.rendering.reprojection import (
    FROM_REFERENCE,
    INDEX,
    ROTATION,
    SURFACE_SIZE,
    compute_parallax,
    transform_vector,
)
from core.runtime.kernels import (
    TILE_WIDTH,
    Array,
    Task,
    allocate_tile_buffer,
    atomic_max,
    device_function,
    floor_float,
    get_tile_offsets,
    inner_range,
    kernel,
    middle_range,
    outer_range,
    to_float,
    to_index,
)

if TYPE_CHECKING:
    from jaxtyping import Int32

FOOTPRINT_MARGIN = 0.55  # half a surfel's side, in its reference's pixels; above 0.5 against cracks
MAX_FOOTPRINT_RADIUS = 24.0  # target pixels
BACK_FACE_COSINE = 0.1
MAX_COMPLETED_PARALLAX = 0.3

# A z-buffer entry packs inverse depth, the back-face bit and 7 bits of confidence into an int32.
INVERSE_DEPTH_SCALE = 2.0**18
DEPTH_SHIFT = 8
BACK_FACE_BIT = 128
CONFIDENCE_LEVELS = 127

# A surfel's pixel bounds, its scaled inverse depth at their top left with its slopes, and its low bits.
LEFT, RIGHT, TOP, BOTTOM, KEY, STEP_U, STEP_V, FLAGS = get_tile_offsets(8)


def splat_references(
    reference_set: ReferenceSet, table: Tensor, intrinsics: Intrinsics, coarse: bool
) -> Int32[Tensor, "layer h w"]:
    surfaces = reference_set.coarse_surfaces if coarse else reference_set.surfaces
    layers = torch.zeros(
        len(table), intrinsics.height, intrinsics.width, dtype=torch.int32, device=surfaces.device
    )
    shape, stride = (len(table), surfaces.shape[2], TILE_WIDTH), COARSE_STRIDE if coarse else 1
    _splat_surfels.launch(shape, surfaces, table, get_pinhole(intrinsics), to_float(stride), layers)
    return layers


@device_function
def _get_pixel_range(center: float, radius: float, length: float) -> tuple[float, float]:
    """Return the start and stop of the pixel centers within `radius`, clamped to the image."""
    return floor_float(min(max(center - radius + 1.0, 0.0), length)), floor_float(
        min(max(center + radius + 1.0, 0.0), length)
    )


@kernel
def _splat_surfels(
    task: Task,
    surfaces: Array,
    table: Array,
    pinhole: tuple[float, float, float, float],
    stride: float,
    layers: Array,
) -> None:
    fx, fy, cx, cy = pinhole
    height, width = to_float(layers.shape[1]), to_float(layers.shape[2])
    tile = allocate_tile_buffer()
    for layer in outer_range(task, len(table)):
        surface = surfaces[to_index(table[layer, INDEX])]
        origin_x, origin_y, origin_z = transform_vector(table, layer, FROM_REFERENCE, 0.0, 0.0, 0.0, 1.0)
        right_x, right_y, right_z = transform_vector(table, layer, FROM_REFERENCE, 1.0, 0.0, 0.0, 0.0)
        down_x, down_y, down_z = transform_vector(table, layer, FROM_REFERENCE, 0.0, 1.0, 0.0, 0.0)
        column_count = int((table[layer, SURFACE_SIZE] + stride - 0.5) / stride)
        for row in middle_range(int((table[layer, SURFACE_SIZE + 1] + stride - 0.5) / stride)):
            for start in range(0, column_count, TILE_WIDTH):
                lane_count = min(TILE_WIDTH, column_count - start)
                for lane in inner_range(lane_count):
                    column = np.uint64(start + lane)
                    confidence, depth = surface[SOURCE_CONFIDENCE, row, column], surface[DEPTH, row, column]
                    ray_x, ray_y, ray_z = transform_vector(
                        table,
                        layer,
                        FROM_REFERENCE,
                        to_float(np.int32(column)) * stride,
                        to_float(row) * stride,
                        1.0,
                        0.0,
                    )
                    x, y, z = origin_x + depth * ray_x, origin_y + depth * ray_y, origin_z + depth * ray_z
                    # The error of a completed depth shows in proportion to the parallax.
                    is_reliable = (surface[VALID, row, column] > 0.0) | (
                        compute_parallax(table, layer, (x, y, z))[0] <= MAX_COMPLETED_PARALLAX
                    )
                    is_drawn = is_reliable & (confidence > 0.0) & (z >= NEAR_PLANE_METERS)
                    inverse_depth = 1.0 / max(z, NEAR_PLANE_METERS)
                    slope_x, slope_y = x * inverse_depth, y * inverse_depth
                    u, v = fx * slope_x + cx, fy * slope_y + cy

                    # The Jacobian of the projection gives the surfel's footprint.
                    gradient_x = surface[DEPTH_GRADIENT, row, column]
                    gradient_y = surface[DEPTH_GRADIENT + 1, row, column]
                    dz_dx, dz_dy = depth * right_z + gradient_x * ray_z, depth * down_z + gradient_y * ray_z
                    du_dx = depth * right_x + gradient_x * ray_x - slope_x * dz_dx
                    du_dy = depth * down_x + gradient_y * ray_x - slope_x * dz_dy
                    dv_dx = depth * right_y + gradient_x * ray_y - slope_y * dz_dx
                    dv_dy = depth * down_y + gradient_y * ray_y - slope_y * dz_dy
                    scale = FOOTPRINT_MARGIN * stride * inverse_depth
                    radius_u = min((abs(du_dx) + abs(du_dy)) * fx * scale, MAX_FOOTPRINT_RADIUS)
                    radius_v = min((abs(dv_dx) + abs(dv_dy)) * fy * scale, MAX_FOOTPRINT_RADIUS)
                    left, right = _get_pixel_range(u, radius_u, width)
                    top, bottom = _get_pixel_range(v, radius_v, height)
                    tile[LEFT + lane], tile[TOP + lane], tile[BOTTOM + lane] = left, top, bottom
                    tile[RIGHT + lane] = right if is_drawn & (left < right) & (top < bottom) else 0.0

                    normal_x, normal_y, normal_z = transform_vector(
                        table,
                        layer,
                        ROTATION,
                        surface[NORMAL, row, column],
                        surface[NORMAL + 1, row, column],
                        surface[NORMAL + 2, row, column],
                        0.0,
                    )
                    cosine = normal_x * slope_x + normal_y * slope_y + normal_z
                    back_face = to_float(BACK_FACE_BIT) if cosine > BACK_FACE_COSINE else 0.0
                    tile[FLAGS + lane] = confidence * to_float(CONFIDENCE_LEVELS) + 0.5 + back_face
                    # Inverse depth is linear over the surfel's plane. Seen edge-on, that slope is unreliable.
                    key = inverse_depth * INVERSE_DEPTH_SCALE
                    tilt = key * cosine / (cosine * cosine + 0.01)
                    step_u, step_v = tilt * normal_x / fx, tilt * normal_y / fy
                    tile[KEY + lane] = key + (left - u) * step_u + (top - v) * step_v
                    tile[STEP_U + lane], tile[STEP_V + lane] = step_u, step_v

                for lane in inner_range(lane_count):
                    if tile[RIGHT + lane] == 0.0:
                        continue
                    flags, row_key = int(tile[FLAGS + lane]), tile[KEY + lane]
                    # While loops, since LLVM would vectorize ranges that mostly have 1 or 2 iterations.
                    target_y = tile[TOP + lane]
                    while target_y < tile[BOTTOM + lane]:
                        target_x, key = tile[LEFT + lane], row_key
                        while target_x < tile[RIGHT + lane]:
                            pixel = layer, to_index(target_y), to_index(target_x)
                            atomic_max(layers, pixel, (int(key) << DEPTH_SHIFT) + flags)
                            target_x, key = target_x + 1.0, key + tile[STEP_U + lane]
                        target_y, row_key = target_y + 1.0, row_key + tile[STEP_V + lane]
