"""Catmull-Rom interpolation of keyframe cameras, and keyframes for orbits."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from core.geometry.camera import Camera
from core.geometry.conventions import convert_quaternion_to_pose, convert_rotation_to_quaternion
from core.geometry.intrinsics import Intrinsics
from core.geometry.pose_sampling import METERS_PER_RADIAN
from core.geometry.transforms import axis_angle_to_matrix, look_at, normalize_vector
from core.planning.camera_editing import resize_keeping_vertical_fov
from core.reconstruction.room_frame import RoomFrame

SAMPLES_PER_SEGMENT = 24
ORBIT_KEYFRAME_COUNT = 8
# The components of a control point.
POSITION, QUATERNION, LOG_FOCAL_LENGTHS, PRINCIPAL_POINT = slice(0, 3), slice(3, 7), slice(7, 9), slice(9, 11)


class CameraSpline:
    """A spline through `keyframes`, parameterized by arc length in pose space.

    All cameras have the image `size` (width, height), which defaults to the first keyframe's.
    """

    def __init__(
        self, keyframes: Sequence[Camera], closed: bool, size: tuple[int, int] | None = None
    ) -> None:
        self.size = size or (keyframes[0].intrinsics.width, keyframes[0].intrinsics.height)
        self.closed = closed
        last_index = len(keyframes) - 1
        indices = [last_index, *range(len(keyframes)), 0, min(1, last_index)]
        if not closed:
            indices = [0, *range(len(keyframes)), last_index]
        self._control_points = np.array([self._encode_camera(keyframes[index]) for index in indices])
        for previous, current in pairwise(self._control_points[:, QUATERNION]):
            if previous @ current < 0:  # q and -q are the same rotation; the nearer gives the shorter arc.
                current *= -1

        segment_count = len(indices) - 3
        self._parameters = np.linspace(0, segment_count, SAMPLES_PER_SEGMENT * segment_count + 1)
        samples = self._interpolate(self._parameters)
        self.positions = samples[:, POSITION]
        differences = np.diff(samples, axis=0)
        distances = np.linalg.norm(differences[:, POSITION], axis=1)
        angles = 2 * np.linalg.norm(differences[:, QUATERNION], axis=1)
        lengths = np.hypot(distances, METERS_PER_RADIAN * angles) + 1e-4
        self._arc_fractions = np.concatenate([[0], lengths.cumsum() / lengths.sum()])

    @property
    def keyframe_fractions(self) -> np.ndarray:
        """The arc-length fraction of each keyframe. A closed spline repeats the first one at 1."""
        return self._arc_fractions[::SAMPLES_PER_SEGMENT]

    def evaluate(self, fraction: float) -> Camera:
        """Return the camera at `fraction` of the arc length, from 0 to 1."""
        point = self._interpolate(np.interp([fraction], self._arc_fractions, self._parameters))[0]
        fx, fy = np.exp(point[LOG_FOCAL_LENGTHS]).tolist()
        cx, cy = point[PRINCIPAL_POINT].tolist()
        pose = convert_quaternion_to_pose(point[POSITION], normalize_vector(point[QUATERNION]))
        return Camera(Intrinsics(*self.size, fx, fy, cx, cy), pose)

    def sample_fractions(self, count: int) -> list[float]:
        """Return `count` evenly spaced fractions. A closed spline omits 1, which duplicates 0."""
        return np.linspace(0, 1, count, endpoint=not self.closed).tolist()

    def sample_cameras(self, count: int) -> list[Camera]:
        return [self.evaluate(fraction) for fraction in self.sample_fractions(count)]

    def _encode_camera(self, camera: Camera) -> np.ndarray:
        intrinsics = resize_keeping_vertical_fov(camera.intrinsics, *self.size)
        quaternion = convert_rotation_to_quaternion(camera.world_from_camera[:3, :3])
        log_focal_lengths = np.log([intrinsics.fx, intrinsics.fy])
        return np.concatenate(
            [camera.position, quaternion, log_focal_lengths, [intrinsics.cx, intrinsics.cy]]
        )

    def _interpolate(self, parameters: np.ndarray) -> np.ndarray:
        # Written out because importing scipy.interpolate would block the GUI thread.
        segments = np.minimum(parameters.astype(int), len(self._control_points) - 4)
        t = (parameters - segments)[:, None]
        p0, p1, p2, p3 = (self._control_points[segments + offset] for offset in range(4))
        return p1 + t / 2 * (p2 - p0 + t * (2 * p0 - 5 * p1 + 4 * p2 - p3 + t * (3 * (p1 - p2) + p3 - p0)))


def suggest_orbit_radius(room: RoomFrame, target: np.ndarray) -> float:
    """Return a radius from 0.5 to 2 m, within the bounding box of `room` if possible."""
    room_position = room.axes @ target
    wall_distances = np.minimum(room_position - room.min_corner, room.max_corner - room_position)[:2]
    return float(np.clip(0.65 * wall_distances.min(), 0.5, 2.0))


def create_orbit_keyframes(
    intrinsics: Intrinsics, room: RoomFrame, target: np.ndarray, radius: float, height: float
) -> list[Camera]:
    """Return cameras that face `target` from a circle at `height` above the floor."""
    center = target + (height - room.get_height(target)) * room.up
    angles = np.linspace(0, 2 * np.pi, ORBIT_KEYFRAME_COUNT, endpoint=False)
    offsets = (axis_angle_to_matrix(room.up, angle) @ room.axes[1] * -radius for angle in angles)
    return [Camera(intrinsics, look_at(center + offset, target, room.up)) for offset in offsets]
