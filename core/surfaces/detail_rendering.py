"""Rendering of plane textures into the holes of a completed view."""

from __future__ import annotations

import numpy as np

from core.geometry.camera import Camera
from core.runtime.compilation import device_function, native_function
from core.surfaces.plane_maps import DISTANCE_CHANNEL, FREE_SPACE_CHANNEL
from core.surfaces.plane_priors import PlanePriors
from core.surfaces.plane_texture import MIP_LEVEL_COUNT, sample_plane_texture
from core.surfaces.sampling import apply_homography, sample_bilinear

ASSIGNMENT_GRID_PIXELS = 160 * 120  # Planes are assigned on a grid of about this many cells.
# A point gets full detail within this distance of a plane, and none beyond twice that.
BASE_TOLERANCE_METERS, TOLERANCE_PER_METER = 0.03, 0.025
# Likewise for the change of that distance per meter across the image.
SLOPE_TOLERANCE = 0.4
SLOPE_BASELINE_RADIANS = 0.03
# Likewise for how far a plane that is not a boundary is extrapolated, in side lengths.
EXTRAPOLATION_TOLERANCE = 0.75


def render_plane_detail(
    priors: PlanePriors, camera: Camera, depth: np.ndarray, hole_mask: np.ndarray
) -> np.ndarray:
    """Return float32 relative luminance detail (height, width), to be applied as color * (1 + detail).

    `depth` (height, width) is the completed depth. The detail is 0 where `hole_mask` is 0, and for points
    that are on no plane.
    """
    intrinsics = camera.intrinsics
    shape = intrinsics.height, intrinsics.width
    depth = np.ascontiguousarray(depth, np.float32).reshape(shape)
    hole_mask = np.ascontiguousarray(hole_mask, np.bool_).reshape(shape)
    homographies = priors.compute_view_homographies(camera)
    camera_distances = priors.equations[:, :3] @ camera.position + priors.equations[:, 3]
    stride = max(1, round((depth.size / ASSIGNMENT_GRID_PIXELS) ** 0.5))
    plane_indices = np.full((-(-shape[0] // stride), -(-shape[1] // stride)), -1, np.int8)
    weights = np.zeros(plane_indices.shape, np.float32)
    assigned_mask = np.zeros(len(homographies), np.bool_)
    _assign_planes(
        priors.maps,
        priors.boundary_mask,
        homographies,
        camera_distances,
        depth,
        hole_mask,
        float(intrinsics.fx),
        stride,
        plane_indices,
        weights,
        assigned_mask,
    )
    detail = np.zeros(shape, np.float32)
    for index in np.flatnonzero(assigned_mask).tolist():
        if texture := priors.get_texture(index):
            quilt_from_image = texture.quilt_from_map @ homographies[index]
            _shade_plane(
                texture.mipmap,
                texture.sources,
                quilt_from_image,
                index,
                plane_indices,
                weights,
                stride,
                hole_mask,
                detail,
            )
    return detail


@device_function
def _compute_falloff(value: float, tolerance: float) -> float:
    """Return 1 up to `tolerance`, decreasing linearly to 0 at twice `tolerance`."""
    return min(max(2 - value / tolerance, 0.0), 1.0)


@device_function
def _compute_relative_offset(
    homographies: np.ndarray, plane: int, depth: np.ndarray, x: int, y: int
) -> float:
    """Return the depth at a pixel, clamped to the image, divided by the plane's depth there, minus 1."""
    x, y = min(max(x, 0), depth.shape[1] - 1), min(max(y, 0), depth.shape[0] - 1)
    return (
        depth[y, x]
        * (homographies[plane, 2, 0] * x + homographies[plane, 2, 1] * y + homographies[plane, 2, 2])
        - 1
    )


@native_function
def _assign_planes(
    maps: np.ndarray,
    boundary_mask: np.ndarray,
    homographies: np.ndarray,
    camera_distances: np.ndarray,
    depth: np.ndarray,
    hole_mask: np.ndarray,
    focal_length: float,
    stride: int,
    plane_indices: np.ndarray,
    weights: np.ndarray,
    assigned_mask: np.ndarray,
) -> None:
    """Write each grid cell's best plane and its weight, from distance, orientation and extrapolation."""
    baseline = max(1, int(SLOPE_BASELINE_RADIANS * focal_length))
    for row in range(plane_indices.shape[0]):
        for column in range(plane_indices.shape[1]):
            x = y = -1
            for pixel_y in range(row * stride, min((row + 1) * stride, depth.shape[0])):
                for pixel_x in range(column * stride, min((column + 1) * stride, depth.shape[1])):
                    if hole_mask[pixel_y, pixel_x]:
                        x, y = pixel_x, pixel_y
            if x < 0:
                continue
            tolerance = BASE_TOLERANCE_METERS + TOLERANCE_PER_METER * depth[y, x]
            for plane in range(len(maps)):
                offset = _compute_relative_offset(homographies, plane, depth, x, y)
                distance = abs(offset * camera_distances[plane])
                if distance > 2 * tolerance or abs(offset) > 0.5:
                    continue
                # One-sided differences, so that a depth edge on one side does not reject the plane.
                x_change = y_change = 1e9
                for step in (-baseline, baseline):
                    x_change = min(
                        x_change,
                        abs(_compute_relative_offset(homographies, plane, depth, x + step, y) - offset),
                    )
                    y_change = min(
                        y_change,
                        abs(_compute_relative_offset(homographies, plane, depth, x, y + step) - offset),
                    )
                slope = (
                    (x_change + y_change) * camera_distances[plane] * focal_length / (baseline * depth[y, x])
                )
                weight = _compute_falloff(distance, tolerance) * _compute_falloff(slope, SLOPE_TOLERANCE)
                if weight > weights[row, column] and not boundary_mask[plane]:
                    map_x, map_y, _ = apply_homography(homographies[plane], float(x), float(y))
                    extrapolation = sample_bilinear(maps[plane], map_x, map_y, DISTANCE_CHANNEL)
                    weight *= _compute_falloff(extrapolation, EXTRAPOLATION_TOLERANCE)
                    weight *= 1 - sample_bilinear(maps[plane], map_x, map_y, FREE_SPACE_CHANNEL)
                if weight > weights[row, column]:
                    plane_indices[row, column], weights[row, column] = plane, weight
                    if weight == 1:
                        break
            if plane_indices[row, column] >= 0:
                assigned_mask[plane_indices[row, column]] = True


@native_function
def _shade_plane(
    mipmap: np.ndarray,
    sources: np.ndarray,
    quilt_from_image: np.ndarray,
    plane: int,
    plane_indices: np.ndarray,
    weights: np.ndarray,
    stride: int,
    hole_mask: np.ndarray,
    detail: np.ndarray,
) -> None:
    for row in range(plane_indices.shape[0]):
        for column in range(plane_indices.shape[1]):
            if plane_indices[row, column] != plane:
                continue
            x, y, inverse_depth = apply_homography(
                quilt_from_image, float(column * stride), float(row * stride)
            )
            squared_footprint = 0.0
            for axis in range(2):
                squared_footprint += (quilt_from_image[0, axis] - x * quilt_from_image[2, axis]) ** 2
                squared_footprint += (quilt_from_image[1, axis] - y * quilt_from_image[2, axis]) ** 2
            # Bilinear sampling already filters over about 1.5 texels.
            level = max(0.5 * np.log2(squared_footprint / max(inverse_depth, 1e-6) ** 2) - 1.1, 0.0)
            if level >= MIP_LEVEL_COUNT:
                continue
            for pixel_y in range(row * stride, min((row + 1) * stride, detail.shape[0])):
                for pixel_x in range(column * stride, min((column + 1) * stride, detail.shape[1])):
                    if hole_mask[pixel_y, pixel_x]:
                        x, y, _ = apply_homography(quilt_from_image, float(pixel_x), float(pixel_y))
                        value = sample_plane_texture(mipmap, sources, x, y, level)
                        detail[pixel_y, pixel_x] = weights[row, column] * value
