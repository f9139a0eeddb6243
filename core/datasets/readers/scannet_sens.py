"""ScanNet's .sens container, indexed by seeking and decoded on demand."""

import struct
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from core.datasets.calibration import Calibration
from core.datasets.raw_scan import Z_UP, DepthUnit, RawFrame, RawScan
from core.errors import InputError
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_count, check_image_size
from core.io.cameras.camera_model import parse_pinhole_parameters
from core.io.images import read_color
from core.io.limits import MAX_FRAME_COUNT, MAX_UNPACKED_BYTES
from core.io.parsing import add_error_context

_PREAMBLE = struct.Struct("<IQ")  # version, length of the sensor name
_HEADER = struct.Struct("<256s2i4IfQ")  # four matrices, two codecs, two image sizes, depth scale, frame count
_FRAME_HEADER = struct.Struct("<64s16x2Q")  # pose, timestamps (often invalid), color and depth byte counts
_MAX_SENSOR_NAME_LENGTH = 4096
_RAW_CODEC = 0
_COLOR_CODECS = (_RAW_CODEC, 1, 2)  # raw, PNG, JPEG
_ZLIB_CODEC, _OCCIPITAL_CODEC = 1, 2


class _ByteRange(NamedTuple):
    offset: int
    length: int


@dataclass(frozen=True, eq=False)
class _Header:
    color_intrinsics: Intrinsics
    depth_intrinsics: Intrinsics
    color_from_depth: np.ndarray
    color_codec: int
    depth_codec: int
    depth_scale: float
    frame_count: int


@dataclass(frozen=True, eq=False)
class _FrameRecord:
    pose: np.ndarray
    color_range: _ByteRange
    depth_range: _ByteRange


def matches_path(path: Path) -> bool:
    return path.suffix.lower() == ".sens" and path.is_file()


def read_scan(path: Path) -> RawScan:
    with path.open("rb", buffering=0) as file:
        header = _read_header(file)
        records = _index_frames(file, header.frame_count, path.stat().st_size)
    missing_count = header.frame_count - len(records)
    if missing_count and not records:
        raise InputError(
            f"truncated or corrupt before the first of its {header.frame_count:,} frames: copy it again"
        )
    calibration = Calibration(header.color_intrinsics, header.depth_intrinsics)

    def index_frame(frame_id: int) -> RawFrame:
        return RawFrame(
            calibration,
            partial(_read_color, path, header, records[frame_id].color_range),
            partial(_read_depth, path, header, records[frame_id].depth_range),
        )

    warning = f"The file is truncated: {missing_count:,} of its {header.frame_count:,} frames are missing."
    return RawScan(
        "ScanNet .sens",
        range(len(records)),
        lambda frame_id: records[frame_id].pose,
        index_frame,
        intrinsics_source="the .sens header",
        pose_source=path.name,
        depth_unit=DepthUnit(header.depth_scale, "the .sens header"),
        up=Z_UP if _is_z_up([record.pose for record in records]) else None,
        color_from_depth=header.color_from_depth,
        warnings=[warning] if missing_count else [],
    )


def _is_z_up(poses: list[np.ndarray]) -> bool:
    """ScanNet's worlds are z-up, but other projects' .sens files use the first camera's frame."""
    finite_poses = np.array([pose for pose in poses if np.isfinite(pose).all()])
    if not len(finite_poses):
        return False
    right_axis_z, down_axis_z = finite_poses[:, 2, 0], finite_poses[:, 2, 1]
    return bool(np.abs(right_axis_z).mean() < 0.2 and down_axis_z.mean() < -0.3)


def _read_struct(file: BinaryIO, layout: struct.Struct) -> tuple:
    content = file.read(layout.size)
    if len(content) < layout.size:
        raise InputError("the file ends inside its header: copy it again")
    return layout.unpack(content)


def _decode_matrices(content: bytes) -> np.ndarray:
    return np.frombuffer(content, "<f4").reshape(-1, 4, 4).astype(float)


def _read_header(file: BinaryIO) -> _Header:
    version, name_length = _read_struct(file, _PREAMBLE)
    if version != 4 or name_length > _MAX_SENSOR_NAME_LENGTH:
        raise InputError(
            f"not a version 4 .sens file (version {version}, sensor name of {name_length} bytes)"
        )
    file.seek(name_length, 1)
    matrices, color_codec, depth_codec, *sizes, depth_scale, frame_count = _read_struct(file, _HEADER)
    if depth_codec == _OCCIPITAL_CODEC:
        raise InputError("its depth uses the Occipital codec, which only ScanNet's own tools can convert")
    if color_codec not in _COLOR_CODECS or depth_codec not in (_RAW_CODEC, _ZLIB_CODEC):
        raise InputError(f"the header is corrupt: unknown codecs (color {color_codec}, depth {depth_codec})")
    color_width, color_height, depth_width, depth_height = sizes
    check_image_size(color_width, color_height)
    check_image_size(depth_width, depth_height)
    check_count(frame_count, MAX_FRAME_COUNT, "frames")
    color_matrix, _, depth_matrix, color_from_depth = _decode_matrices(matrices)
    return _Header(
        Intrinsics(color_width, color_height, *parse_pinhole_parameters(color_matrix)),
        Intrinsics(depth_width, depth_height, *parse_pinhole_parameters(depth_matrix)),
        color_from_depth,
        color_codec,
        depth_codec,
        depth_scale,
        frame_count,
    )


def _index_frames(file: BinaryIO, frame_count: int, file_size: int) -> list[_FrameRecord]:
    """Return the records of the frames that the file holds completely."""
    records: list[_FrameRecord] = []
    offset = file.tell()
    while len(records) < frame_count and offset + _FRAME_HEADER.size <= file_size:
        file.seek(offset)
        pose, color_length, depth_length = _read_struct(file, _FRAME_HEADER)
        color_range = _ByteRange(offset + _FRAME_HEADER.size, color_length)
        depth_range = _ByteRange(color_range.offset + color_length, depth_length)
        offset = depth_range.offset + depth_length
        if offset <= file_size:
            records.append(_FrameRecord(_decode_matrices(pose)[0], color_range, depth_range))
    return records


def _read_byte_range(path: Path, byte_range: _ByteRange) -> bytes:
    check_count(byte_range.length, MAX_UNPACKED_BYTES, "bytes in one image")
    with add_error_context(path), path.open("rb") as file:  # Each read has its own handle, for thread safety.
        file.seek(byte_range.offset)
        return file.read(byte_range.length)


def _read_color(path: Path, header: _Header, byte_range: _ByteRange, min_width: int | None) -> np.ndarray:
    content = _read_byte_range(path, byte_range)
    if header.color_codec != _RAW_CODEC:
        return read_color(content, min_width)
    width, height = header.color_intrinsics.width, header.color_intrinsics.height
    if len(content) != 3 * width * height:
        raise InputError(f"the color image is not {width}x{height} RGB values")
    return np.frombuffer(content, np.uint8).reshape(height, width, 3).copy()


def _read_depth(path: Path, header: _Header, byte_range: _ByteRange) -> np.ndarray:
    content = _read_byte_range(path, byte_range)
    width, height = header.depth_intrinsics.width, header.depth_intrinsics.height
    expected_length = 2 * width * height
    if header.depth_codec == _ZLIB_CODEC:
        try:
            content = zlib.decompressobj().decompress(content, expected_length + 1)
        except zlib.error as error:
            raise InputError("the depth image is corrupt") from error
    if len(content) != expected_length:
        raise InputError(f"the depth image is not {width}x{height} 16-bit values")
    return np.frombuffer(content, "<u2").reshape(height, width)
