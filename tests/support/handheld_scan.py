"""A textured scan of the demo room along an irregular camera path, and faults to inject into it."""

from dataclasses import replace
from functools import cache

import numpy as np

from core.geometry.camera import Camera
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from core.procedural.demo_room.living_room import build_living_room
from tests.support.reconstructed_room import INTRINSICS, get_frames
from tests.support.scan_writers import SyntheticFrame, write_scannet_directory

FRAME_COUNT = 14
_CENTRAL_FRAME_ID = 15
_OPTICAL_FROM_ROBOT = compose_pose([[0, -1, 0], [0, 0, -1], [1, 0, 0]], (0, 0, 0))

# From `world_from_camera` to what a file in each convention stores.
POSE_ENCODERS = {
    "opengl": lambda pose: pose @ np.diag([1, -1, -1, 1]),
    "robot": lambda pose: pose @ _OPTICAL_FROM_ROBOT,
    "opencv-w2c": np.linalg.inv,
    "opengl-w2c": lambda pose: np.linalg.inv(pose @ np.diag([1, -1, -1, 1])),
    "robot-w2c": lambda pose: np.linalg.inv(pose @ _OPTICAL_FROM_ROBOT),
}


@cache
def get_handheld_frames() -> tuple[SyntheticFrame, ...]:
    rng, room, frames = np.random.default_rng(0), build_living_room(), []
    for progress in np.linspace(-1, 1, FRAME_COUNT):
        rotation = axis_angle_to_matrix((0, 1, 0), 0.4 * progress) @ axis_angle_to_matrix(
            rng.normal(size=3), 0.03
        )
        offset = compose_pose(rotation, np.array([-0.6 * progress, 0, 0.2]) + rng.normal(0, 0.015, 3))
        pose = get_frames()[_CENTRAL_FRAME_ID].color_camera.world_from_camera @ offset
        frames.append(SyntheticFrame(pose, *room.render(Camera(INTRINSICS, pose))))
    return tuple(frames)


def write_handheld_scan(directory, frames=None, intrinsics=INTRINSICS):
    return write_scannet_directory(directory, frames or get_handheld_frames(), intrinsics)


def transform_poses(transform, frame_ids=range(FRAME_COUNT)):
    return [
        replace(frame, pose=transform(frame.pose)) if frame_id in frame_ids else frame
        for frame_id, frame in enumerate(get_handheld_frames())
    ]


def scale_positions(factor):
    return transform_poses(lambda pose: compose_pose(pose[:3, :3], pose[:3, 3] * factor))


def scale_depths(factor):
    return [replace(frame, depth=frame.depth * factor) for frame in get_handheld_frames()]
