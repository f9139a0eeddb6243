"""Reprojection of a completed view into another camera, by rasterizing its depth map as a triangle mesh."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from core.geometry.camera import Camera
from core.geometry.projection import NEAR_PLANE_METERS
from core.runtime.kernels import Array, Task, device_function, kernel, outer_range
from core.structures.rendered_view import RenderedView

MESH_VERTEX_COUNT = 180 * 135
# Triangles magnified by more than this span a wide disocclusion, and get less weight.
MAX_STRETCH = 5.0
BORDER_FEATHER_FRACTION = 0.05  # of the source's smaller side
MIN_WEIGHT = 1e-5
PROXY_SMOOTHING_FRACTION = 0.008  # the Gaussian's sigma, as a fraction of the image size
# Channel indices of a warp field.
SOURCE_X, SOURCE_Y, INVERSE_DEPTH, WEIGHT = range(4)


@dataclass(frozen=True, eq=False)
class ViewMesh:
    view: RenderedView
    proxy_depth: np.ndarray  # the depth of the mesh

    def compute_projection(self, camera: Camera) -> np.ndarray:
        """Return the (3, 4) matrix from (x * depth, y * depth, depth, 1) to the pixels of `camera`."""
        projection = (
            camera.intrinsics.matrix @ camera.camera_from_world[:3] @ self.view.camera.world_from_camera
        )
        projection[:, :3] = projection[:, :3] @ np.linalg.inv(self.view.camera.intrinsics.matrix)
        return projection


def create_view_mesh(view: RenderedView) -> ViewMesh:
    """Dilate the foreground and smooth the depth, so that outlines move as a whole instead of fragmenting."""
    sigma = PROXY_SMOOTHING_FRACTION * math.sqrt(view.depth.size)
    inverse_depth = cv2.medianBlur(1 / np.maximum(view.depth, np.float32(NEAR_PLANE_METERS)), 5)
    inverse_depth = cv2.dilate(inverse_depth, np.ones((2 * round(0.7 * sigma) + 1,) * 2, np.uint8))
    return ViewMesh(view, 1 / cv2.GaussianBlur(inverse_depth, (0, 0), sigma))


def compute_warp_fields(meshes: Sequence[ViewMesh], camera: Camera) -> np.ndarray:
    """Return, for equally sized `meshes`, the source pixel that each pixel of `camera` shows.

    The result is float32 (meshes, 4, height, width). Weights are 1 on continuous surfaces, and
    approach `MIN_WEIGHT` in disocclusions and outside the source.
    """
    depths = np.stack([mesh.proxy_depth for mesh in meshes])
    projections = np.array([mesh.compute_projection(camera) for mesh in meshes])
    stride = max(1, round(math.sqrt(depths[0].size / MESH_VERTEX_COUNT)))
    row_count, column_count = (math.ceil((side - 1) / stride) + 1 for side in depths.shape[1:])
    vertices = np.empty((len(meshes), row_count, column_count, 6), np.float32)
    fields = np.zeros((len(meshes), 4, camera.intrinsics.height, camera.intrinsics.width), np.float32)
    _rasterize_meshes.launch((len(meshes), depths[0].size), depths, projections, stride, vertices, fields)

    # Pixels that no triangle covers use the homography of a fronto-parallel plane at the median depth.
    plane_depths = np.median(depths[:, ::8, ::8], axis=(1, 2))
    projections[..., 2] += projections[..., 3] / plane_depths[:, None]
    _fill_uncovered_pixels.launch(
        (len(meshes), fields[0, 0].size), np.linalg.pinv(projections[..., :3]), plane_depths, fields
    )
    return fields


@kernel
def _rasterize_meshes(
    task: Task, depths: Array, projections: Array, stride: int, vertices: Array, fields: Array
) -> None:
    """A vertex holds its target x, y and inverse depth, then its source x and y and its depth ratio."""
    view_count, height, width = depths.shape
    feather_width = BORDER_FEATHER_FRACTION * min(height, width)
    for view in outer_range(task, view_count):
        projection, mesh, field = projections[view], vertices[view], fields[view]
        for row in range(mesh.shape[0]):
            for column in range(mesh.shape[1]):
                x, y = min(column * stride, width - 1), min(row * stride, height - 1)
                depth = depths[view, y, x]
                target_depth = transform_pixel(projection, 2, x, y, depth)
                inverse_depth = 1 / target_depth if target_depth > NEAR_PLANE_METERS else 0.0
                mesh[row, column, 0] = transform_pixel(projection, 0, x, y, depth) * inverse_depth
                mesh[row, column, 1] = transform_pixel(projection, 1, x, y, depth) * inverse_depth
                mesh[row, column, 2] = inverse_depth
                mesh[row, column, 3], mesh[row, column, 4] = x, y
                mesh[row, column, 5] = depth * inverse_depth
        for row in range(mesh.shape[0] - 1):
            for column in range(mesh.shape[1] - 1):
                x, y = (column + 0.5) * stride, (row + 0.5) * stride
                weight = min(max(min(x, y, width - x, height - y) / feather_width, 0.01), 1.0)
                _rasterize_triangle(mesh, row, column, 1, stride, weight, field)
                _rasterize_triangle(mesh, row + 1, column + 1, -1, stride, weight, field)


@device_function
def transform_pixel(projection: Array, axis: int, x: float, y: float, depth: float) -> float:
    return (projection[axis, 0] * x + projection[axis, 1] * y + projection[axis, 2]) * depth + projection[
        axis, 3
    ]


@device_function
def _rasterize_triangle(
    mesh: Array, row: int, column: int, step: int, stride: int, weight: float, field: Array
) -> None:
    """Draw the triangle of a vertex and its neighbors `step` columns and `step` rows away."""
    x0, y0, w0 = mesh[row, column, 0], mesh[row, column, 1], mesh[row, column, 2]
    x1, y1, w1 = mesh[row, column + step, 0], mesh[row, column + step, 1], mesh[row, column + step, 2]
    x2, y2, w2 = mesh[row + step, column, 0], mesh[row + step, column, 1], mesh[row + step, column, 2]
    area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
    if min(w0, w1, w2) <= 0 or area <= 1e-6:
        return
    left, right = max(math.ceil(min(x0, x1, x2)), 0), min(math.floor(max(x0, x1, x2)) + 1, field.shape[2])
    top, bottom = max(math.ceil(min(y0, y1, y2)), 0), min(math.floor(max(y0, y1, y2)) + 1, field.shape[1])
    squared_length = max((x1 - x0) ** 2 + (y1 - y0) ** 2, (x2 - x0) ** 2 + (y2 - y0) ** 2)
    squared_stretch = squared_length / (MAX_STRETCH * stride * mesh[row, column, 5]) ** 2
    weight = max(weight / math.sqrt(max(squared_stretch, 1.0)), 2 * MIN_WEIGHT)
    source_x, source_y = mesh[row, column, 3], mesh[row, column, 4]
    x_extent, y_extent = mesh[row, column + step, 3] - source_x, mesh[row + step, column, 4] - source_y
    inverse_area = 1 / area
    for y in range(top, bottom):
        for x in range(left, right):
            b1 = ((x - x0) * (y2 - y0) - (x2 - x0) * (y - y0)) * inverse_area
            b2 = ((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) * inverse_area
            if min(b1, b2, 1 - b1 - b2) < -1e-4:
                continue
            inverse_depth = w0 + b1 * (w1 - w0) + b2 * (w2 - w0)
            if inverse_depth > field[INVERSE_DEPTH, y, x]:
                field[SOURCE_X, y, x] = source_x + b1 * x_extent
                field[SOURCE_Y, y, x] = source_y + b2 * y_extent
                field[INVERSE_DEPTH, y, x], field[WEIGHT, y, x] = inverse_depth, weight


@kernel
def _fill_uncovered_pixels(task: Task, homographies: Array, plane_depths: Array, fields: Array) -> None:
    for view in outer_range(task, fields.shape[0]):
        homography = homographies[view]
        for y in range(fields.shape[2]):
            for x in range(fields.shape[3]):
                if fields[view, WEIGHT, y, x] > 0:
                    continue
                scale = max(homography[2, 0] * x + homography[2, 1] * y + homography[2, 2], 0.1)
                for axis in range(2):
                    fields[view, axis, y, x] = (
                        homography[axis, 0] * x + homography[axis, 1] * y + homography[axis, 2]
                    ) / scale
                fields[view, INVERSE_DEPTH, y, x] = scale / plane_depths[view]
                fields[view, WEIGHT, y, x] = MIN_WEIGHT
