"""Smooth gains that bring each reference to a broad blend of all: one gain cannot undo vignetting."""

from __future__ import annotations

from typing import TYPE_CHECKING

from torch import Tensor

from core.geometry.intrinsics import Intrinsics
from core.image.filters import resize_by_matrices
from core.rendering.exposure_compensation import map_to_image
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import get_pinhole
from core.rendering.reprojection import (
    BLENDING_EXPONENT,
    INDEX,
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
from core.runtime.kernels import Array, Task, inner_range, kernel, middle_range, outer_range, to_float

if TYPE_CHECKING:
    from jaxtyping import Float

LOCAL_GAIN_DEPTH_TOLERANCE = 0.2  # Seams are most visible where reference depths differ.
MAX_HUE_DIFFERENCE = 0.08
GRID_HEIGHT, GRID_WIDTH = 36, 48
GAIN_CELL_SIZE = 4  # grid samples along a side of one cell of the local gains
# Channels of `sample_grid`: a reference's color, the blend of all, its visibility, and its blending weight.
GRID_COLOR, GRID_BLEND, GRID_VISIBILITY, GRID_WEIGHT = 0, 3, 6, 7
GRID_CHANNEL_COUNT = 8


def compute_local_gains(
    reference_set: ReferenceSet, table: Tensor, intrinsics: Intrinsics, depth: Float[Tensor, "h w"]
) -> tuple[Float[Tensor, "reference 3 cell_row w"], Float[Tensor, " reference"]]:
    """Return the gains, and the fraction of the view that each reference colors, both in table order."""
    sample_grid = depth.new_empty(len(table), GRID_HEIGHT, GRID_WIDTH, GRID_CHANNEL_COUNT)
    row_count, column_count = GRID_HEIGHT // GAIN_CELL_SIZE, GRID_WIDTH // GAIN_CELL_SIZE
    gains = depth.new_empty(len(table), 3, row_count, column_count)
    _sample_references.launch(
        (GRID_HEIGHT, GRID_WIDTH),
        depth,
        get_pinhole(intrinsics),
        table,
        reference_set.occluder_depths,
        reference_set.images,
        reference_set.gains,
        sample_grid,
    )
    _fit_gains.launch((len(table), row_count, column_count), sample_grid, table, reference_set.gains, gains)
    return resize_by_matrices(gains, (row_count, depth.shape[1])), sample_grid[..., GRID_WEIGHT].mean((1, 2))


@kernel
def _sample_references(
    task: Task,
    depth: Array,
    pinhole: tuple[float, float, float, float],
    table: Array,
    occluder_depths: Array,
    images: Array,
    gains: Array,
    sample_grid: Array,
) -> None:
    """At a sparse grid of pixels, compare each reference's color with a broad blend of all."""
    for grid_row in outer_range(task, GRID_HEIGHT):
        row = (2 * grid_row + 1) * depth.shape[0] // (2 * GRID_HEIGHT)
        for grid_column in inner_range(GRID_WIDTH):
            column = (2 * grid_column + 1) * depth.shape[1] // (2 * GRID_WIDTH)
            point = unproject_pixel(pinhole, column, row, depth[row, column])
            best_layer, total_weight = 0, 1e-20
            for layer in range(len(table)):
                sample, index = sample_grid[layer, grid_row, grid_column], int(table[layer, INDEX])
                for channel in range(GRID_CHANNEL_COUNT):
                    sample[channel] = 0
                x, y, z = project_to_reference(table, layer, point)
                if z == 0.0 or point[2] == 0.0:
                    continue
                image_x, image_y = map_to_image(table, layer, x, y)
                pixel = images[index, int(image_y + 0.5), int(image_x + 0.5)]
                if pixel[3] == 0:
                    continue
                angle, similarity = compute_parallax(table, layer, point)
                weight = similarity**BLENDING_EXPONENT
                occluder_depth = sample_nearest(occluder_depths[index], x, y)
                distance_x, distance_y = compute_border_distance(table, layer, x, y)
                weight *= compute_feather(distance_x, distance_y)
                weight *= compute_visibility(compute_depth_gap(occluder_depth, z, angle, DEPTH_TOLERANCE))
                total_weight += weight
                for channel in range(3):
                    sample[GRID_COLOR + channel] = (
                        to_float(pixel[channel]) / 255.0 * gains[index, channel] + 0.05
                    )
                sample[GRID_WEIGHT] = weight
                sample[GRID_VISIBILITY] = compute_visibility(
                    compute_depth_gap(occluder_depth, z, angle, LOCAL_GAIN_DEPTH_TOLERANCE)
                )
                centrality = distance_x * (2.0 - distance_x) * distance_y * (2.0 - distance_y)
                # Holds the weight in the broad blend until that blend is known.
                sample[GRID_BLEND] = (centrality**2 + 0.01) / (angle + 0.01) ** 2
                if sample[GRID_VISIBILITY] > sample_grid[best_layer, grid_row, grid_column, GRID_VISIBILITY]:
                    best_layer = layer

            best = sample_grid[best_layer, grid_row, grid_column]
            red = green = blue = 0.0
            total_blend_weight = 1e-20
            for layer in range(len(table)):
                sample = sample_grid[layer, grid_row, grid_column]
                sample[GRID_WEIGHT] /= total_weight
                # This depth tolerance admits occluders, so they are rejected by hue.
                hue_difference = 0.0
                for channel in range(3):
                    hue_difference += abs(
                        sample[channel] / (sample[0] + sample[1] + sample[2] + 1e-6)
                        - best[channel] / (best[0] + best[1] + best[2] + 1e-6)
                    )
                if hue_difference > MAX_HUE_DIFFERENCE:
                    sample[GRID_VISIBILITY] = 0
                weight = sample[GRID_VISIBILITY] * sample[GRID_BLEND]
                red, green, blue = (
                    red + weight * sample[0],
                    green + weight * sample[1],
                    blue + weight * sample[2],
                )
                total_blend_weight += weight
            for layer in range(len(table)):
                sample = sample_grid[layer, grid_row, grid_column]
                sample[GRID_BLEND] = red / total_blend_weight
                sample[GRID_BLEND + 1] = green / total_blend_weight
                sample[GRID_BLEND + 2] = blue / total_blend_weight


@kernel
def _fit_gains(task: Task, sample_grid: Array, table: Array, gains: Array, output: Array) -> None:
    radius = 2 * GAIN_CELL_SIZE
    for layer in outer_range(task, len(table)):
        gain = gains[int(table[layer, INDEX])]
        for row in middle_range(output.shape[2]):
            for column in inner_range(output.shape[3]):
                center_y, center_x = (
                    (2 * row + 1) * GAIN_CELL_SIZE // 2,
                    (2 * column + 1) * GAIN_CELL_SIZE // 2,
                )
                red = green = blue = blend_red = blend_green = blend_blue = 1e-3 * to_float(radius**2)
                for y in range(max(center_y - radius, 0), min(center_y + radius, GRID_HEIGHT)):
                    row_weight = 1.0 - abs(to_float(y - center_y) + 0.5) / to_float(radius)
                    for x in range(max(center_x - radius, 0), min(center_x + radius, GRID_WIDTH)):
                        sample = sample_grid[layer, y, x]
                        if not sample[GRID_VISIBILITY]:
                            continue
                        weight = row_weight * sample[GRID_VISIBILITY]
                        weight *= 1.0 - abs(to_float(x - center_x) + 0.5) / to_float(radius)
                        red += weight * sample[GRID_COLOR]
                        green += weight * sample[GRID_COLOR + 1]
                        blue += weight * sample[GRID_COLOR + 2]
                        blend_red += weight * sample[GRID_BLEND]
                        blend_green += weight * sample[GRID_BLEND + 1]
                        blend_blue += weight * sample[GRID_BLEND + 2]
                output[layer, 0, row, column] = gain[0] * blend_red / red
                output[layer, 1, row, column] = gain[1] * blend_green / green
                output[layer, 2, row, column] = gain[2] * blend_blue / blue
