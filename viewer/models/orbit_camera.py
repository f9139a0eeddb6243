"""The 3D view's own camera, which orbits a pivot."""

from dataclasses import dataclass, replace

import numpy as np

from core.geometry.transforms import compose_pose
from core.reconstruction.room_frame import RoomFrame

TAN_HALF_VERTICAL_FOV = float(np.tan(np.radians(45) / 2))
MIN_DISTANCE_METERS = 0.05
MAX_DISTANCE_METERS = 2000.0
MAX_PITCH_DEGREES = 89.9
PERSPECTIVE_FRAMING_FRACTION = 0.92  # of the view that framed points span
ORTHOGRAPHIC_FRAMING_FRACTION = 0.8  # Leaves room for the clipping box's handles.


@dataclass(frozen=True, eq=False)
class OrbitCamera:
    """An orthographic camera has the scale that a perspective one has at the pivot."""

    world_from_camera: np.ndarray
    distance: float  # to the pivot, along the optical axis
    is_orthographic: bool = False

    @classmethod
    def from_pivot(
        cls, pivot: np.ndarray, rotation: np.ndarray, distance: float, is_orthographic: bool = False
    ) -> OrbitCamera:
        return cls(compose_pose(rotation, pivot - distance * rotation[:, 2]), distance, is_orthographic)

    @classmethod
    def from_points(
        cls, points: np.ndarray, rotation: np.ndarray, aspect_ratio: float, is_orthographic: bool = False
    ) -> OrbitCamera:
        """Return the closest camera with `rotation` whose view contains all `points`."""
        center = (points.min(axis=0) + points.max(axis=0)) / 2
        local_points = (points - center) @ rotation
        fraction = ORTHOGRAPHIC_FRAMING_FRACTION if is_orthographic else PERSPECTIVE_FRAMING_FRACTION
        half_extents = fraction * TAN_HALF_VERTICAL_FOV * np.array([aspect_ratio, 1])  # at unit depth
        perspective_offsets = 0 if is_orthographic else half_extents * local_points[:, 2:]
        # The offsets of the four side planes of the frustum that touch the points.
        upper, lower = ((sign * local_points[:, :2] - perspective_offsets).max(axis=0) for sign in (1, -1))
        pivot = center + rotation[:, :2] @ (upper - lower) / 2
        distance = max(0.5, float(((upper + lower) / 2 / half_extents).max()))
        return cls.from_pivot(pivot, rotation, distance, is_orthographic)

    @property
    def position(self) -> np.ndarray:
        return self.world_from_camera[:3, 3]

    @property
    def rotation(self) -> np.ndarray:
        return self.world_from_camera[:3, :3]

    @property
    def pivot(self) -> np.ndarray:
        return self.position + self.distance * self.rotation[:, 2]

    def rotate_in_place(self, room_frame: RoomFrame, yaw_degrees: float, pitch_degrees: float) -> OrbitCamera:
        yaw, pitch, roll = room_frame.pose_to_euler(self.world_from_camera)
        pitch = float(np.clip(pitch + pitch_degrees, -MAX_PITCH_DEGREES, MAX_PITCH_DEGREES))
        rotation = room_frame.euler_to_rotation(yaw + yaw_degrees, pitch, roll)
        return replace(self, world_from_camera=compose_pose(rotation, self.position))

    def orbit_pivot(self, room_frame: RoomFrame, yaw_degrees: float, pitch_degrees: float) -> OrbitCamera:
        rotation = self.rotate_in_place(room_frame, yaw_degrees, pitch_degrees).rotation
        return self.from_pivot(self.pivot, rotation, self.distance, self.is_orthographic)

    def translate(self, translation: np.ndarray) -> OrbitCamera:
        return replace(self, world_from_camera=compose_pose(self.rotation, self.position + translation))

    def zoom_to_point(self, point: np.ndarray, distance_factor: float) -> OrbitCamera:
        """Scale about `point`, which keeps its pixel."""
        distance = float(np.clip(self.distance * distance_factor, MIN_DISTANCE_METERS, MAX_DISTANCE_METERS))
        translation = (self.position - point) * (distance / self.distance - 1)
        return replace(self.translate(translation), distance=distance)

    def move_pivot(self, room_frame: RoomFrame, pivot: np.ndarray) -> OrbitCamera:
        """Center `pivot` in the view: by rotating in perspective, and by translating otherwise."""
        if self.is_orthographic:
            return self.translate(pivot - self.pivot)
        rotation = room_frame.euler_to_rotation(*room_frame.compute_yaw_pitch(pivot - self.position))
        distance = max(MIN_DISTANCE_METERS, float(np.linalg.norm(pivot - self.position)))
        return OrbitCamera(compose_pose(rotation, self.position), distance)
