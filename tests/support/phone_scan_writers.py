"""Writers of the analytic room in the formats of phone apps."""

import json
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import av
import lzfse
import numpy as np

from core.geometry.intrinsics import Intrinsics
from tests.support.scan_writers import (
    INTRINSICS,
    convert_pose_to_opengl,
    create_frames,
    encode_image,
    get_frame_pose,
    join_values,
    pose_to_quaternion,
    write_file,
)

PORTRAIT_INTRINSICS = Intrinsics(72, 96, 80, 80, 34, 49)


def create_confidence_map(shape) -> np.ndarray:
    """Return ARKit confidence levels, with the lowest in the first two rows."""
    return np.broadcast_to((np.arange(shape[0])[:, None] // 2).clip(max=2), shape).astype(np.uint8)


def format_record3d_metadata() -> str:
    poses = [
        [
            *pose_to_quaternion(convert_pose_to_opengl(get_frame_pose(frame_id))),
            *get_frame_pose(frame_id)[:3, 3],
        ]
        for frame_id in range(4)
    ]
    return json.dumps({"w": 72, "h": 96, "K": PORTRAIT_INTRINSICS.matrix.T.ravel().tolist(), "poses": poses})


def create_r3d_members() -> dict[str, bytes]:
    members = {"metadata": format_record3d_metadata().encode()}
    for frame_id, frame in enumerate(
        create_frames(4, PORTRAIT_INTRINSICS, PORTRAIT_INTRINSICS.resize(36, 48))
    ):
        depth = frame.depth.copy()
        depth[-1] = np.nan
        members[f"rgbd/{frame_id}.jpg"] = encode_image(frame.color)
        members[f"rgbd/{frame_id}.depth"] = lzfse.compress(depth.tobytes())
        members[f"rgbd/{frame_id}.conf"] = lzfse.compress(create_confidence_map(depth.shape).tobytes())
    return members


def encode_zip(members: dict[str, bytes]) -> bytes:
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def write_video(path: Path, images) -> None:
    """Write several GOPs with B-frames, as a phone does."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", 60, {"g": "4", "bf": "2", "qmax": "2"})
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())


def write_stray_scan(directory: Path, count: int = 4, per_frame_intrinsics: bool = False) -> Path:
    intrinsics = INTRINSICS.scale(2)
    frames = create_frames(count, intrinsics, INTRINSICS)
    header, extra_cells = "timestamp, frame, x, y, z, qx, qy, qz, qw", ""
    if per_frame_intrinsics:
        header += ", fx, fy, cx, cy, distortion_center_x, distortion_center_y"
        extra_cells = f", {intrinsics.fx}, {intrinsics.fy}, {intrinsics.cx}, {intrinsics.cy}, , "
    rows = [header]
    for frame_id, frame in enumerate(frames):
        write_file(directory / f"depth/{frame_id:06}.png", frame.encode_depth())
        write_file(directory / f"confidence/{frame_id:06}.png", create_confidence_map(frame.depth.shape))
        rows.append(
            f"0.0, {frame_id:06}, "
            + join_values(frame.pose[:3, 3], pose_to_quaternion(frame.pose), delimiter=", ")
            + extra_cells
        )
    write_file(directory / "odometry.csv", "\n".join(rows))
    matrix = (intrinsics.scale(1.05) if per_frame_intrinsics else intrinsics).matrix
    write_file(directory / "camera_matrix.csv", "\n".join(join_values(row, delimiter=",") for row in matrix))
    write_video(directory / "rgb.mp4", [frame.color for frame in frames])
    return directory


def assert_low_confidence_depth_is_zero(scene) -> None:
    depth = scene.read_frame(scene.frame_ids[0]).depth
    assert not depth[:2].any()
    assert depth[2:-1].all()
