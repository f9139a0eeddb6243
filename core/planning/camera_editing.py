"""Edits of a single camera parameter that preserve the others."""

from dataclasses import replace

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import compose_pose
from core.reconstruction.room_frame import RoomFrame
from core.structures.scene import Scene

DEFAULT_WIDTH, DEFAULT_HEIGHT = 640, 480
MIN_VERTICAL_FOV, MAX_VERTICAL_FOV = 1, 170
ANGLE_NAMES = ("Yaw", "Pitch", "Roll")


def translate_camera(camera: Camera, offset: np.ndarray) -> Camera:
    return Camera(camera.intrinsics, compose_pose(np.eye(3), offset) @ camera.world_from_camera)


def orient_camera(camera: Camera, room: RoomFrame, yaw: float, pitch: float, roll: float) -> Camera:
    rotation = room.euler_to_rotation(yaw, np.clip(pitch, -90, 90), roll)
    return Camera(camera.intrinsics, compose_pose(rotation, camera.position))


def resize_keeping_vertical_fov(intrinsics: Intrinsics, width: int, height: int) -> Intrinsics:
    """Resize to `width` x `height`, cropping or extending horizontally to keep the pixel aspect ratio."""
    scale = height / intrinsics.height
    cx = (intrinsics.cx + 0.5 - intrinsics.width / 2) * scale + width / 2 - 0.5
    cy = (intrinsics.cy + 0.5) * scale - 0.5
    return Intrinsics(width, height, intrinsics.fx * scale, intrinsics.fy * scale, cx, cy)


def set_vertical_fov(intrinsics: Intrinsics, degrees: float) -> Intrinsics:
    fy = intrinsics.height / 2 / float(np.tan(np.radians(degrees) / 2))
    return replace(intrinsics, fx=intrinsics.fx * fy / intrinsics.fy, fy=fy)


def fit_to_default_size(intrinsics: Intrinsics) -> Intrinsics:
    """Resize without cropping: to the default size if the aspect ratio is close, else to its width."""
    if abs(intrinsics.width / intrinsics.height - DEFAULT_WIDTH / DEFAULT_HEIGHT) < 0.02:
        return intrinsics.resize(DEFAULT_WIDTH, DEFAULT_HEIGHT)
    return intrinsics.scale(DEFAULT_WIDTH / max(intrinsics.width, intrinsics.height))


def get_default_view_intrinsics(scene: Scene) -> Intrinsics:
    intrinsics = fit_to_default_size(scene.default_intrinsics)
    return resize_keeping_vertical_fov(intrinsics, DEFAULT_WIDTH, DEFAULT_HEIGHT)


def create_view_intrinsics(
    default_intrinsics: Intrinsics, size: tuple[int, int] | None, vertical_fov: float | None
) -> Intrinsics:
    """Apply the given `size` (width, height). A given `vertical_fov` selects an ideal centered pinhole."""
    width, height = size or (default_intrinsics.width, default_intrinsics.height)
    if vertical_fov is None:
        return resize_keeping_vertical_fov(default_intrinsics, width, height)
    return set_vertical_fov(Intrinsics.from_focal_length(width, height, 1), vertical_fov)


def get_camera_parameters(camera: Camera, room: RoomFrame) -> dict[str, float]:
    """Return the editable parameters by label, in meters, degrees and pixels."""
    intrinsics = camera.intrinsics
    return {
        **dict(zip("XYZ", camera.position, strict=True)),
        "Above floor": room.get_height(camera.position),
        **dict(zip(ANGLE_NAMES, room.pose_to_euler(camera.world_from_camera), strict=True)),
        "Vertical FOV": float(np.degrees(2 * np.arctan(intrinsics.height / 2 / intrinsics.fy))),
        "fx": intrinsics.fx,
        "fy": intrinsics.fy,
        "cx": intrinsics.cx,
        "cy": intrinsics.cy,
        "Width": intrinsics.width,
        "Height": intrinsics.height,
    }


def set_camera_parameter(camera: Camera, room: RoomFrame, name: str, value: float) -> Camera:
    """Return `camera` with parameter `name`, a key of `get_camera_parameters`, set to `value`."""
    intrinsics, parameters = camera.intrinsics, get_camera_parameters(camera, room)
    axes = dict(zip(("X", "Y", "Z", "Above floor"), (*np.eye(3), room.up), strict=True))
    if name in axes:
        return translate_camera(camera, axes[name] * (value - parameters[name]))
    parameters[name] = value
    if name in ANGLE_NAMES:
        return orient_camera(camera, room, *(parameters[angle_name] for angle_name in ANGLE_NAMES))
    if name == "Vertical FOV":
        return camera.with_intrinsics(set_vertical_fov(intrinsics, value))
    if name in ("Width", "Height"):
        width, height = int(parameters["Width"]), int(parameters["Height"])
        return camera.with_intrinsics(resize_keeping_vertical_fov(intrinsics, width, height))
    fx, fy, cx, cy = (parameters[key] for key in ("fx", "fy", "cx", "cy"))
    return camera.with_intrinsics(replace(intrinsics, fx=fx, fy=fy, cx=cx, cy=cy))
