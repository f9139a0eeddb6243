"""SceneNet RGB-D: rendered frames, with the poses of a whole split in one protocol buffer file."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.datasets.calibration import Calibration
from core.datasets.frame_search import find_frame_files
from core.datasets.raw_scan import Y_UP, RawScan, get_frame_data
from core.errors import InputError
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import look_at
from core.io.file_search import list_entries
from core.io.parsing import add_error_context, read_bytes
from core.structures.scene import RGBDFrame

_CALIBRATION = Calibration(Intrinsics(320, 240, 277.128, 289.706, 159.5, 119.5))  # 60 by 45 degrees
# Field numbers of Trajectory, View, Pose and Position in scenenet.proto.
_VIEWS_FIELD, _RENDER_PATH_FIELD = 3, 4
_FRAME_ID_FIELD, _SHUTTER_OPEN_FIELD, _SHUTTER_CLOSE_FIELD = 1, 2, 3
_CAMERA_FIELD, _LOOK_AT_FIELD = 1, 2
_XYZ_FIELDS = (1, 2, 3)
# Protocol buffer wire types.
_VARINT, _FIXED64, _LENGTH_DELIMITED, _FIXED32 = 0, 1, 2, 5


def matches_path(path: Path) -> bool:
    return (path / "photo").is_dir() and (path / "depth").is_dir()


def read_scan(path: Path) -> RawScan:
    frame_files = find_frame_files(path, path / "photo")
    protobuf_path, trajectory = _find_trajectory(path)
    views = [
        dict(_iterate_fields(view)) for field, view in _iterate_fields(trajectory) if field == _VIEWS_FIELD
    ]
    views_by_frame_id = {_decode_varint(view.get(_FRAME_ID_FIELD, b"\0"), 0)[0]: view for view in views}

    def read_pose(frame_id: int) -> np.ndarray:
        view = get_frame_data(views_by_frame_id, frame_id, "pose")
        shutter_poses = [
            dict(_iterate_fields(get_frame_data(view, field, "shutter pose")))
            for field in (_SHUTTER_OPEN_FIELD, _SHUTTER_CLOSE_FIELD)
        ]
        # Depth was rendered at the midpoint of the exposure.
        position, target = (
            np.mean([_decode_position(pose.get(field, b"")) for pose in shutter_poses], axis=0)
            for field in (_CAMERA_FIELD, _LOOK_AT_FIELD)
        )
        return look_at(position, target, Y_UP)

    return RawScan(
        "SceneNet RGB-D",
        frame_files.frame_ids,
        read_pose,
        lambda frame_id: frame_files.index_frame(frame_id, _CALIBRATION, _convert_ray_length_to_depth),
        intrinsics_source="SceneNet's camera",
        pose_source=protobuf_path.name,
        up=Y_UP,
        may_have_border=False,
    )


def _convert_ray_length_to_depth(frame: RGBDFrame) -> RGBDFrame:
    return replace(
        frame, depth=frame.depth / np.linalg.norm(frame.depth_camera.intrinsics.compute_rays(), axis=-1)
    )


def _find_trajectory(scan_directory: Path) -> tuple[Path, bytes]:
    render_path = f"{scan_directory.parent.name}/{scan_directory.name}"
    # train/0/223 and val/0/223 are different rooms, so the other split's file must not be used.
    other_split = {"val": "train", "train": "val"}.get(scan_directory.parent.parent.name)
    for directory in (scan_directory, *scan_directory.parents[:4]):
        for path in list_entries(directory):
            if path.suffix == ".pb" and not (other_split and other_split in path.stem):
                with add_error_context(path):
                    for _, trajectory in _iterate_fields(read_bytes(path)):
                        if (_RENDER_PATH_FIELD, render_path.encode()) in _iterate_fields(trajectory):
                            return path, trajectory
    raise InputError(
        f"no poses for {render_path}: put SceneNet's .pb file for its split beside the split's directory"
    )


def _decode_position(message: bytes) -> list[float]:
    fields = dict(_iterate_fields(message))
    return [
        struct.unpack("<f", fields[field])[0] if len(fields.get(field, b"")) == 4 else 0.0
        for field in _XYZ_FIELDS
    ]


def _iterate_fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the field number and the encoded value of each field of a protocol buffer message."""
    offset = 0
    while offset < len(message):
        tag, value_offset = _decode_varint(message, offset)
        field_number, wire_type = divmod(tag, 8)
        if wire_type == _VARINT:
            offset = _decode_varint(message, value_offset)[1]
        elif wire_type == _LENGTH_DELIMITED:
            length, value_offset = _decode_varint(message, value_offset)
            offset = value_offset + length
        elif wire_type in (_FIXED64, _FIXED32):
            offset = value_offset + (8 if wire_type == _FIXED64 else 4)
        else:
            raise InputError("is not a protocol buffer")
        if offset > len(message):
            raise InputError("is truncated")
        yield field_number, message[value_offset:offset]


def _decode_varint(message: bytes, offset: int) -> tuple[int, int]:
    """Return the value, and the offset that follows it."""
    value = 0
    for index, byte in enumerate(message[offset : offset + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, offset + index + 1
    raise InputError("is truncated")
