"""Frustum and polyline geometry, shared by drawing and hit testing."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from core.geometry.camera import Camera
from viewer.viewport.projection import ViewProjection

EDGE_LENGTH_METERS = 0.45
MIN_EDGE_VIEW_FRACTION = 0.075  # of the view's height
MAX_EDGE_VIEW_FRACTION = 0.18
# Vertex 0 is the apex, 1 to 4 are the image corners clockwise from the top left, and 5 to 7 mark the top.
SIDE_EDGES = [[0, 1], [0, 2], [0, 3], [0, 4]]
IMAGE_EDGES = [[1, 2], [2, 3], [3, 4], [4, 1]]
UP_MARKER_EDGES = [[5, 6], [6, 7]]


def compute_frustum_vertices(
    cameras: Sequence[Camera], projection: ViewProjection, scale: float
) -> np.ndarray:
    """Return world vertices (camera, 8, 3), sized so that each frustum stays legible at any zoom."""
    positions = np.reshape([camera.position for camera in cameras], (-1, 3))
    view_heights = np.abs(projection.compute_meters_per_pixel(positions)) * projection.size[1]
    lengths = np.clip(
        EDGE_LENGTH_METERS, MIN_EDGE_VIEW_FRACTION * view_heights, MAX_EDGE_VIEW_FRACTION * view_heights
    )
    offsets = np.reshape([_compute_unit_frustum(camera) for camera in cameras], (-1, 8, 3))
    return positions[:, None] + scale * lengths[:, None, None] * offsets


def get_edges(vertices: np.ndarray, edge_indices: list[list[int]]) -> np.ndarray:
    """Return the segments (n, 2, 3) that `edge_indices` select from the `vertices` of one or more frusta."""
    return vertices[..., edge_indices, :].reshape(-1, 2, 3)


def convert_polyline_to_segments(points: np.ndarray) -> np.ndarray:
    return np.stack([points[:-1], points[1:]], axis=1)


def compute_distance_to_segments(pixel: np.ndarray, segments: np.ndarray) -> float:
    starts, vectors = segments[:, 0], segments[:, 1] - segments[:, 0]
    fractions = ((pixel - starts) * vectors).sum(axis=1) / np.maximum((vectors**2).sum(axis=1), 1e-9)
    closest_points = starts + fractions.clip(0, 1)[:, None] * vectors
    return float(np.linalg.norm(closest_points - pixel, axis=1).min(initial=np.inf))


def hit_test_frustum(
    vertices: np.ndarray, projection: ViewProjection, pixel: np.ndarray, tolerance: float
) -> bool:
    """Return whether `pixel` is inside the projected frustum, or within `tolerance` pixels of an edge."""
    segments = projection.project_segments(get_edges(vertices, SIDE_EDGES + IMAGE_EDGES))
    if compute_distance_to_segments(pixel, segments) <= tolerance:
        return True
    # A point is inside a convex hull if no angular gap between the vertices reaches pi.
    offsets = segments.reshape(-1, 2) - pixel
    angles = np.sort(np.arctan2(offsets[:, 1], offsets[:, 0]))
    return len(segments) == 8 and np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi


@lru_cache(maxsize=1024)
def _compute_unit_frustum(camera: Camera) -> np.ndarray:
    intrinsics = camera.intrinsics
    uv = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0.38, 0], [0.5, -0.16], [0.62, 0]])
    pixels = uv * (intrinsics.width, intrinsics.height) - 0.5
    rays = np.column_stack([pixels, np.ones(len(uv))]) @ np.linalg.inv(intrinsics.matrix).T
    rays /= np.linalg.norm(rays[:4], axis=1).max()
    return np.vstack([np.zeros(3), rays @ camera.world_from_camera[:3, :3].T])
