"""A plane's texture: its measured detail, extended without bounds by quilted patches of itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.runtime.compilation import device_function
from core.surfaces.exemplar_selection import select_exemplars
from core.surfaces.plane_maps import DISTANCE_CHANNEL, MAP_SIZE, compute_color_features
from core.surfaces.quilting import PATCH_SIZE, PATCH_STRIDE, quilt_patches
from core.surfaces.rectification import BLOCK_SIZE, RectifiedPlane, create_grid_transform, rectify_plane
from core.surfaces.reference import SurfaceReference
from core.surfaces.sampling import sample_bilinear

MIP_LEVEL_COUNT = 4  # Detail fades to 0 at the next level, whose texels span half the high-pass window.
# Patch dimensions in texels of level 0.
STRIDE, OVERLAP = 2 * PATCH_STRIDE, 2 * (PATCH_SIZE - PATCH_STRIDE)
# Patches synthesized around the measured region. Beyond them the grid repeats.
BOUNDARY_MARGIN, FURNITURE_MARGIN = 7, 2
BOUNDARY_TEXEL_COUNT, FURNITURE_TEXEL_COUNT = 240_000, 80_000


@dataclass(frozen=True, eq=False)
class PlaneTexture:
    quilt_from_map: np.ndarray  # (3, 3): from cell coordinates to texels of the patch grid
    mipmap: np.ndarray  # (2 * height, width, 1): level n starts at row 2 * (height - height / 2**n)
    # (2, rows, columns, 2): each patch's top left source texel (x, y), or -1 for no detail. The second grid
    # is for repetitions, and omits unique content such as posters.
    sources: np.ndarray


def synthesize_plane_texture(
    normal: np.ndarray,
    is_boundary: bool,
    world_from_map: np.ndarray,
    plane_map: np.ndarray,
    references: Sequence[SurfaceReference],
    gains: np.ndarray,
) -> PlaneTexture | None:
    """Return the texture of one plane, or None if no reference shows it."""
    measured_mask = plane_map[..., DISTANCE_CHANNEL] == 0
    max_texel_count = BOUNDARY_TEXEL_COUNT if is_boundary else FURNITURE_TEXEL_COUNT
    plane = rectify_plane(normal, world_from_map, measured_mask, references, gains, max_texel_count)
    if plane is None:
        return None
    levels = [plane.detail]
    for _ in range(MIP_LEVEL_COUNT - 1):
        row_sums = levels[-1][::2] + levels[-1][1::2]
        levels.append((row_sums[:, ::2] + row_sums[:, 1::2]) / 4)
    height, width = plane.detail.shape
    mipmap = np.zeros((2 * height, width, 1), np.float32)
    for level in levels:
        mipmap[2 * (height - len(level)) :][: len(level), : level.shape[1], 0] = level

    margin = BOUNDARY_MARGIN if is_boundary else FURNITURE_MARGIN
    grid_shape = -(-height // STRIDE) + 2 * margin, -(-width // STRIDE) + 2 * margin
    map_from_quilt = plane.map_from_texture @ create_grid_transform(1, -margin * STRIDE)
    sources = np.full((2, *grid_shape, 2), -1, np.int32)
    if exemplars := select_exemplars(plane, is_boundary):
        context_mask = (plane.reference_indices >= 0) & (plane.energies <= exemplars.max_block_energy)
        target_features = compute_color_features(_sample_patch_colors(plane_map, map_from_quilt, grid_shape))
        sources[:] = 2 * quilt_patches(levels[1], context_mask, exemplars, target_features, margin)
    rows, columns = _find_measured_patches(plane)
    sources[0, rows + margin, columns + margin] = STRIDE * np.stack([columns, rows], 1)
    return PlaneTexture(np.linalg.inv(map_from_quilt), mipmap, sources)


def _sample_patch_colors(
    plane_map: np.ndarray, map_from_quilt: np.ndarray, grid_shape: tuple[int, int]
) -> np.ndarray:
    rows, columns = (
        np.rint((np.arange(count) * STRIDE + PATCH_SIZE) * map_from_quilt[0, 0] + offset)
        .clip(0, MAP_SIZE - 1)
        .astype(int)
        for count, offset in zip(grid_shape, map_from_quilt[1::-1, 2], strict=True)
    )
    return plane_map[rows[:, None], columns, :3]


def _find_measured_patches(plane: RectifiedPlane) -> tuple[np.ndarray, ...]:
    """Return the rows and columns of the patches whose blocks were all measured."""
    size, stride = (STRIDE + OVERLAP) // BLOCK_SIZE, STRIDE // BLOCK_SIZE
    measured_mask = np.pad(plane.reference_indices >= 0, (0, size))
    windows = np.lib.stride_tricks.sliding_window_view(measured_mask, (size, size))[::stride, ::stride]
    return np.nonzero(windows.all((2, 3)))


@device_function
def sample_plane_texture(mipmap: np.ndarray, sources: np.ndarray, x: float, y: float, level: float) -> float:
    """Return the detail at quilt texel (`x`, `y`), filtered trilinearly at mip `level` >= 0."""
    row_count, column_count = sources.shape[1:3]
    column, row = int(np.floor(x / STRIDE)), int(np.floor(y / STRIDE))
    x, y = x - column * STRIDE, y - row * STRIDE
    # A patch fades in over its first OVERLAP texels, while the previous one fades out.
    x_weight, y_weight = min(x / OVERLAP, 1.0), min(y / OVERLAP, 1.0)
    fine_level, height = int(level), mipmap.shape[0] >> 1
    total = squared_weight_sum = 0.0
    for row_step in range(1 + (y_weight < 1)):
        for column_step in range(1 + (x_weight < 1)):
            weight = (1 - x_weight if column_step else x_weight) * (1 - y_weight if row_step else y_weight)
            squared_weight_sum += weight * weight
            patch_row, patch_column, grid = row - row_step, column - column_step, 0
            if not (0 <= patch_row < row_count and 0 <= patch_column < column_count):
                patch_row, patch_column, grid = patch_row % row_count, patch_column % column_count, 1
            if sources[grid, patch_row, patch_column, 0] < 0:
                continue
            source_x = sources[grid, patch_row, patch_column, 0] + x + column_step * STRIDE + 0.5
            source_y = sources[grid, patch_row, patch_column, 1] + y + row_step * STRIDE + 0.5
            for index in range(fine_level, min(fine_level + 1 + (level > fine_level), MIP_LEVEL_COUNT)):
                scale, first_row = 1 / (1 << index), 2 * (height - (height >> index))
                value = sample_bilinear(
                    mipmap, source_x * scale - 0.5, first_row + max(source_y * scale - 0.5, 0.0), 0
                )
                total += weight * (1 - abs(level - index)) * value
    # Overlaps are partly correlated, so the gain lies between 1 and the variance-preserving one.
    return total * (1.4 - 0.4 * squared_weight_sum)
