"""Conversion of other tools' pose representations to camera-to-world matrices with OpenCV axes."""

from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from core.errors import InputError
from core.geometry.transforms import compose_pose

_MAX_QUATERNION_NORM_ERROR = 0.02
# The columns are OpenCV's axes (right, down, forward) in a body frame with x forward, y left and z up.
_ROBOT_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_SWAP_Y_AND_Z = np.eye(4)[[0, 2, 1, 3]]


class PoseConvention(StrEnum):
    """The camera axes of a stored pose, and its direction: camera-to-world unless marked `w2c`."""

    OPENCV = "opencv"  # x right, y down, z forward
    OPENGL = "opengl"  # x right, y up, z backward
    ROBOT = "robot"  # x forward, y left, z up
    LEFT_HANDED = "left-handed"  # x right, y up, z forward, as in Unity and ICL-NUIM
    OPENCV_W2C = "opencv-w2c"
    OPENGL_W2C = "opengl-w2c"
    ROBOT_W2C = "robot-w2c"

    def convert_pose(self, stored_pose: np.ndarray) -> np.ndarray:
        """Return `world_from_camera` with OpenCV axes, for rigid poses of shape (..., 4, 4)."""
        pose = np.linalg.inv(stored_pose) if self.endswith("-w2c") else stored_pose
        match self.removesuffix("-w2c"):
            case PoseConvention.OPENGL:
                return swap_opengl_axes(pose)
            case PoseConvention.ROBOT:
                return pose @ _ROBOT_FROM_OPTICAL
            case PoseConvention.LEFT_HANDED:
                # Negating the camera's y axis is a reflection, which swapping two world axes cancels.
                return _SWAP_Y_AND_Z @ pose @ np.diag([1, -1, 1, 1])
        return pose


def swap_opengl_axes(pose: np.ndarray) -> np.ndarray:
    """Negate the camera's y and z axes, which converts between OpenGL and OpenCV in either direction."""
    return pose * (1, -1, -1, 1) + 0.0  # Adding zero normalizes -0.0.


def convert_values_to_pose(values: ArrayLike) -> np.ndarray:
    """Return the 4x4 matrix of a row-major 3x4 or 4x4 matrix."""
    flat_values = np.asarray(values, float).ravel()
    if flat_values.size not in (12, 16):
        raise InputError(f"a pose is 12 or 16 numbers (3x4 or 4x4), not {flat_values.size}")
    return np.append(flat_values, (0, 0, 0, 1))[:16].reshape(4, 4)


def is_unit_quaternion(xyzw: ArrayLike) -> bool:
    return bool(abs(np.hypot.reduce(np.asarray(xyzw, float)) - 1) <= _MAX_QUATERNION_NORM_ERROR)


def convert_quaternion_to_pose(translation: ArrayLike, xyzw: ArrayLike) -> np.ndarray:
    """Return a 4x4 matrix. A non-finite quaternion marks lost tracking, and gives a non-finite matrix."""
    from scipy.spatial.transform import Rotation  # Imported lazily: it takes 0.3 s.

    quaternion = np.asarray(xyzw, float)
    if not np.isfinite(quaternion).all():
        return np.full((4, 4), np.nan)
    if not is_unit_quaternion(quaternion):
        raise InputError(f"the pose is not rigid: its quaternion has norm {np.hypot.reduce(quaternion):.3g}")
    return compose_pose(Rotation.from_quat(quaternion).as_matrix(), translation)


def convert_rotation_vector_to_pose(translation: ArrayLike, rotation_vector: np.ndarray) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    if not np.isfinite(rotation_vector).all():
        return np.full((4, 4), np.nan)
    if (angle := np.hypot.reduce(rotation_vector)) > 2 * np.pi:
        raise InputError(f"the pose's rotation vector has norm {angle:.3g}, which is not an angle in radians")
    return compose_pose(Rotation.from_rotvec(rotation_vector).as_matrix(), translation)


def convert_rotation_to_quaternion(rotation: np.ndarray) -> np.ndarray:
    """Return the x, y, z, w quaternion of a rotation matrix, with w >= 0."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_matrix(rotation).as_quat(canonical=True)
