"""Visibility estimates for a camera, from a few rays cast into a sparse point cloud."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.projection import cull_to_frustum
from core.geometry.transforms import look_at
from core.geometry.vectors import compute_dot_products, compute_squared_norms
from core.reconstruction.room_frame import RoomFrame
from core.structures.point_cloud import PointCloud

INSIDE_GEOMETRY_WARNING = "The camera is inside furniture."
BACKFACE_WARNING = "The camera is behind a wall, or another surface that was scanned from the other side."
LOW_COVERAGE_WARNING = "The scan covers little of this camera's view."

RAY_GRID_WIDTH, RAY_GRID_HEIGHT = 10, 8
ENCLOSURE_RADIUS_METERS = 1.2
PROBE_DIRECTIONS = np.array([direction for direction in product((-1.0, 0, 1), repeat=3) if any(direction)])
BACK_FACE_MIN_COSINE = 0.1  # between a ray and the surface normal


@dataclass(frozen=True)
class VisibilityStats:
    front_face_fraction: float  # of the rays, which first hit the scanned side of a surface
    back_face_fraction: float  # of the rays, which first hit the other side
    median_distance: float  # of the front-face hits, in meters


class RayHits(NamedTuple):
    distances: np.ndarray  # infinite for a ray that hits nothing
    back_face_mask: np.ndarray


def measure_visibility(camera: Camera, cloud: PointCloud) -> VisibilityStats:
    grid = camera.intrinsics.resize(RAY_GRID_WIDTH, RAY_GRID_HEIGHT)
    # Points just outside the frustum can still block its outermost rays.
    padded_camera = camera.with_intrinsics(grid.pad(2, 2))
    frustum_cloud = cloud[cull_to_frustum(cloud.positions, padded_camera, near=0).indices]
    directions = grid.compute_rays().reshape(-1, 3) @ camera.world_from_camera[:3, :3].T
    distances, back_face_mask = _cast_rays(frustum_cloud, camera.position, directions)
    front_face_mask = np.isfinite(distances) & ~back_face_mask
    median_distance = float(np.median(distances[front_face_mask])) if front_face_mask.any() else 0.0
    return VisibilityStats(float(front_face_mask.mean()), float(back_face_mask.mean()), median_distance)


def is_enclosed(position: np.ndarray, cloud: PointCloud) -> bool:
    """Return whether most rays from `position` hit nearby back faces, which no single wall can cause."""
    nearby_mask = compute_squared_norms(cloud.compute_offsets(position)) < ENCLOSURE_RADIUS_METERS**2
    return bool(_cast_rays(cloud[nearby_mask], position, PROBE_DIRECTIONS).back_face_mask.mean() > 0.5)


def get_placement_warning(camera: Camera, cloud: PointCloud) -> str:
    """Return the reason why `camera` is unsuitable for rendering, or an empty string."""
    if is_enclosed(camera.position, cloud):
        return INSIDE_GEOMETRY_WARNING
    stats = measure_visibility(camera, cloud)
    if stats.back_face_fraction > max(0.3, 0.5 * stats.front_face_fraction):
        return BACKFACE_WARNING
    return LOW_COVERAGE_WARNING if stats.front_face_fraction < 0.25 else ""


def has_clear_view(camera: Camera, cloud: PointCloud) -> bool:
    stats = measure_visibility(camera, cloud)
    return stats.back_face_fraction < 0.15 and stats.front_face_fraction > 0.65


def find_best_view(
    target: np.ndarray, yaw: float, height: float, intrinsics: Intrinsics, cloud: PointCloud, room: RoomFrame
) -> Camera:
    """Return a camera at `height` with an unoccluded view of `target`, preferring directions near `yaw`."""
    center = target + (height - room.get_height(target)) * room.up

    def score_candidate(yaw_offset: float, distance: float) -> tuple[float, Camera]:
        position = center - distance * room.euler_to_rotation(yaw + yaw_offset, 0)[:, 2]
        camera, target_offset = Camera(intrinsics, look_at(position, target, room.up)), target - position
        stats = measure_visibility(camera, cloud)
        hit_distance = _cast_rays(cloud, position, target_offset[None]).distances[0]
        is_occluded = hit_distance < np.linalg.norm(target_offset) - 0.4
        penalty = 2 * stats.back_face_fraction + is_occluded + abs(yaw_offset) / 300
        return stats.front_face_fraction + 0.3 * min(stats.median_distance, 2.5) - penalty, camera

    candidates = product((0, -40, 40, -90, 90, 180), (1, 1.8, 2.8))
    return max((score_candidate(*candidate) for candidate in candidates), key=lambda scored: scored[0])[1]


def _cast_rays(cloud: PointCloud, origin: np.ndarray, directions: np.ndarray) -> RayHits:
    """Intersect rays with spheres of about `cloud.spacing` around the points."""
    offsets = cloud.compute_offsets(origin)
    projections = compute_dot_products(
        directions / np.linalg.norm(directions, axis=1, keepdims=True), offsets
    )
    tangent_lengths = np.sqrt(np.maximum(compute_squared_norms(offsets) - (0.8 * cloud.spacing) ** 2, 0))
    ray_indices, point_indices = np.divmod(np.flatnonzero(projections > tangent_lengths), len(cloud))
    # With repeated indices the last assignment wins, so hits are sorted far to near.
    order = np.argsort(-projections[ray_indices, point_indices])
    ray_indices, point_indices = ray_indices[order], point_indices[order]
    hits = RayHits(np.full(len(directions), np.inf), np.zeros(len(directions), bool))
    hits.distances[ray_indices] = projections[ray_indices, point_indices]
    offsets = offsets[:, point_indices]
    normal_projections = (cloud.normals[point_indices].T * offsets).sum(axis=0)
    distances = np.sqrt(compute_squared_norms(offsets))
    hits.back_face_mask[ray_indices] = normal_projections > BACK_FACE_MIN_COSINE * distances
    return hits
