"""A small, asymmetric analytic room, and writers of its frames as scan files.

Of the code under test, it uses only Camera, Intrinsics and look_at.
"""

import struct
import zlib
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import look_at
from core.structures.rendered_view import RenderedView
from core.structures.scene import Scene

INTRINSICS = Intrinsics(96, 64, 80.0, 84.0, 45.0, 33.5)  # off-center, with non-square pixels
PINHOLE_PARAMETERS = (INTRINSICS.fx, INTRINSICS.fy, INTRINSICS.cx, INTRINSICS.cy)
ROOM = np.array([(0, 0, 0), (4.0, 3.0, 2.5)])
BLOCK = np.array([(2.6, 1.7, 0), (3.3, 2.3, 0.9)])
LOST_POSE = np.full((4, 4), -np.inf)


def get_frame_pose(frame_id: int) -> np.ndarray:
    """Return a pose on a path that pans across the box in the room's corner."""
    return look_at((0.8 + 0.12 * frame_id, 0.5 + 0.05 * frame_id, 1.4), (3.4 - 0.25 * frame_id, 2.4, 0.7))


def render_room(camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Return color, which is a smooth function of position, and z-depth."""
    intrinsics = camera.intrinsics
    v, u = np.mgrid[: intrinsics.height, : intrinsics.width]
    rays = np.dstack(
        [(u - intrinsics.cx) / intrinsics.fx, (v - intrinsics.cy) / intrinsics.fy, np.ones(u.shape)]
    )
    return intersect_room(camera.world_from_camera, rays)


def intersect_room(
    world_from_camera: np.ndarray, rays: np.ndarray, boxes=(ROOM, BLOCK)
) -> tuple[np.ndarray, np.ndarray]:
    origin, rays = world_from_camera[:3, 3], rays @ world_from_camera[:3, :3].T + 1e-12
    room_depths, block_depths = ((box[:, None, None] - origin) / rays for box in boxes)
    entry_depth, exit_depth = block_depths.min(axis=0).max(axis=-1), block_depths.max(axis=0).min(axis=-1)
    depth = np.where(
        (entry_depth > 0) & (entry_depth < exit_depth), entry_depth, room_depths.max(axis=0).min(axis=-1)
    )
    return compute_room_colors(origin + rays * depth[..., None]), depth.astype(np.float32)


def compute_room_colors(points: np.ndarray) -> np.ndarray:
    return (150 + 80 * np.sin(3 * points + (0, 1, 2))).astype(np.uint8)


def compute_distance_to_room(points: np.ndarray) -> np.ndarray:
    def compute_box_distance(box: np.ndarray) -> np.ndarray:
        offsets = np.maximum(box[0] - points, points - box[1])
        return np.abs(np.linalg.norm(offsets.clip(min=0), axis=-1) + offsets.max(axis=-1).clip(max=0))

    return np.minimum(compute_box_distance(ROOM), compute_box_distance(BLOCK))


def assert_scene_matches_room(
    scene: Scene, frame_ids=range(4), room_from_world=None, tolerance_meters: float = 0.002
) -> None:
    """Assert that every frame unprojects onto the room's surfaces, with the room's color there."""
    assert scene.frame_ids == list(frame_ids)
    for frame_id in frame_ids:
        frame = scene.read_frame(frame_id)
        assert frame is not None, scene.skipped_frames[frame_id]
        assert (frame.depth > 0).mean() > 0.7
        points = frame.depth_camera.unproject(frame.depth)[frame.depth > 0]
        columns, rows = np.rint(frame.color_camera.project(points)[0]).astype(int).T
        colors = frame.color[rows.clip(0, len(frame.color) - 1), columns.clip(0, frame.color.shape[1] - 1)]
        points = points if room_from_world is None else points @ room_from_world.T
        assert np.quantile(compute_distance_to_room(points), 0.98) < tolerance_meters
        assert np.median(np.abs(colors.astype(int) - compute_room_colors(points))) <= 3


@dataclass(frozen=True, eq=False)
class SyntheticFrame:
    pose: np.ndarray
    color: np.ndarray
    depth: np.ndarray  # meters

    def encode_depth(self, scale: float = 1000) -> np.ndarray:
        return np.rint(self.depth * scale).astype(np.uint16)


@cache
def create_frames(
    count: int = 4, intrinsics: Intrinsics = INTRINSICS, depth_intrinsics: Intrinsics | None = None
) -> tuple[SyntheticFrame, ...]:
    poses = [get_frame_pose(frame_id) for frame_id in range(count)]
    return tuple(
        SyntheticFrame(
            pose,
            render_room(Camera(intrinsics, pose))[0],
            render_room(Camera(depth_intrinsics or intrinsics, pose))[1],
        )
        for pose in poses
    )


def create_completed_view(frame_id: int, intrinsics: Intrinsics = INTRINSICS) -> RenderedView:
    """Return an exact view whose left third is marked as inpainted."""
    camera = Camera(intrinsics, get_frame_pose(frame_id))
    color, depth = render_room(camera)
    measured_mask = np.broadcast_to(np.arange(intrinsics.width) >= intrinsics.width // 3, depth.shape)
    return RenderedView(
        camera, color, depth, measured_mask, np.where(measured_mask, 1, 0.4).astype(np.float32)
    )


def intrinsics_to_matrix4(intrinsics: Intrinsics) -> np.ndarray:
    return np.array(
        [
            [intrinsics.fx, 0, intrinsics.cx, 0],
            [0, intrinsics.fy, intrinsics.cy, 0],
            [0, 0, 1, 0],
            [0, 0, 0, 1],
        ]
    )


def encode_image(pixels: np.ndarray, format: str = "JPEG", quality: int = 95) -> bytes:
    Image.fromarray(pixels).save(buffer := BytesIO(), format, quality=quality)
    return buffer.getvalue()


def write_file(path: Path, content: np.ndarray | str | bytes) -> Path:
    """Write text, bytes, a matrix or an image, depending on the type and the suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif path.suffix == ".txt":
        np.savetxt(path, content, fmt="%.6f")
    elif path.suffix == ".npy":
        np.save(path, content)
    else:
        Image.fromarray(content).save(path, quality=95)
    return path


def write_frames(
    directory: Path,
    color_name: str,
    depth_name: str,
    frames=None,
    depth_scale: float = 1000,
    pose_name: str = "",
) -> None:
    """Write each frame's files under names that are formatted with its index."""
    for index, frame in enumerate(frames or create_frames()):
        write_file(directory / color_name.format(index), frame.color)
        write_file(directory / depth_name.format(index), frame.encode_depth(depth_scale))
        if pose_name:
            write_file(directory / pose_name.format(index), frame.pose)


def write_scannet_directory(
    directory: Path,
    frames=None,
    intrinsics: Intrinsics = INTRINSICS,
    depth_intrinsics: Intrinsics | None = None,
) -> Path:
    for frame_id, frame in enumerate(frames or create_frames(4, intrinsics, depth_intrinsics)):
        write_file(directory / f"color/{frame_id}.jpg", frame.color)
        write_file(directory / f"depth/{frame_id}.png", frame.encode_depth())
        write_file(directory / f"pose/{frame_id}.txt", frame.pose)
    write_file(directory / "intrinsic/intrinsic_color.txt", intrinsics_to_matrix4(intrinsics))
    write_file(
        directory / "intrinsic/intrinsic_depth.txt", intrinsics_to_matrix4(depth_intrinsics or intrinsics)
    )
    return directory


def encode_sens_header(
    count, intrinsics=INTRINSICS, depth_intrinsics=None, codecs=(2, 1), scale=1000, extrinsic=None
) -> bytes:
    depth_intrinsics, name = depth_intrinsics or intrinsics, b"StructureSensor"
    matrices = [
        intrinsics_to_matrix4(intrinsics),
        np.eye(4),
        intrinsics_to_matrix4(depth_intrinsics),
        np.eye(4) if extrinsic is None else extrinsic,
    ]
    sizes = intrinsics.width, intrinsics.height, depth_intrinsics.width, depth_intrinsics.height
    settings = struct.pack("<2i4IfQ", *codecs, *sizes, scale, count)
    return struct.pack("<IQ", 4, len(name)) + name + np.array(matrices, "<f4").tobytes() + settings


def encode_sens_record(world_from_camera: np.ndarray, color: bytes, depth: bytes) -> bytes:
    """Both timestamps are 0, as in many real scans."""
    frame_header = world_from_camera.astype("<f4").tobytes() + struct.pack(
        "<4Q", 0, 0, len(color), len(depth)
    )
    return frame_header + color + depth


def encode_sens(
    frames=None, intrinsics: Intrinsics = INTRINSICS, depth_intrinsics: Intrinsics | None = None, **header
) -> bytes:
    frames = frames or create_frames(4, intrinsics, depth_intrinsics)
    records = (
        encode_sens_record(
            frame.pose, encode_image(frame.color), zlib.compress(frame.encode_depth().tobytes())
        )
        for frame in frames
    )
    return (
        encode_sens_header(len(frames), intrinsics, depth_intrinsics, **header) + b"".join(records) + bytes(8)
    )


def pose_to_quaternion(world_from_camera: np.ndarray) -> list[float]:
    """Return x, y, z, w by the trace formula, which holds for rotations below 180 degrees."""
    rotation = world_from_camera[:3, :3]
    w = np.sqrt(1 + np.trace(rotation)) / 2
    return [
        *((rotation - rotation.T)[(2, 0, 1), (1, 2, 0)] / (4 * w)).tolist(),
        float(w),
    ]


def join_values(*values, delimiter: str = " ") -> str:
    return delimiter.join(str(value) for part in values for value in np.ravel(part).tolist())


def format_tum_row(timestamp: float, world_from_camera: np.ndarray) -> str:
    return join_values(timestamp, world_from_camera[:3, 3], pose_to_quaternion(world_from_camera)) + "\n"


def convert_pose_to_opengl(world_from_camera: np.ndarray) -> np.ndarray:
    return world_from_camera @ np.diag([1, -1, -1, 1])


def get_skip_messages(scene: Scene) -> dict[int, str]:
    return {frame_id: skipped_frame.message for frame_id, skipped_frame in scene.skipped_frames.items()}
