"""Resampling of the references onto a plane, as high-pass relative luminance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.runtime.compilation import native_function
from core.surfaces.plane_maps import is_on_plane
from core.surfaces.reference import (
    MEASURED_CHANNEL,
    WEIGHT_CHANNEL,
    SurfaceReference,
    compute_reference_homographies,
)
from core.surfaces.sampling import apply_homography, compute_row_span

BLOCK_SIZE = 8  # texels per side of a block, the unit of visibility tests and statistics
MAX_TEXTURE_SIZE = 896
MIN_TEXEL_METERS = 0.003
BLOCK_TOLERANCE_SCALE, MIN_BLOCK_NORMAL_COSINE = 3.0, 0.7
MAX_DETAIL = 0.6
LUMINANCE_OFFSET = 0.04  # keeps the sensor noise of dark surfaces from being amplified


@dataclass(frozen=True, eq=False)
class RectifiedPlane:
    map_from_texture: np.ndarray  # (3, 3): from texel coordinates to the cell coordinates of the plane map
    detail: np.ndarray  # (height, width): luminance / local mean luminance - 1
    # The remaining arrays have one element per block.
    reference_indices: np.ndarray  # the reference that was sampled, or -1
    footprints: np.ndarray  # the length of that reference's pixel, in texels
    colors: np.ndarray  # (rows, columns, 3): mean RGB
    energies: np.ndarray  # mean squared detail


def rectify_plane(
    normal: np.ndarray,
    world_from_map: np.ndarray,
    measured_mask: np.ndarray,
    references: Sequence[SurfaceReference],
    gains: np.ndarray,
    max_texel_count: int,
) -> RectifiedPlane | None:
    """Rectify the cells in `measured_mask` into at most about `max_texel_count` texels, if there are any.

    Each block comes from one reference, because averaging misregistered images erases fine texture.
    """
    rows, columns = np.nonzero(measured_mask)
    if not len(rows):
        return None
    _, cell_footprints = _select_references(normal, world_from_map, measured_mask.shape, references)
    cell_footprints = np.sort(cell_footprints[measured_mask & (cell_footprints > 0)])
    if not len(cell_footprints):
        return None
    lower = np.array([columns.min(), rows.min()]) - 0.5
    extent = np.array([columns.max(), rows.max()]) + 0.5 - lower
    texel_size = max(  # in cells
        0.7 * cell_footprints[len(cell_footprints) // 4],
        np.sqrt(len(rows) / max_texel_count),
        extent.max() / MAX_TEXTURE_SIZE,
        MIN_TEXEL_METERS / np.linalg.norm(world_from_map[:, 0]),
    )
    map_from_texture = create_grid_transform(texel_size, lower + texel_size / 2)
    world_from_texture = world_from_map @ map_from_texture
    column_count, row_count = np.ceil(extent / texel_size / BLOCK_SIZE).astype(int)
    world_from_block = world_from_texture @ create_grid_transform(BLOCK_SIZE, (BLOCK_SIZE - 1) / 2)
    indices, footprints = _select_references(normal, world_from_block, (row_count, column_count), references)

    detail = np.zeros((row_count * BLOCK_SIZE, column_count * BLOCK_SIZE), np.float32)
    colors = np.zeros((row_count, column_count, 3), np.float32)
    for index, (reference, gain) in enumerate(zip(references, gains, strict=True)):
        image_from_texture = compute_reference_homographies(reference, world_from_texture)[1]
        _resample_blocks(reference.image, image_from_texture, gain / 255, index, indices, detail, colors)
    energies = np.zeros(indices.shape, np.float32)
    _divide_by_local_mean(
        indices, colors @ np.full(3, 1 / 3, np.float32), detail, energies, np.empty(4, np.float32)
    )
    return RectifiedPlane(map_from_texture, detail, indices, footprints * BLOCK_SIZE, colors, energies)


def create_grid_transform(scale: float, offset: np.ndarray | float) -> np.ndarray:
    """Return the (3, 3) matrix that maps a point p to `scale` * p + `offset`."""
    transform = np.diag([scale, scale, 1.0])
    transform[:2, 2] = offset
    return transform


def _select_references(
    normal: np.ndarray,
    world_from_grid: np.ndarray,
    shape: tuple[int, ...],
    references: Sequence[SurfaceReference],
) -> tuple[np.ndarray, np.ndarray]:
    """Return, per grid element, the index of the sharpest reference and its footprint in elements."""
    indices, footprints = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    for index, reference in enumerate(references):
        _update_sharpest_reference(
            reference.surface,
            reference.image,
            *compute_reference_homographies(reference, world_from_grid),
            normal @ reference.camera.world_from_camera[:3, :3],
            index,
            indices,
            footprints,
        )
    return indices, footprints


@native_function
def _update_sharpest_reference(
    surface: np.ndarray,
    image: np.ndarray,
    surface_from_grid: np.ndarray,
    image_from_grid: np.ndarray,
    normal: np.ndarray,
    reference_index: int,
    indices: np.ndarray,
    footprints: np.ndarray,
) -> None:
    for y in range(indices.shape[0]):
        start, stop = compute_row_span(
            surface_from_grid, y, indices.shape[1], surface.shape[1], surface.shape[0]
        )
        for x in range(start, stop):
            pixel_x, pixel_y, depth = apply_homography(surface_from_grid, float(x), float(y))
            if depth < 0.05:
                continue
            row, column = np.uint32(pixel_y + 0.5), np.uint32(pixel_x + 0.5)
            if surface[row, column, MEASURED_CHANNEL] == 0 or not is_on_plane(
                surface, row, column, depth, normal, BLOCK_TOLERANCE_SCALE, MIN_BLOCK_NORMAL_COSINE
            ):
                continue
            pixel_x, pixel_y, _ = apply_homography(image_from_grid, float(x), float(y))
            a = image_from_grid[0, 0] - pixel_x * image_from_grid[2, 0]
            b = image_from_grid[0, 1] - pixel_x * image_from_grid[2, 1]
            c = image_from_grid[1, 0] - pixel_y * image_from_grid[2, 0]
            d = image_from_grid[1, 1] - pixel_y * image_from_grid[2, 1]
            # The Frobenius norm of the inverse Jacobian, scaled to be 1 for the identity.
            footprint = depth * np.sqrt((a * a + b * b + c * c + d * d) / 2) / (abs(a * d - b * c) + 1e-12)
            x_radius, y_radius = (abs(a) + abs(b)) / (2 * depth), (abs(c) + abs(d)) / (2 * depth)
            if not (
                x_radius < pixel_x < image.shape[1] - 1 - x_radius
                and y_radius < pixel_y < image.shape[0] - 1 - y_radius
            ):
                continue
            if indices[y, x] < 0 or footprint < 0.9 * footprints[y, x]:
                indices[y, x], footprints[y, x] = reference_index, footprint


@native_function
def _resample_blocks(
    image: np.ndarray,
    image_from_texture: np.ndarray,
    gain: np.ndarray,
    reference_index: int,
    indices: np.ndarray,
    luminance: np.ndarray,
    colors: np.ndarray,
) -> None:
    """Write `luminance` and `colors` for one reference's blocks; unassign those with an excluded pixel."""
    red_gain, green_gain, blue_gain = gain[0] / 3, gain[1] / 3, gain[2] / 3
    max_x, max_y = image.shape[1] - 1.0, image.shape[0] - 1.0
    for block_y in range(indices.shape[0]):
        for block_x in range(indices.shape[1]):
            if indices[block_y, block_x] != reference_index:
                continue
            red_sum = green_sum = blue_sum = 0.0
            is_valid = True
            for y in range(block_y * BLOCK_SIZE, (block_y + 1) * BLOCK_SIZE):
                for x in range(block_x * BLOCK_SIZE, (block_x + 1) * BLOCK_SIZE):
                    pixel_x, pixel_y, _ = apply_homography(image_from_texture, float(x), float(y))
                    if not (0 <= pixel_x < max_x and 0 <= pixel_y < max_y):
                        is_valid = False
                        break
                    left, top = np.uint32(pixel_x), np.uint32(pixel_y)
                    x_weight, y_weight = pixel_x - left, pixel_y - top
                    red = green = blue = 0.0
                    for tap in range(4):
                        row, column = np.uint32(top + (tap >> 1)), np.uint32(left + (tap & 1))
                        weight = (x_weight if tap & 1 else 1 - x_weight) * (
                            y_weight if tap >> 1 else 1 - y_weight
                        )
                        red += weight * image[row, column, 0]
                        green += weight * image[row, column, 1]
                        blue += weight * image[row, column, 2]
                        is_valid &= image[row, column, WEIGHT_CHANNEL] > 0
                    luminance[np.uint32(y), np.uint32(x)] = (
                        red_gain * red + green_gain * green + blue_gain * blue
                    )
                    red_sum, green_sum, blue_sum = red_sum + red, green_sum + green, blue_sum + blue
            if is_valid:
                colors[block_y, block_x, 0] = gain[0] * red_sum / BLOCK_SIZE**2
                colors[block_y, block_x, 1] = gain[1] * green_sum / BLOCK_SIZE**2
                colors[block_y, block_x, 2] = gain[2] * blue_sum / BLOCK_SIZE**2
            else:
                indices[block_y, block_x] = -1
                for y in range(block_y * BLOCK_SIZE, (block_y + 1) * BLOCK_SIZE):
                    for x in range(block_x * BLOCK_SIZE, (block_x + 1) * BLOCK_SIZE):
                        luminance[y, x] = 0


@native_function
def _divide_by_local_mean(
    indices: np.ndarray,
    block_means: np.ndarray,
    texture: np.ndarray,
    energies: np.ndarray,
    corners: np.ndarray,
) -> None:
    """Convert `texture` from luminance to detail, and write each block's mean squared detail.

    The local mean uses blocks of the same reference only, so exposure differences leave no seam.
    `corners` is scratch space for the local mean at a block's four corners.
    """
    row_count, column_count = indices.shape
    for block_y in range(row_count):
        for block_x in range(column_count):
            if indices[block_y, block_x] < 0:
                continue
            for corner in range(4):
                corner_y, corner_x = block_y + (corner >> 1), block_x + (corner & 1)
                total, count = 0.0, 0
                for row in range(max(corner_y - 2, 0), min(corner_y + 2, row_count)):
                    for column in range(max(corner_x - 2, 0), min(corner_x + 2, column_count)):
                        if indices[row, column] == indices[block_y, block_x]:
                            total, count = total + block_means[row, column], count + 1
                corners[corner] = total / count
            energy = 0.0
            for y in range(BLOCK_SIZE):
                left = corners[0] + (corners[2] - corners[0]) * (y + 0.5) / BLOCK_SIZE
                right = corners[1] + (corners[3] - corners[1]) * (y + 0.5) / BLOCK_SIZE
                row = np.uint32(block_y * BLOCK_SIZE + y)  # type: ignore[assignment]
                for x in range(BLOCK_SIZE):
                    mean = left + (right - left) * (x + 0.5) / BLOCK_SIZE
                    column = np.uint32(block_x * BLOCK_SIZE + x)  # type: ignore[assignment]
                    detail = min(
                        max((texture[row, column] - mean) / (mean + LUMINANCE_OFFSET), -MAX_DETAIL),
                        MAX_DETAIL,
                    )
                    texture[row, column] = detail
                    energy += detail * detail
            energies[block_y, block_x] = energy / BLOCK_SIZE**2
