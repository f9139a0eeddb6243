"""A scan's gravity-aligned, wall-aligned coordinate frame and its bounding box."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from core.geometry.camera import Camera
from core.geometry.transforms import axis_angle_to_matrix, normalize_vector
from core.structures.point_cloud import PointCloud

if TYPE_CHECKING:
    from jaxtyping import Float

# `room_from_camera` at zero yaw, pitch and roll.
NORTH_FACING_ROTATION = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
MIN_HORIZONTAL_FRACTION = 0.02  # With fewer points on horizontal surfaces, their normals are ignored.


@dataclass(frozen=True, eq=False)
class RoomFrame:
    axes: Float[np.ndarray, "3 3"]  # rows: east, north and up in world coordinates
    # The bounding box along `axes`, without outliers. `min_corner[2]` is the floor.
    min_corner: Float[np.ndarray, 3]
    max_corner: Float[np.ndarray, 3]

    @classmethod
    def from_point_cloud(cls, cloud: PointCloud, up: Float[np.ndarray, 3]) -> RoomFrame:
        east = np.eye(3)[np.abs(up).round(1).argmin()]
        north = normalize_vector(np.cross(up, east))
        east = np.cross(north, up)
        # Manhattan-world assumption: the azimuths of wall normals are equal modulo 90 degrees.
        horizontal_normals = cloud.normals @ east + 1j * (cloud.normals @ north)
        wall_azimuth = float(np.angle((horizontal_normals**4).sum())) / 4
        axes = np.stack([east, north, up])
        if abs(wall_azimuth) > np.radians(2):
            axes = axes @ axis_angle_to_matrix(up, wall_azimuth).T
        min_corner, max_corner = np.percentile(cloud.positions @ axes.T, [0.5, 99.5], axis=0)
        heights = cloud.positions[cloud.normals @ up > 0.9] @ up
        if len(heights) > MIN_HORIZONTAL_FRACTION * len(cloud):
            min_corner[2] = np.median(heights[heights <= np.percentile(heights, 3) + 0.1])
        return cls(axes, min_corner, np.maximum(max_corner, min_corner + 0.1))

    @property
    def up(self) -> Float[np.ndarray, 3]:
        return self.axes[2]

    @property
    def center(self) -> Float[np.ndarray, 3]:
        return (self.min_corner + self.max_corner) / 2 @ self.axes

    def clamp_position(self, position: Float[np.ndarray, 3]) -> Float[np.ndarray, 3]:
        """Return the point of the bounding box nearest to `position`, in world coordinates."""
        return np.clip(self.axes @ position, self.min_corner, self.max_corner) @ self.axes

    def contains(self, position: Float[np.ndarray, 3]) -> bool:
        return np.allclose(self.clamp_position(position), position)

    def get_height(self, position: Float[np.ndarray, 3]) -> float:
        """Return the height of `position` above the floor, in meters."""
        return float(position @ self.up - self.min_corner[2])

    def compute_yaw_pitch(self, direction: Float[np.ndarray, 3]) -> tuple[float, float]:
        """Return the yaw and pitch of a world `direction`, in degrees."""
        east, north, up = self.axes @ direction
        yaw, pitch = np.degrees([np.arctan2(east, north), np.arctan2(up, np.hypot(east, north))])
        return float(yaw), float(pitch)

    def euler_to_rotation(self, yaw: float, pitch: float, roll: float = 0.0) -> Float[np.ndarray, "3 3"]:
        """Return a camera rotation. In degrees: `yaw` clockwise from north, `pitch` up, `roll` clockwise."""
        axis_angles = zip(((0, 0, -1), (1, 0, 0), (0, 1, 0)), np.radians([yaw, pitch, roll]), strict=True)
        yaw_matrix, pitch_matrix, roll_matrix = (axis_angle_to_matrix(*pair) for pair in axis_angles)
        return self.axes.T @ yaw_matrix @ pitch_matrix @ roll_matrix @ NORTH_FACING_ROTATION

    def pose_to_euler(self, world_from_camera: Float[np.ndarray, "4 4"]) -> tuple[float, float, float]:
        """Return yaw, pitch and roll: the inverse of `euler_to_rotation`."""
        right, down, forward = world_from_camera[:3, :3].T
        yaw, pitch = self.compute_yaw_pitch(forward)
        if abs(pitch) > 89.9999:  # Gimbal lock: assign the whole rotation to yaw.
            return self.compute_yaw_pitch(np.cross(self.up, right))[0], pitch, 0.0
        return yaw, pitch, float(np.degrees(np.arctan2(-right @ self.up, -down @ self.up)))


def estimate_up_vector(cameras: Sequence[Camera], cloud: PointCloud) -> Float[np.ndarray, 3]:
    """Initialize from `cameras`, assuming little roll, then refine with horizontal surfaces' normals."""
    rotations = np.array([camera.world_from_camera[:3, :3] for camera in cameras])
    right_vectors, mean_camera_up = rotations[:, :, 0], -rotations[:, :, 1].mean(axis=0)
    if np.linalg.norm(mean_camera_up) < 1e-3:
        mean_camera_up = -rotations[0, :, 1]
    # Regularized least squares: orthogonal to `right_vectors`, and near `mean_camera_up`.
    second_moment = right_vectors.T @ right_vectors / len(right_vectors)
    up = normalize_vector(np.linalg.solve(second_moment + 0.01 * np.eye(3), mean_camera_up))
    for threshold_degrees in (44, 30, 20, 10, 10):
        cosines = cloud.normals @ up
        inlier_mask = np.abs(cosines) > np.cos(np.radians(threshold_degrees))
        if inlier_mask.mean() > MIN_HORIZONTAL_FRACTION:
            up = normalize_vector(np.sign(cosines[inlier_mask]) @ cloud.normals[inlier_mask])
    nearest_axis = np.round(up)
    is_axis_aligned = np.abs(nearest_axis).sum() == 1 and up @ nearest_axis > np.cos(np.radians(1.5))
    return nearest_axis + 0.0 if is_axis_aligned else up  # Adding zero converts -0.0 to 0.0.
