"""A low-resolution scan of the demo room, in memory or on disk, and its point cloud."""

from functools import cache
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from core.datasets.demo import DEMO_INTRINSICS, create_demo_scene
from core.geometry.camera import Camera
from core.geometry.transforms import compose_pose, look_at
from core.procedural.demo_room.living_room import build_living_room
from core.reconstruction.point_cloud_lod import PointCloudLOD, reconstruct_point_cloud
from core.reconstruction.room_frame import RoomFrame
from core.structures.scene import RGBDFrame, Scene

INTRINSICS = DEMO_INTRINSICS.resize(160, 120)
UP = np.array([0.0, 0.0, 1.0])


def create_camera(eye, target) -> Camera:
    return Camera(INTRINSICS, look_at(eye, target))


@cache
def get_frames() -> dict[int, RGBDFrame]:
    room, frames = build_living_room(), {}
    for frame_id, demo_camera in create_demo_scene().cameras.items():
        camera = demo_camera.with_intrinsics(INTRINSICS)
        color, depth = room.render(camera)
        frames[frame_id] = RGBDFrame(color, camera, depth, camera)
    return frames


def create_scene(world_from_room: np.ndarray | None = None) -> Scene:
    """Return the scan with its poses transformed by `world_from_room`, and without an up vector."""
    transform = np.eye(4) if world_from_room is None else world_from_room
    cameras = {
        frame_id: Camera(INTRINSICS, transform @ frame.color_camera.world_from_camera)
        for frame_id, frame in get_frames().items()
    }

    def decode_frame(frame_id: int, _width: int | None) -> RGBDFrame:
        frame = get_frames()[frame_id]
        return RGBDFrame(frame.color, cameras[frame_id], frame.depth, cameras[frame_id])

    return Scene("small", None, cameras, decode_frame)


def reconstruct_scene(scene: Scene) -> PointCloudLOD:
    *_, last_event = reconstruct_point_cloud(scene)
    return last_event.value


@cache
def get_reconstruction() -> tuple[PointCloudLOD, RoomFrame]:
    lod = reconstruct_scene(create_scene())
    return lod, RoomFrame.from_point_cloud(lod.sparse, UP)


def write_scan(directory: Path) -> Path:
    for name in ("color", "depth", "pose", "intrinsic"):
        (directory / name).mkdir(parents=True)
    for name in ("color", "depth"):
        np.savetxt(directory / f"intrinsic/intrinsic_{name}.txt", compose_pose(INTRINSICS.matrix, (0, 0, 0)))
    for frame_id, frame in get_frames().items():
        iio.imwrite(directory / f"color/{frame_id}.png", frame.color)
        iio.imwrite(directory / f"depth/{frame_id}.png", np.rint(frame.depth * 1000).astype(np.uint16))
        np.savetxt(directory / f"pose/{frame_id}.txt", frame.color_camera.world_from_camera)
    return directory
