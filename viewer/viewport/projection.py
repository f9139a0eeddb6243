"""The mapping between the world and the 3D view's logical pixels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PySide6.QtCore import QRectF, QSizeF

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import normalize_vector
from viewer.controllers.navigation import get_look_through_camera
from viewer.models.orbit_camera import TAN_HALF_VERTICAL_FOV
from viewer.models.state import AppState
from viewer.widgets.painting import fit_rect

NEAR_PLANE_METERS = 0.05
FAR_PLANE_METERS = 3000.0
ORTHOGRAPHIC_MARGIN_METERS = 10.0  # between the room's bounding sphere and an orthographic camera
CAMERA_FRAME_FRACTION = 0.86  # of the view that a look-through camera's image spans


@dataclass(frozen=True, eq=False)
class ViewProjection:
    camera: Camera  # If orthographic, its focal lengths are in pixels per meter.
    is_orthographic: bool = False

    @property
    def size(self) -> tuple[int, int]:
        return self.camera.intrinsics.width, self.camera.intrinsics.height

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for projections that produce the same image."""
        return self.camera.intrinsics, self.camera.world_from_camera.tobytes(), self.is_orthographic

    @cached_property
    def clip_from_world(self) -> np.ndarray:
        intrinsics, near, far = self.camera.intrinsics, NEAR_PLANE_METERS, FAR_PLANE_METERS
        clip_from_camera = np.diag(
            [2 * intrinsics.fx / intrinsics.width, -2 * intrinsics.fy / intrinsics.height, 0, 0]
        )
        w_column = 3 if self.is_orthographic else 2
        principal_point_ndc = (
            2 * intrinsics.cx / intrinsics.width - 1,
            1 - 2 * intrinsics.cy / intrinsics.height,
        )
        clip_from_camera[[0, 1, 3], w_column] = *principal_point_ndc, 1
        depth_terms = (2, -far - near) if self.is_orthographic else (far + near, -2 * far * near)
        clip_from_camera[2, 2:] = np.divide(depth_terms, far - near)
        return clip_from_camera @ self.camera.camera_from_world

    @property
    def depth_coefficients(self) -> tuple[float, float, float, float]:
        """(a, b, c, d) such that a depth buffer value z is at (a z + b) / (c z + d) meters."""
        near, far = NEAR_PLANE_METERS, FAR_PLANE_METERS
        return (far - near, near, 0, 1) if self.is_orthographic else (0, far * near, near - far, far)

    def compute_depths(self, points: np.ndarray) -> np.ndarray:
        return (points - self.camera.position) @ self.camera.forward

    def compute_meters_per_pixel(self, points: np.ndarray) -> np.ndarray:
        depths = self.compute_depths(points)
        return (np.ones_like(depths) if self.is_orthographic else depths) / self.camera.intrinsics.fy

    def project_points(self, points: np.ndarray) -> np.ndarray:
        """Return the pixels of world `points`, which are meaningless behind the near plane."""
        if not self.is_orthographic:
            return self.camera.project(points)[0]
        image_plane_points = (points - self.camera.position) @ self.camera.world_from_camera[:3, :2]
        return (
            image_plane_points @ self.camera.intrinsics.matrix[:2, :2] + self.camera.intrinsics.matrix[:2, 2]
        )

    def project_visible_point(self, point: np.ndarray) -> np.ndarray | None:
        return self.project_points(point) if self.compute_depths(point) > NEAR_PLANE_METERS else None

    def project_segments(self, segments: np.ndarray) -> np.ndarray:
        """Project world `segments` (n, 2, 3) to pixel segments (m, 2, 2), clipped to the near plane."""
        depths = self.compute_depths(segments)
        visible_mask = depths.max(axis=1) > NEAR_PLANE_METERS
        segments, depths = segments[visible_mask], depths[visible_mask]
        depth_spans = np.maximum(np.abs(depths - depths[:, ::-1]), 1e-9)
        clipped_fractions = np.maximum(NEAR_PLANE_METERS - depths, 0) / depth_spans
        return self.project_points(segments + clipped_fractions[..., None] * (segments[:, ::-1] - segments))

    def compute_ray(self, pixel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the world origin and unit direction of the ray through `pixel`."""
        camera = self.camera
        offset = camera.world_from_camera[:3, :3] @ np.linalg.solve(camera.intrinsics.matrix, [*pixel, 1])
        if self.is_orthographic:
            return camera.position + offset - camera.forward, camera.forward
        return camera.position, normalize_vector(offset)

    def compute_view_direction(self, point: np.ndarray) -> np.ndarray:
        return self.camera.forward if self.is_orthographic else normalize_vector(point - self.camera.position)


def compute_camera_frame(intrinsics: Intrinsics, width: int, height: int) -> QRectF:
    """Return the rectangle that a look-through camera's image occupies in a view of `width` x `height`."""
    margin_x, margin_y = (1 - CAMERA_FRAME_FRACTION) / 2 * np.array([width, height])
    bounds = QRectF(0, 0, width, height).adjusted(margin_x, margin_y, -margin_x, -margin_y)
    return fit_rect(QSizeF(intrinsics.width, intrinsics.height), bounds)


def create_view_projection(state: AppState, width: int, height: int) -> ViewProjection:
    if camera := get_look_through_camera(state):
        source, frame = camera.intrinsics, compute_camera_frame(camera.intrinsics, width, height)
        scale = frame.width() / source.width
        cx, cy = frame.left() + (source.cx + 0.5) * scale, frame.top() + (source.cy + 0.5) * scale
        return ViewProjection(
            camera.with_intrinsics(Intrinsics(width, height, source.fx * scale, source.fy * scale, cx, cy))
        )

    orbit_camera, room_frame = state.viewport.orbit_camera.value, state.scene.room_frame
    focal_length = height / 2 / TAN_HALF_VERTICAL_FOV
    if orbit_camera.is_orthographic and room_frame:
        focal_length /= orbit_camera.distance
        # Zooming in must not move the near plane into the room.
        room_radius = np.linalg.norm(room_frame.max_corner - room_frame.min_corner) / 2
        forward = orbit_camera.rotation[:, 2]
        center_depth = (room_frame.center - orbit_camera.position) @ forward
        orbit_camera = orbit_camera.translate(
            forward * (center_depth - room_radius - ORTHOGRAPHIC_MARGIN_METERS)
        )
    else:
        orbit_camera = replace(orbit_camera, is_orthographic=False)
    intrinsics = Intrinsics(width, height, focal_length, focal_length, width / 2, height / 2)
    return ViewProjection(Camera(intrinsics, orbit_camera.world_from_camera), orbit_camera.is_orthographic)
