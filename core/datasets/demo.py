"""The built-in scan: a procedural room whose frames are ray-cast on demand."""

import threading
from functools import cache

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import axis_angle_to_matrix, look_at
from core.procedural.demo_room.living_room import build_living_room
from core.structures.scene import RGBDFrame, Scene

DEMO_INTRINSICS = Intrinsics(640, 480, 500.0, 500.0, 319.5, 239.5)
DEMO_FRAME_COUNT = 20

_render_lock = threading.Lock()  # Concurrent cache misses must not each build the room.
_get_room = cache(build_living_room)


def create_demo_scene() -> Scene:
    cameras = {frame_id: _create_frame_camera(frame_id) for frame_id in range(DEMO_FRAME_COUNT)}
    return Scene("Demo room", None, cameras, _decode_frame, up=np.array([0.0, 0.0, 1.0]))


def create_demo_cameras() -> list[Camera]:
    """Return overlapping novel views, each with some pixels that no frame covers."""
    positions_and_targets = (
        ((1.7, 0.6, 1.35), (3.1, 3.7, 0.72)),
        ((4.1, 0.6, 1.35), (2.05, 3.7, 0.7)),
        ((3.3, 0.55, 1.3), (0.2, 2.6, 0.75)),
        ((0.55, 2.1, 1.25), (4.6, 2.95, 0.65)),
    )
    return [Camera(DEMO_INTRINSICS, look_at(position, target)) for position, target in positions_and_targets]


def _create_frame_camera(frame_id: int) -> Camera:
    """Return a camera on an elliptical orbit that faces inward, with alternating pitch."""
    orbit_angle = 2 * np.pi * frame_id / DEMO_FRAME_COUNT
    position = np.array(
        [
            2.6 + 1.4 * np.cos(orbit_angle),
            2.05 + 0.95 * np.sin(orbit_angle),
            1.5 + 0.05 * np.sin(3 * orbit_angle),
        ]
    )
    yaw, pitch = orbit_angle + np.radians(165), np.radians(26 + 10 * (-1) ** frame_id)
    pose = look_at(position, position + np.array([np.cos(yaw), np.sin(yaw), -np.tan(pitch)]))
    pose[:3, :3] = pose[:3, :3] @ axis_angle_to_matrix((0, 0, 1), np.radians(2 * np.sin(7 * orbit_angle)))
    return Camera(DEMO_INTRINSICS, pose)


def _decode_frame(frame_id: int, min_width: int | None) -> RGBDFrame:
    with _render_lock:
        color, depth = _render_frame(frame_id)
    camera = _create_frame_camera(frame_id)
    return RGBDFrame(color.copy(), camera, depth.copy(), camera)  # The cached arrays stay private.


@cache
def _render_frame(frame_id: int) -> tuple[np.ndarray, np.ndarray]:
    return _get_room().render(_create_frame_camera(frame_id))
