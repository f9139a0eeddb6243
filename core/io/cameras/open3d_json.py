"""Open3D's PinholeCameraTrajectory: column-major world-to-camera matrices with OpenCV axes."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_pose
from core.io.atomic_write import open_atomic_writer
from core.io.parsing import JsonObject, parse_image_size

_VERSION_FIELDS = {"version_major": 1, "version_minor": 0}


def parse_intrinsics(intrinsic: JsonObject) -> Intrinsics:
    matrix = _parse_column_major_matrix(intrinsic, "intrinsic_matrix", 3)
    if matrix[2, :2].any():
        raise InputError("intrinsic_matrix is row-major, but Open3D's order is fx 0 0 0 fy 0 cx cy 1")
    return Intrinsics.from_matrix(*parse_image_size(intrinsic["width"], intrinsic["height"]), matrix)


def parse_camera(parameters: JsonObject) -> Camera:
    camera_from_world = _parse_column_major_matrix(parameters, "extrinsic", 4)
    # The distance limit applies to the camera's position, not to the translation of this inverse.
    without_translation = camera_from_world.copy()
    without_translation[:3, 3] *= 0
    check_pose(without_translation)
    return Camera(parse_intrinsics(parameters["intrinsic"]), np.linalg.inv(camera_from_world))


def _parse_column_major_matrix(json_object: JsonObject, key: str, row_count: int) -> np.ndarray:
    values = np.array(json_object[key], float)
    if values.shape != (row_count**2,):
        raise InputError(f"{key} must be a flat list of {row_count**2} numbers")
    return values.reshape(row_count, row_count).T


def serialize_camera(camera: Camera) -> JsonObject:
    intrinsics = camera.intrinsics
    return {
        "class_name": "PinholeCameraParameters",
        "extrinsic": camera.camera_from_world.T.ravel().tolist(),
        "intrinsic": {
            "width": intrinsics.width,
            "height": intrinsics.height,
            "intrinsic_matrix": intrinsics.matrix.T.ravel().tolist(),
        },
        **_VERSION_FIELDS,
    }


def write_cameras(path: Path, cameras: Sequence[Camera]) -> None:
    """Write a trajectory atomically, replacing any existing file."""
    parameters = [serialize_camera(camera) for camera in cameras]
    trajectory = {"class_name": "PinholeCameraTrajectory", "parameters": parameters, **_VERSION_FIELDS}
    with open_atomic_writer(path) as file:
        file.write(json.dumps(trajectory, indent=1, allow_nan=False).encode())
