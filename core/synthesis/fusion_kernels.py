"""The kernels of multiview fusion. Each updates, or reads the neighbors of, the one view `view`.

All views share the array `pixels` (channel, pixel), one after another in row-major order. `layouts` holds
the first pixel index, width and height of each. `neighbors` and the flattened matrices are this view's
rows of a CovisibilityGraph.
"""

from __future__ import annotations

import numpy as np

from core.geometry.projection import NEAR_PLANE_METERS
from core.image.bilinear import interpolate_bilinear, locate_neighbors
from core.rendering.reprojection import transform_vector
from core.runtime.kernels import (
    TILE_WIDTH,
    Array,
    Index,
    Task,
    allocate_tile_buffer,
    atomic_max,
    count_tiles,
    device_function,
    get_tile_offsets,
    inner_range,
    kernel,
    middle_range,
    outer_range,
    to_float,
    to_index,
)
from core.synthesis.covisibility import MAX_NEIGHBOR_COUNT

# Channels of `pixels`.
RED, GREEN, BLUE, DEPTH, DEPTH_WEIGHT, COLOR_WEIGHT, MEASURED, DETAIL_ANCHOR = range(8)
# Planes of `samples` (plane, neighbor, pixel).
SAMPLE_VALUE, SAMPLE_WEIGHT = range(2)

# A sample is rejected if neighbor_depth / reprojected_depth is outside this range. Lower ratios indicate
# occlusion.
MIN_DEPTH_RATIO, MAX_DEPTH_RATIO = 0.86, 1.7
MIN_CONFLICT_RATIO = 1.01
DEPTH_BANDWIDTH = 0.06  # Depths within about this fraction of the weighted median are averaged.
SURFACE_TOLERANCE = 0.03  # Colors are compared where the depths agree to within this fraction.
COLOR_BANDWIDTH = 0.3  # Colors that differ by much more than this belong to different objects.
FEATHER_FRACTION = 0.05  # A neighbor's color weight fades out over this fraction of its size, to hide seams.
OWN_COLOR_WEIGHT = 0.5

# A pixel's depth, or 0 if it is measured; then its position and depth in another image, or 0 outside that.
OWN_DEPTH, X, Y, Z = get_tile_offsets(4)
TOTAL_WEIGHT, CUMULATIVE_WEIGHT, MEDIAN, VALUE_SUM, WEIGHT_SUM, RED_SUM, GREEN_SUM, BLUE_SUM = (
    get_tile_offsets(12)[4:]
)
# Each has a channel for the view's own depth, and one for each neighbor's.
RATIOS, WEIGHTS = get_tile_offsets(12 + 2 * (MAX_NEIGHBOR_COUNT + 1))[12 :: MAX_NEIGHBOR_COUNT + 1]


@device_function
def _load_inpainted_depths(tile: Array, pixels: Array, first_pixel: int, lane_count: int) -> bool:
    """Write OWN_DEPTH, and return whether any pixel is inpainted."""
    total = 0.0
    for lane in inner_range(lane_count):
        pixel = np.uint64(first_pixel + lane)
        depth = pixels[DEPTH, pixel]
        tile[OWN_DEPTH + lane] = depth = 0.0 if pixels[MEASURED, pixel] > 0.0 else depth
        total += depth
    return total > 0.0


@device_function
def _reproject_tile(
    tile: Array,
    matrices: Array,
    slot: int,
    source_layout: Array,
    target_layout: Array,
    row: int,
    start: int,
    lane_count: int,
) -> bool:
    """Write X, Y and Z from OWN_DEPTH, with pixel centers at 0.5. Return whether any point is inside."""
    width, height = to_float(target_layout[1]), to_float(target_layout[2])
    ndc_y, total = (2.0 * to_float(row) + 1.0) / to_float(source_layout[2]) - 1.0, 0.0
    ndc_step = 2.0 / to_float(source_layout[1])
    for lane in inner_range(lane_count):
        ndc_x, depth = (to_float(np.int32(start + lane)) + 0.5) * ndc_step - 1.0, tile[OWN_DEPTH + lane]
        x, y, z = transform_vector(matrices, slot, 0, ndc_x * depth, ndc_y * depth, depth, 1.0)
        scale = 0.5 / max(z, NEAR_PLANE_METERS)
        x, y = (x * scale + 0.5) * width, (y * scale + 0.5) * height
        is_inside = (depth > 0.0) & (z > NEAR_PLANE_METERS) & (min(x, y) >= 0.0) & (x < width) & (y < height)
        z = z if is_inside else 0.0
        tile[X + lane], tile[Y + lane], tile[Z + lane] = x, y, z
        total += z
    return total > 0.0


@device_function
def _get_pixel_offset(tile: Array, lane: int, width: Index) -> Index:
    return to_index(tile[Y + lane]) * np.uint64(width) + to_index(tile[X + lane])


@device_function
def _compute_gaussian(deviation: float) -> float:
    """Approximate exp(-deviation**2) by a polynomial with compact support."""
    return max(0.0, 1.0 - 0.25 * deviation * deviation) ** 4


@kernel
def splat_neighbors(
    task: Task,
    view: int,
    pixels: Array,
    layouts: Array,
    neighbors: Array,
    view_from_neighbor: Array,
    samples: Array,
) -> None:
    """Z-buffer each neighbor's inpainted points into zeroed `samples`, as inverse depth and weight."""
    tile = allocate_tile_buffer()
    for slot in outer_range(task, len(neighbors)):
        if neighbors[slot] < 0:
            continue
        layout = layouts[neighbors[slot]]
        for row in middle_range(layout[2]):
            for start in range(0, layout[1], TILE_WIDTH):
                first_pixel, lane_count = (
                    layout[0] + row * layout[1] + start,
                    min(TILE_WIDTH, layout[1] - start),
                )
                if not (
                    _load_inpainted_depths(tile, pixels, first_pixel, lane_count)
                    and _reproject_tile(
                        tile, view_from_neighbor, slot, layout, layouts[view], row, start, lane_count
                    )
                ):
                    continue
                for lane in inner_range(lane_count):
                    if tile[Z + lane] > 0.0:
                        target = _get_pixel_offset(tile, lane, layouts[view, 1])
                        atomic_max(samples, (SAMPLE_VALUE, slot, target), 1.0 / tile[Z + lane])
                        atomic_max(
                            samples, (SAMPLE_WEIGHT, slot, target), pixels[DEPTH_WEIGHT, first_pixel + lane]
                        )


@device_function
def _compute_robust_means(tile: Array, sample_count: int, lane_count: int) -> None:
    """Write VALUE_SUM and WEIGHT_SUM over the RATIOS that lie near their weighted median."""
    offsets = range(0, sample_count * TILE_WIDTH, TILE_WIDTH)
    for lane in inner_range(lane_count):
        tile[MEDIAN + lane], tile[VALUE_SUM + lane], tile[WEIGHT_SUM + lane] = MAX_DEPTH_RATIO * 1e3, 0.0, 0.0
    for offset in offsets:
        for lane in inner_range(lane_count):
            tile[X + lane], tile[CUMULATIVE_WEIGHT + lane] = tile[RATIOS + offset + lane], 0.0
        for other_offset in offsets:
            for lane in inner_range(lane_count):
                weight = tile[WEIGHTS + other_offset + lane]
                tile[CUMULATIVE_WEIGHT + lane] += (
                    weight if tile[RATIOS + other_offset + lane] <= tile[X + lane] else 0.0
                )
        for lane in inner_range(lane_count):
            median, is_upper = (
                tile[MEDIAN + lane],
                2.0 * tile[CUMULATIVE_WEIGHT + lane] >= tile[TOTAL_WEIGHT + lane],
            )
            tile[MEDIAN + lane] = min(median, tile[X + lane] if is_upper else median)
    for offset in offsets:
        for lane in inner_range(lane_count):
            ratio, median = tile[RATIOS + offset + lane], tile[MEDIAN + lane]
            weight = tile[WEIGHTS + offset + lane] * _compute_gaussian(
                (ratio - median) / (median * DEPTH_BANDWIDTH)
            )
            tile[VALUE_SUM + lane] += weight * ratio
            tile[WEIGHT_SUM + lane] += weight


@kernel
def fuse_depth(
    task: Task,
    view: int,
    pixels: Array,
    layouts: Array,
    neighbors: Array,
    neighbor_from_view: Array,
    samples: Array,
    fused_depth: Array,
) -> None:
    """Write the robust mean of each inpainted pixel's own depth and its neighbors' to `fused_depth`.

    `samples` holds the output of `splat_neighbors`.
    """
    tile, layout = allocate_tile_buffer(), layouts[view]
    for row in outer_range(task, layout[2]):
        for tile_index in middle_range(count_tiles(layout[1])):
            start = tile_index * TILE_WIDTH
            first_pixel, lane_count = row * layout[1] + start, min(TILE_WIDTH, layout[1] - start)
            for lane in inner_range(lane_count):
                pixel = np.uint64(layout[0] + first_pixel + lane)
                fused_depth[np.uint64(first_pixel + lane)] = pixels[DEPTH, pixel]
                tile[RATIOS + lane] = 1.0
                tile[WEIGHTS + lane] = tile[TOTAL_WEIGHT + lane] = pixels[DEPTH_WEIGHT, pixel]
            if not _load_inpainted_depths(tile, pixels, layout[0] + first_pixel, lane_count):
                continue
            sample_count = 1
            for slot in range(len(neighbors)):
                if neighbors[slot] < 0:
                    break
                other_layout = layouts[neighbors[slot]]
                if _reproject_tile(
                    tile, neighbor_from_view, slot, layout, other_layout, row, start, lane_count
                ):
                    for lane in inner_range(lane_count):
                        if tile[Z + lane] > 0.0:  # X and Y become the neighbor's depth and weight.
                            source = np.uint64(other_layout[0]) + _get_pixel_offset(
                                tile, lane, other_layout[1]
                            )
                            tile[X + lane], tile[Y + lane] = (
                                pixels[DEPTH, source],
                                pixels[DEPTH_WEIGHT, source],
                            )
                offset, total_weight = sample_count * TILE_WIDTH, 0.0
                for lane in inner_range(lane_count):
                    depth, other_depth, weight = tile[Z + lane], tile[X + lane], tile[Y + lane]
                    ratio = other_depth / max(depth, NEAR_PLANE_METERS) if depth > 0.0 else 1.0
                    weight = (
                        weight
                        if (depth > 0.0) & (ratio > MIN_DEPTH_RATIO) & (ratio < MAX_DEPTH_RATIO)
                        else 0.0
                    )
                    # That ratio holds only for a surface that faces both cameras. A splatted point is exact.
                    pixel = np.uint64(first_pixel + lane)
                    inverse_ratio = samples[SAMPLE_VALUE, slot, pixel] * tile[OWN_DEPTH + lane]
                    splatted_weight = samples[SAMPLE_WEIGHT, slot, pixel]
                    is_nearer = (inverse_ratio > MIN_CONFLICT_RATIO) & (inverse_ratio < 1.0 / MIN_DEPTH_RATIO)
                    is_farther = (inverse_ratio > 0.0) & (inverse_ratio < 1.0) & (ratio > MIN_CONFLICT_RATIO)
                    weight = splatted_weight if is_nearer else weight
                    tile[RATIOS + offset + lane] = (
                        1.0 / max(inverse_ratio, 1e-6) if is_nearer | is_farther else ratio
                    )
                    tile[WEIGHTS + offset + lane] = weight
                    tile[TOTAL_WEIGHT + lane] += weight
                    total_weight += weight
                sample_count += total_weight > 0.0
            if sample_count > 1:
                _compute_robust_means(tile, sample_count, lane_count)
                for lane in inner_range(lane_count):
                    if (tile[OWN_DEPTH + lane] > 0.0) & (tile[WEIGHT_SUM + lane] > 0.0):
                        mean_ratio = tile[VALUE_SUM + lane] / tile[WEIGHT_SUM + lane]
                        fused_depth[np.uint64(first_pixel + lane)] = tile[OWN_DEPTH + lane] * mean_ratio


@device_function
def _compute_median(first: float, second: float, third: float) -> float:
    return max(min(first, second), min(max(first, second), third))


@device_function
def _filter_depth(depth: Array, row: int, column: int, width: int, height: int) -> float:
    """Return the median of the row medians of a 3 x 3 window, which removes outliers and keeps edges."""
    top, middle, bottom = max(row - 1, 0) * width, row * width, min(row + 1, height - 1) * width
    left, right = max(column - 1, 0), min(column + 1, width - 1)
    return _compute_median(
        _compute_median(depth[top + left], depth[top + column], depth[top + right]),
        _compute_median(depth[middle + left], depth[middle + column], depth[middle + right]),
        _compute_median(depth[bottom + left], depth[bottom + column], depth[bottom + right]),
    )


@device_function
def _sample_channel(
    pixels: Array, channel: int, corners: tuple[int, int, int, int], x_weight: float, y_weight: float
) -> float:
    values = (
        pixels[channel, corners[0]],
        pixels[channel, corners[1]],
        pixels[channel, corners[2]],
        pixels[channel, corners[3]],
    )
    return interpolate_bilinear(values, x_weight, y_weight)


@device_function
def _accumulate_color(tile: Array, lane: int, pixels: Array, pixel: Index, layout: Array) -> None:
    """Add the weighted color difference from `pixel` to the image at `layout`, if they show one surface."""
    start, width = np.uint64(layout[0]), np.uint64(layout[1])
    source = start + _get_pixel_offset(tile, lane, width)
    if abs(pixels[DEPTH, source] - tile[Z + lane]) >= SURFACE_TOLERANCE * pixels[DEPTH, source]:
        return
    left, right, x_weight = locate_neighbors(tile[X + lane] - 0.5, to_float(layout[1] - 1))
    top, bottom, y_weight = locate_neighbors(tile[Y + lane] - 0.5, to_float(layout[2] - 1))
    top_start, bottom_start = start + top * width, start + bottom * width
    corners = top_start + left, top_start + right, bottom_start + left, bottom_start + right
    red = _sample_channel(pixels, RED, corners, x_weight, y_weight) - pixels[RED, pixel]
    green = _sample_channel(pixels, GREEN, corners, x_weight, y_weight) - pixels[GREEN, pixel]
    blue = _sample_channel(pixels, BLUE, corners, x_weight, y_weight) - pixels[BLUE, pixel]
    u, v = tile[X + lane] / to_float(layout[1]), tile[Y + lane] / to_float(layout[2])
    feather = min(1.0, min(min(u, 1.0 - u), min(v, 1.0 - v)) / FEATHER_FRACTION)
    similarity = _compute_gaussian((abs(red) + abs(green) + abs(blue)) / (3.0 * COLOR_BANDWIDTH))
    weight = pixels[COLOR_WEIGHT, source] * feather * feather * similarity
    tile[RED_SUM + lane] += weight * red
    tile[GREEN_SUM + lane] += weight * green
    tile[BLUE_SUM + lane] += weight * blue
    tile[WEIGHT_SUM + lane] += weight


@kernel
def store_depth_and_fuse_color(
    task: Task,
    view: int,
    pixels: Array,
    layouts: Array,
    neighbors: Array,
    neighbor_from_view: Array,
    fused_depth: Array,
    color_change: Array,
) -> None:
    """Store `fused_depth`, median-filtered, in `pixels`.

    Then write to `color_change` the step from each inpainted pixel's color to the weighted mean of the
    neighbors' colors on the same surface.
    """
    tile, layout = allocate_tile_buffer(), layouts[view]
    for row in outer_range(task, layout[2]):
        for tile_index in middle_range(count_tiles(layout[1])):
            start = tile_index * TILE_WIDTH
            first_pixel, lane_count = layout[0] + row * layout[1] + start, min(TILE_WIDTH, layout[1] - start)
            for lane in inner_range(lane_count):
                tile[RED_SUM + lane] = tile[GREEN_SUM + lane] = tile[BLUE_SUM + lane] = 0.0
                tile[WEIGHT_SUM + lane] = (
                    OWN_COLOR_WEIGHT * pixels[DEPTH_WEIGHT, np.uint64(first_pixel + lane)] + 1e-6
                )
            if neighbors[0] >= 0 and _load_inpainted_depths(tile, pixels, first_pixel, lane_count):
                for lane in inner_range(lane_count):
                    if tile[OWN_DEPTH + lane] > 0.0:
                        depth = _filter_depth(fused_depth, row, start + lane, layout[1], layout[2])
                        pixels[DEPTH, first_pixel + lane] = tile[OWN_DEPTH + lane] = depth
                for slot in range(len(neighbors)):
                    if neighbors[slot] < 0:
                        break
                    other_layout = layouts[neighbors[slot]]
                    if _reproject_tile(
                        tile, neighbor_from_view, slot, layout, other_layout, row, start, lane_count
                    ):
                        for lane in inner_range(lane_count):
                            if tile[Z + lane] > 0.0:
                                _accumulate_color(
                                    tile, lane, pixels, np.uint64(first_pixel + lane), other_layout
                                )
            for channel in range(3):
                for lane in inner_range(lane_count):
                    change = tile[RED_SUM + channel * TILE_WIDTH + lane] / tile[WEIGHT_SUM + lane]
                    color_change[channel, np.uint64(first_pixel - layout[0] + lane)] = change
