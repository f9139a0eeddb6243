"""nerfstudio's transforms.json: OpenGL axes, and pixel centers at half-integer coordinates."""

from math import tan

import numpy as np

from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.conventions import convert_values_to_pose, swap_opengl_axes
from core.geometry.distortion import Distortion, check_distortion
from core.geometry.intrinsics import Intrinsics
from core.io.parsing import JsonObject, parse_image_size

_PERSPECTIVE_MODELS = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL", "PERSPECTIVE")
_DISTORTION_KEYS = ("k1", "k2", "k3", "k4", "p1", "p2")


def check_perspective_model(json_object: JsonObject) -> None:
    """Check a document or one of its frames, where nerfstudio writes the model of a multi-camera rig."""
    model = json_object.get("camera_model") or json_object.get("camera_type") or "PINHOLE"
    if json_object.get("is_fisheye"):  # instant-ngp's flag
        model = "OPENCV_FISHEYE"
    if str(model).upper() not in _PERSPECTIVE_MODELS:
        raise InputError(f"the camera model {model!r:.40} is not a perspective model")


def parse_frame_pose(frame: JsonObject) -> np.ndarray:
    return swap_opengl_axes(convert_values_to_pose(frame["transform_matrix"]))


def parse_frame_intrinsics(
    document: JsonObject, frame: JsonObject, default_size: tuple[int, int] | None = None
) -> Intrinsics | None:
    """Return None if the file states no focal length. `default_size` replaces a missing `w` and `h`."""
    fields = frame | document  # As in nerfstudio, the top level takes precedence.
    if "fl_x" not in fields and "camera_angle_x" not in fields:
        return None
    if default_size and "w" not in fields:
        width, height = default_size
    else:
        width, height = parse_image_size(fields["w"], fields["h"])
    fx = float(fields["fl_x"]) if "fl_x" in fields else width / 2 / tan(fields["camera_angle_x"] / 2)
    cx, cy = float(fields.get("cx", width / 2)), float(fields.get("cy", height / 2))
    return Intrinsics(width, height, fx, float(fields.get("fl_y", fx)), cx - 0.5, cy - 0.5)


def parse_frame_distortion(document: JsonObject, frame: JsonObject) -> Distortion:
    fields = document if document.keys() & {*_DISTORTION_KEYS, "distortion_params"} else frame
    coefficients = np.array(
        fields.get("distortion_params", [fields.get(key, 0) for key in _DISTORTION_KEYS]), float
    )
    if coefficients.shape != (len(_DISTORTION_KEYS),):
        raise InputError(f"distortion_params must be six numbers: {', '.join(_DISTORTION_KEYS)}")
    distortion = Distortion(*coefficients.tolist())
    check_distortion(distortion)
    return distortion


def serialize_frame(camera: Camera) -> JsonObject:
    intrinsics = camera.intrinsics
    return {
        "transform_matrix": swap_opengl_axes(camera.world_from_camera).tolist(),
        "w": intrinsics.width,
        "h": intrinsics.height,
        "fl_x": float(intrinsics.fx),
        "fl_y": float(intrinsics.fy),
        "cx": float(intrinsics.cx) + 0.5,
        "cy": float(intrinsics.cy) + 0.5,
    }
