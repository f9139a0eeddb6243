"""A furnished room with baked lighting: rendering and camera sampling."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import axis_angle_to_matrix, look_at
from core.procedural.light_baking import Lighting, bake_vertex_lighting
from core.procedural.mesh_builder import MeshBuilder, Vector3
from core.procedural.ray_caster import RayCaster
from core.procedural.renderer import MeshRenderer

CAMERA_CLEARANCE_METERS = 0.2
PROBE_INTRINSICS = Intrinsics(5, 5, 5.0, 6.0, 2.0, 2.0)  # 25 rays over a typical sensor's field of view


class ProceduralRoom:
    def __init__(
        self, builder: MeshBuilder, lighting: Lighting, interior_bounds: Sequence[tuple[Vector3, Vector3]]
    ) -> None:
        """`interior_bounds` holds the minimum and maximum corner of each box that the walls enclose."""
        self._interior_bounds = np.array(interior_bounds)
        self._mesh = RayCaster(builder.parts)
        self._renderer = MeshRenderer(self._mesh, bake_vertex_lighting(self._mesh, lighting))

    def render(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Return uint8 RGB color and float32 z-depth in meters."""
        return self._renderer.render(camera)

    def is_free_space(self, position: ArrayLike) -> bool:
        """Whether `position` is indoors and clear of walls and furniture."""
        is_indoors = _is_inside_any_box(position, *self._interior_bounds.swapaxes(0, 1))
        return is_indoors and not _is_inside_any_box(
            position, *self._mesh.part_bounds, CAMERA_CLEARANCE_METERS
        )

    def sample_camera(self, rng: np.random.Generator, intrinsics: Intrinsics) -> Camera:
        """Sample a pose typical of a handheld scan, by rejection sampling."""
        areas = np.prod(self._interior_bounds[:, 1, :2] - self._interior_bounds[:, 0, :2], axis=1)
        for _ in range(10_000):
            min_corner, max_corner = self._interior_bounds[rng.choice(len(areas), p=areas / areas.sum())]
            position = np.append(rng.uniform(min_corner[:2], max_corner[:2]), rng.uniform(1.0, 1.7))
            if not self.is_free_space(position):
                continue
            yaw = rng.uniform(0, 2 * np.pi)
            downward_pitch = np.radians(rng.uniform(10, 45) if rng.random() < 0.85 else rng.uniform(-10, 10))
            pose = look_at(position, position + np.array([np.cos(yaw), np.sin(yaw), -np.tan(downward_pitch)]))
            pose[:3, :3] = pose[:3, :3] @ axis_angle_to_matrix((0, 0, 1), np.radians(rng.normal(0, 3)))
            directions = PROBE_INTRINSICS.compute_rays().reshape(-1, 3) @ pose[:3, :3].T
            hits = self._mesh.cast_rays(position, directions)
            hit_vertices = self._mesh.topology.triangles[hits.triangle_index, 0]
            part_count = len(set(self._mesh.vertex_part_indices[hit_vertices]))
            center_depth = hits.distance[len(hits.distance) // 2]
            is_in_sensor_range = 0.8 < center_depth < 3.5 and hits.distance.min() > 0.5
            # Views with few parts show bare walls; most of them are rejected.
            if is_in_sensor_range and (part_count > 4 or rng.random() < 0.1):
                return Camera(intrinsics, pose)
        raise RuntimeError("no valid camera pose in 10,000 samples")


def _is_inside_any_box(
    point: ArrayLike, min_corners: np.ndarray, max_corners: np.ndarray, margin: float = 0
) -> bool:
    return bool(((min_corners - margin < point) & (max_corners + margin > point)).all(1).any())
