"""Ray casting of plane priors into a camera, as hypotheses for the content of its holes."""

from __future__ import annotations

import numpy as np

from core.geometry.camera import Camera
from core.runtime.compilation import native_function
from core.surfaces.plane_maps import DISTANCE_CHANNEL, FREE_SPACE_CHANNEL, MAP_SIZE, MAX_DISTANCE
from core.surfaces.plane_priors import PlanePriors
from core.surfaces.push_pull import interpolate_push_pull
from core.surfaces.sampling import apply_homography, sample_bilinear

# Each layer holds the nearest plane along a ray among those that are: extrapolated by at most
# MAX_SHORT_DISTANCE; visible in the view near the pixel; boundaries of the room.
SHORT_LAYER, ADJACENT_LAYER, BOUNDARY_LAYER = range(3)
LAYER_COUNT = 3
# Channel indices of a layer; RGB comes first.
LAYER_DEPTH_CHANNEL, LAYER_DISTANCE_CHANNEL, LAYER_MASK_CHANNEL = 3, 4, 5
LAYER_CHANNEL_COUNT = 6

MIN_DEPTH_METERS, MAX_DEPTH_METERS = 0.05, 15.0
MAX_SHORT_DISTANCE = 0.27
MIN_ADJACENCY = 0.1
ADJACENCY_STRIDE = 4  # pixels per cell of the adjacency grid


def render_plane_priors(
    priors: PlanePriors, camera: Camera, depth: np.ndarray, valid_mask: np.ndarray
) -> np.ndarray:
    """Return float32 (LAYER_COUNT, LAYER_CHANNEL_COUNT, height, width) layers, 0 where there is no plane.

    `depth` (height, width) is the partial view's, and is measured where `valid_mask` is 1.
    """
    height, width = camera.intrinsics.height, camera.intrinsics.width
    layers = np.zeros((LAYER_COUNT, LAYER_CHANNEL_COUNT, height, width), np.float32)
    if not len(priors.maps):
        return layers
    homographies = priors.compute_view_homographies(camera)
    grid_shape = -(-height // ADJACENCY_STRIDE), -(-width // ADJACENCY_STRIDE)
    visibility = np.zeros((*grid_shape, len(homographies)), np.float32)
    weights = np.zeros(grid_shape, np.float32)
    depth, valid_mask = (
        np.ascontiguousarray(image, np.float32).reshape(height, width) for image in (depth, valid_mask)
    )
    _measure_visibility(priors.maps, homographies, depth, valid_mask, visibility, weights)
    adjacency = interpolate_push_pull(visibility, weights)
    inverse_depths = np.zeros((*layers.shape[2:], LAYER_COUNT), np.float32)
    plane_indices = np.zeros_like(inverse_depths, np.uint8)
    _cast_rays(
        priors.maps, homographies, priors.boundary_mask, adjacency, inverse_depths, plane_indices, layers
    )
    return layers


@native_function
def _measure_visibility(
    maps: np.ndarray,
    homographies: np.ndarray,
    depth: np.ndarray,
    valid_mask: np.ndarray,
    visibility: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Write, per grid cell, the valid fraction (`weights`) and the part of it on each plane."""
    height, width = depth.shape
    sample_weight = 4 / ADJACENCY_STRIDE**2
    for y in range(0, height, 2):
        for x in range(0, width, 2):
            weights[y // ADJACENCY_STRIDE, x // ADJACENCY_STRIDE] += sample_weight * valid_mask[y, x]
    for plane in range(len(maps)):
        homography, plane_map = homographies[plane], maps[plane]
        for y in range(0, height, 2):
            for x in range(0, width, 2):
                map_x, map_y, inverse_depth = apply_homography(homography, float(x), float(y))
                if abs(depth[y, x] * inverse_depth - 1) > 0.025 or valid_mask[y, x] <= 0:
                    continue
                if sample_bilinear(plane_map, map_x, map_y, DISTANCE_CHANNEL) < 0.15:
                    row, column = y // ADJACENCY_STRIDE, x // ADJACENCY_STRIDE
                    visibility[row, column, plane] += sample_weight * valid_mask[y, x] / weights[row, column]


@native_function
def _cast_rays(
    maps: np.ndarray,
    homographies: np.ndarray,
    boundary_mask: np.ndarray,
    adjacency: np.ndarray,
    inverse_depths: np.ndarray,
    plane_indices: np.ndarray,
    layers: np.ndarray,
) -> None:
    """`inverse_depths` and `plane_indices` are zeroed z-buffers of shape (height, width, layer)."""
    height, width = layers.shape[2:]
    for plane in range(len(maps)):
        homography, plane_map = homographies[plane], maps[plane]
        for y in range(height):
            for x in range(width):
                map_x, map_y, inverse_depth = apply_homography(homography, float(x), float(y))
                if not 1 / MAX_DEPTH_METERS < inverse_depth < 1 / MIN_DEPTH_METERS:
                    continue
                if boundary_mask[plane] and inverse_depth > inverse_depths[y, x, BOUNDARY_LAYER]:
                    inverse_depths[y, x, BOUNDARY_LAYER] = inverse_depth
                    plane_indices[y, x, BOUNDARY_LAYER] = plane
                # Nearest-neighbor tests reject most planes before any bilinear sample.
                row = np.uint32(min(max(map_y + 0.5, 0.0), MAP_SIZE - 1.0))
                column = np.uint32(min(max(map_x + 0.5, 0.0), MAP_SIZE - 1.0))
                is_short = (
                    inverse_depth > inverse_depths[y, x, SHORT_LAYER]
                    and plane_map[row, column, DISTANCE_CHANNEL] < 1.5 * MAX_SHORT_DISTANCE
                    and abs(map_x - column) + abs(map_y - row) < 2
                    and sample_bilinear(plane_map, map_x, map_y, DISTANCE_CHANNEL) < MAX_SHORT_DISTANCE
                )
                grid_x, grid_y = (x + 1) / ADJACENCY_STRIDE - 0.5, (y + 1) / ADJACENCY_STRIDE - 0.5
                is_adjacent = (
                    inverse_depth > inverse_depths[y, x, ADJACENT_LAYER]
                    and adjacency[y // ADJACENCY_STRIDE, x // ADJACENCY_STRIDE, plane] > MIN_ADJACENCY / 4
                    and sample_bilinear(adjacency, grid_x, grid_y, plane) > MIN_ADJACENCY
                )
                if not (is_short or is_adjacent):
                    continue
                if sample_bilinear(plane_map, map_x, map_y, FREE_SPACE_CHANNEL) > 0.5:
                    continue
                if is_short:
                    inverse_depths[y, x, SHORT_LAYER] = inverse_depth
                    plane_indices[y, x, SHORT_LAYER] = plane
                if is_adjacent:
                    inverse_depths[y, x, ADJACENT_LAYER] = inverse_depth
                    plane_indices[y, x, ADJACENT_LAYER] = plane

    for layer in range(LAYER_COUNT):
        for y in range(height):
            for x in range(width):
                if inverse_depths[y, x, layer] == 0:
                    continue
                plane = plane_indices[y, x, layer]
                if layer and inverse_depths[y, x, layer] == inverse_depths[y, x, layer - 1]:
                    for channel in range(LAYER_CHANNEL_COUNT):
                        layers[layer, channel, y, x] = layers[layer - 1, channel, y, x]
                    continue
                plane_map = maps[plane]
                map_x, map_y, inverse_depth = apply_homography(homographies[plane], float(x), float(y))
                for channel in range(3):
                    layers[layer, channel, y, x] = sample_bilinear(plane_map, map_x, map_y, channel)
                distance = sample_bilinear(plane_map, map_x, map_y, DISTANCE_CHANNEL)
                layers[layer, LAYER_DEPTH_CHANNEL, y, x] = 1 / inverse_depth
                layers[layer, LAYER_DISTANCE_CHANNEL, y, x] = min(distance, MAX_DISTANCE)
                layers[layer, LAYER_MASK_CHANNEL, y, x] = 1
