"""The translation and rotation gizmo: its geometry, hit testing and drag mathematics."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from core.geometry.camera import Camera
from core.geometry.transforms import normalize_vector
from core.reconstruction.room_frame import RoomFrame
from viewer.viewport.frustum_geometry import compute_distance_to_segments, convert_polyline_to_segments
from viewer.viewport.projection import ViewProjection

RING_RADIUS_PIXELS = 50
ARROW_SPAN_PIXELS = 62, 92
CENTER_RADIUS_PIXELS = 6
HIT_TOLERANCE_PIXELS = 7
MIN_PLANE_COSINE = 0.2  # A plane whose normal has a smaller cosine to the view is too oblique to drag on.
MAX_ARROW_COSINE = 0.97  # An arrow with a larger cosine to the view is hidden.


class GizmoHandle(Enum):
    EAST = "Move along the room's width"
    NORTH = "Move along the room's depth"
    UP = "Move vertically"
    YAW = "Yaw"
    PITCH = "Pitch"
    ROLL = "Roll"
    CENTER = "Move"


TRANSLATION_HANDLES = (GizmoHandle.EAST, GizmoHandle.NORTH, GizmoHandle.UP)
ROTATION_HANDLES = (GizmoHandle.YAW, GizmoHandle.PITCH, GizmoHandle.ROLL)


@dataclass(frozen=True)
class Gizmo:
    camera: Camera
    room_frame: RoomFrame
    projection: ViewProjection

    @cached_property
    def center_pixel(self) -> np.ndarray:
        return self.projection.project_points(self.camera.position)

    def get_axis(self, handle: GizmoHandle) -> np.ndarray:
        """Return the world axis of `handle`. A right-handed rotation about it increases a ring's angle."""
        if handle in TRANSLATION_HANDLES:
            return self.room_frame.axes[TRANSLATION_HANDLES.index(handle)]
        if handle is GizmoHandle.PITCH:
            yaw = self.room_frame.pose_to_euler(self.camera.world_from_camera)[0]
            return self.room_frame.euler_to_rotation(yaw, 0)[:, 0]
        return self.camera.forward if handle is GizmoHandle.ROLL else -self.room_frame.up

    def project_handle(self, handle: GizmoHandle) -> np.ndarray:
        """Return the pixel segments of `handle`; none for an arrow along the view direction."""
        if handle in ROTATION_HANDLES:
            return self.projection.project_segments(convert_polyline_to_segments(self._sample_ring(handle)))
        axis = self.get_axis(handle)
        if abs(axis @ self._view_direction) > MAX_ARROW_COSINE:
            return np.empty((0, 2, 2))
        return (self.center_pixel + np.outer(ARROW_SPAN_PIXELS, self._project_direction(axis)))[None]

    def pick_handle(self, pixel: np.ndarray) -> GizmoHandle | None:
        if np.linalg.norm(pixel - self.center_pixel) <= CENTER_RADIUS_PIXELS + HIT_TOLERANCE_PIXELS - 2:
            return GizmoHandle.CENTER
        distances = {
            handle: compute_distance_to_segments(pixel, self.project_handle(handle))
            for handle in (*TRANSLATION_HANDLES, *ROTATION_HANDLES)
        }
        nearest_handle = min(distances, key=distances.__getitem__)
        return nearest_handle if distances[nearest_handle] <= HIT_TOLERANCE_PIXELS else None

    def compute_translation(self, handle: GizmoHandle, pixel_offset: np.ndarray) -> np.ndarray:
        """Return the world translation for dragging an arrow or the center by `pixel_offset`."""
        if handle is GizmoHandle.CENTER:
            up, view_right = self.room_frame.up, self.projection.camera.world_from_camera[:3, 0]
            is_floor_draggable = abs(up @ self._view_direction) > MIN_PLANE_COSINE
            normal = up if is_floor_draggable else normalize_vector(np.cross(up, view_right))
            return self._intersect_plane(normal, self.center_pixel + pixel_offset)
        axis = self.get_axis(handle)
        screen_axis = self._project_direction(axis)
        normal = normalize_vector(self._view_direction - axis * (self._view_direction @ axis))
        pixel = self.center_pixel + screen_axis * (pixel_offset @ screen_axis)
        return axis * (self._intersect_plane(normal, pixel) @ axis)

    def compute_rotation_degrees(
        self, handle: GizmoHandle, start_pixel: np.ndarray, end_pixel: np.ndarray
    ) -> float:
        axis = self.get_axis(handle)
        if abs(axis @ self._view_direction) > MIN_PLANE_COSINE:
            start, end = self._intersect_plane(axis, start_pixel), self._intersect_plane(axis, end_pixel)
            return float(np.degrees(np.arctan2(np.cross(start, end) @ axis, start @ end)))
        front_tangent = self._project_direction(np.cross(self._view_direction, axis))
        return float(np.degrees((end_pixel - start_pixel) @ front_tangent / RING_RADIUS_PIXELS))

    @cached_property
    def _view_direction(self) -> np.ndarray:
        return self.projection.compute_view_direction(self.camera.position)

    @cached_property
    def _meters_per_pixel(self) -> float:
        return float(self.projection.compute_meters_per_pixel(self.camera.position))

    def _project_direction(self, direction: np.ndarray) -> np.ndarray:
        pixel = self.projection.project_points(self.camera.position + self._meters_per_pixel * direction)
        return normalize_vector(pixel - self.center_pixel)

    def _intersect_plane(self, normal: np.ndarray, pixel: np.ndarray) -> np.ndarray:
        """Return the offset from the camera to where the ray of `pixel` meets its plane with `normal`."""
        origin, direction = self.projection.compute_ray(pixel)
        offset = self.camera.position - origin
        plane_distance = offset @ normal
        # The lower bound keeps the intersection finite at and beyond the plane's horizon.
        cosine = max(
            direction @ normal * np.sign(plane_distance), 0.25 * abs(self._view_direction @ normal), 1e-6
        )
        intersection = direction * abs(plane_distance) / cosine - offset
        return intersection - normal * (intersection @ normal)

    def _sample_ring(self, handle: GizmoHandle) -> np.ndarray:
        """Return a full circle for yaw, and arcs for pitch and roll, so that the handles rarely overlap."""
        middle, half_angle = {
            GizmoHandle.YAW: (self.room_frame.axes[0], np.pi),
            GizmoHandle.PITCH: (self.camera.forward, 1.0),
            GizmoHandle.ROLL: (-self.camera.world_from_camera[:3, 1], 0.7),
        }[handle]
        angles = np.linspace(-half_angle, half_angle, round(14 * half_angle) + 3)[:, None]
        directions = np.cos(angles) * middle + np.sin(angles) * np.cross(self.get_axis(handle), middle)
        return self.camera.position + RING_RADIUS_PIXELS * self._meters_per_pixel * directions
