"""Coarse maps in plane space: color, free space and geodesic distance from the measured region."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from core.runtime.compilation import device_function, native_function
from core.surfaces.plane_fitting import BASE_TOLERANCE_METERS, TOLERANCE_PER_METER, DetectedPlane
from core.surfaces.push_pull import interpolate_push_pull
from core.surfaces.reference import (
    DEPTH_CHANNEL,
    MEASURED_CHANNEL,
    NORMAL_CHANNEL,
    WEIGHT_CHANNEL,
    SurfaceReference,
    compute_reference_homographies,
)
from core.surfaces.sampling import apply_homography, compute_row_span, is_inside_image

MAP_SIZE = 64  # cells per side
MAP_MARGIN_METERS = 1.5
MAX_DISTANCE = 4.0  # given to cells that free space separates from the measured region
# A cell spans about 10 cm and is tested at one pixel, so a strict test would erode small planes.
CELL_TOLERANCE_SCALE, MIN_CELL_NORMAL_COSINE = 4.5, 0.25
# Channel indices of a plane map; RGB comes first. The distance is in side lengths of the measured region.
DISTANCE_CHANNEL, FREE_SPACE_CHANNEL = 3, 4
MAP_CHANNEL_COUNT = 5
COMMON_COLOR_DENSITY = 0.15
_FEATURES_FROM_LOG_RGB = np.array([[0.7, 5, 0], [0.7, -5, -5], [0.7, 0, 5]], np.float32)


def compute_map_frames(planes: Sequence[DetectedPlane]) -> np.ndarray:
    """Return `world_from_map` (planes, 4, 3), from homogeneous cell coordinates to world points.

    One axis follows the intersection with the largest perpendicular plane, as planks and tiles do.
    """
    normals = np.array([plane.equation[:3] for plane in planes]).reshape(-1, 3)
    world_from_map = np.zeros((len(planes), 4, 3))
    for frame, plane, normal in zip(world_from_map, planes, normals, strict=True):
        directions = np.vstack([normals, np.eye(3)])
        cosines = directions @ normal
        index = np.argmin(np.maximum(np.abs(cosines), 0.2))
        y_axis = (directions[index] - cosines[index] * normal) / np.sqrt(1 - cosines[index] ** 2)
        x_axis = y_axis[[1, 2, 0]] * normal[[2, 0, 1]] - y_axis[[2, 0, 1]] * normal[[1, 2, 0]]
        axes = np.array([x_axis, y_axis])
        coordinates = axes @ plane.inlier_points.T
        lower, upper = coordinates.min(1), coordinates.max(1)
        cell_size = ((upper - lower).max() + 2 * MAP_MARGIN_METERS) / MAP_SIZE
        frame[:3, :2] = axes.T * cell_size
        frame[:3, 2] = ((lower + upper) / 2 - cell_size * (MAP_SIZE - 1) / 2) @ axes
        frame[:3, 2] -= plane.equation[3] * normal
        frame[3, 2] = 1
    return world_from_map


def build_plane_maps(
    equations: np.ndarray,
    world_from_map: np.ndarray,
    references: Sequence[SurfaceReference],
    gains: np.ndarray,
) -> np.ndarray:
    """Return the float32 maps (planes, MAP_SIZE, MAP_SIZE, MAP_CHANNEL_COUNT)."""
    shape = len(equations), MAP_SIZE, MAP_SIZE
    colors, weights = np.zeros((*shape, 3), np.float32), np.zeros(shape, np.float32)
    free_space_mask = np.zeros(shape, np.bool_)
    for reference, gain in zip(references, gains, strict=True):
        _accumulate_reference(
            reference.surface,
            reference.image,
            *compute_reference_homographies(reference, world_from_map),
            equations[:, :3] @ reference.camera.world_from_camera[:3, :3],
            gain / 255,
            colors,
            weights,
            free_space_mask,
        )
    maps = np.empty((*shape, MAP_CHANNEL_COUNT), np.float32)
    for plane_map, color, weight, free_space in zip(maps, colors, weights, free_space_mask, strict=True):
        _normalize_measured_cells(color, weight)
        _compute_geodesic_distance(
            weight, free_space, np.full((MAP_SIZE + 2, MAP_SIZE + 2), MAX_DISTANCE, np.float32), plane_map
        )
        _extrapolate_color(color, weight, plane_map)
    return maps


@device_function
def is_on_plane(
    surface: np.ndarray,
    row: int | np.uint32,
    column: int | np.uint32,
    plane_depth: float,
    normal: np.ndarray,
    tolerance_scale: float,
    min_cosine: float,
) -> bool:
    """Return whether a pixel of `surface` lies on the plane with the camera-frame `normal`."""
    cosine = 0.0
    for axis in range(3):
        cosine += normal[axis] * surface[row, column, NORMAL_CHANNEL + axis]
    tolerance = tolerance_scale * (BASE_TOLERANCE_METERS + TOLERANCE_PER_METER * plane_depth)
    return (abs(surface[row, column, DEPTH_CHANNEL] - plane_depth) < tolerance) & (cosine > min_cosine)


@native_function
def _accumulate_reference(
    surface: np.ndarray,
    image: np.ndarray,
    surface_from_map: np.ndarray,
    image_from_map: np.ndarray,
    normals: np.ndarray,
    gain: np.ndarray,
    colors: np.ndarray,
    weights: np.ndarray,
    free_space_mask: np.ndarray,
) -> None:
    """Add one reference's weighted colors to the cells that it measured, and mark those in its free space."""
    for plane in range(len(normals)):
        surface_homography, image_homography = surface_from_map[plane], image_from_map[plane]
        normal = normals[plane]
        for y in range(MAP_SIZE):
            start, stop = compute_row_span(
                surface_homography, y, MAP_SIZE, surface.shape[1], surface.shape[0]
            )
            for x in range(start, stop):
                pixel_x, pixel_y, depth = apply_homography(surface_homography, float(x), float(y))
                if depth < 0.05:
                    continue
                row, column = np.uint32(pixel_y + 0.5), np.uint32(pixel_x + 0.5)
                if surface[row, column, MEASURED_CHANNEL] == 0:
                    continue
                if surface[row, column, DEPTH_CHANNEL] > 1.06 * depth + 0.05:
                    free_space_mask[plane, y, x] = True
                elif is_on_plane(
                    surface, row, column, depth, normal, CELL_TOLERANCE_SCALE, MIN_CELL_NORMAL_COSINE
                ):
                    for tap in range(4):
                        pixel_x, pixel_y, _ = apply_homography(
                            image_homography, x + 0.4 * (tap & 1) - 0.2, y + 0.4 * (tap >> 1) - 0.2
                        )
                        if is_inside_image(image, pixel_x, pixel_y):
                            row, column = np.uint32(pixel_y + 0.5), np.uint32(pixel_x + 0.5)
                            weight = image[row, column, WEIGHT_CHANNEL] / depth
                            weights[plane, y, x] += weight
                            for channel in range(3):
                                colors[plane, y, x, channel] += (
                                    weight * gain[channel] * image[row, column, channel]
                                )


@native_function
def _normalize_measured_cells(colors: np.ndarray, weights: np.ndarray) -> None:
    """Divide `colors` by `weights`, then set `weights` to 1 in the measured cells and to 0 elsewhere.

    A cell with few measured neighbors is dropped: it belongs to an object that intersects the plane.
    """
    for y in range(MAP_SIZE):
        for x in range(MAP_SIZE):
            if weights[y, x] > 0:
                for channel in range(3):
                    colors[y, x, channel] /= weights[y, x]
                neighbor_count = 0
                for row in range(max(y - 1, 0), min(y + 2, MAP_SIZE)):
                    for column in range(max(x - 1, 0), min(x + 2, MAP_SIZE)):
                        neighbor_count += weights[row, column] != 0
                weights[y, x] = 1 if neighbor_count >= 3 else -1
    for y in range(MAP_SIZE):
        for x in range(MAP_SIZE):
            weights[y, x] = max(weights[y, x], 0)


@native_function
def _compute_geodesic_distance(
    measured: np.ndarray, free_space_mask: np.ndarray, propagated: np.ndarray, plane_map: np.ndarray
) -> None:
    """Write the distance and free-space channels, by chamfer sweeps that do not cross free space.

    `propagated`, filled with MAX_DISTANCE, holds the distance that each cell passes on, with a border of one.
    """
    measured_count = 1e-3
    for y in range(MAP_SIZE):
        for x in range(MAP_SIZE):
            measured_count += measured[y, x]
            plane_map[y, x, DISTANCE_CHANNEL] = 0 if measured[y, x] else MAX_DISTANCE
            plane_map[y, x, FREE_SPACE_CHANNEL] = 0 if measured[y, x] else free_space_mask[y, x]
    step = np.float32(1 / np.sqrt(measured_count))
    diagonal_step = np.float32(1.2) * step
    for sweep in range(3):
        direction = 1 - 2 * (sweep & 1)
        start = (MAP_SIZE - 1) * (sweep & 1)
        for row_index in range(MAP_SIZE):
            y = start + direction * row_index
            previous_row, row = propagated[y + 1 - direction], propagated[y + 1]
            previous = np.float32(MAX_DISTANCE)
            for column_index in range(MAP_SIZE):
                x = np.uint32(start + direction * column_index)  # type: ignore[assignment]
                diagonal = min(previous_row[x], previous_row[x + 2]) + diagonal_step
                distance = min(plane_map[y, x, DISTANCE_CHANNEL], diagonal, previous_row[x + 1] + step)
                distance = min(distance, previous + step)
                plane_map[y, x, DISTANCE_CHANNEL] = distance
                previous = np.float32(MAX_DISTANCE) if plane_map[y, x, FREE_SPACE_CHANNEL] else distance
                row[x + 1] = previous


def _extrapolate_color(colors: np.ndarray, measured: np.ndarray, plane_map: np.ndarray) -> None:
    """Write the RGB channels. Colors that are rare on the plane, such as a poster's, are not extrapolated."""
    indices = np.flatnonzero(measured > 0)
    measured_colors = colors.reshape(-1, 3)[indices]
    weights = np.zeros_like(measured)
    if len(indices):
        weights.flat[indices] = (estimate_color_density(measured_colors) / COMMON_COLOR_DENSITY).clip(
            0, 1
        ) ** 3
    filled = interpolate_push_pull(colors, weights)
    filled.reshape(-1, 3)[indices] = measured_colors
    plane_map[..., :3] = filled


def estimate_color_density(colors: np.ndarray) -> np.ndarray:
    """Return, for each of `colors` (count, 3), the fraction of `colors` that are similar to it."""
    features = compute_color_features(colors)
    exemplars = features[:: len(features) // 24 + 1]
    squared_distances = (features**2).sum(1) + (exemplars**2).sum(1)[:, None] - 2 * exemplars @ features.T
    return (1 / (1 + squared_distances**2)).mean(0)


def compute_color_features(colors: np.ndarray) -> np.ndarray:
    """Map RGB (..., 3) to log luminance and chrominance, scaled so that materials differ by 1 or more."""
    return np.log(colors + np.float32(0.04)) @ _FEATURES_FROM_LOG_RGB
