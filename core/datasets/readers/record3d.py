"""Record3D: an .r3d archive, the same archive extracted, or its EXR + JPG export."""

import json
import zlib
from functools import partial
from math import sqrt
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np

from core.datasets.calibration import Calibration, ImageSize
from core.datasets.frame_masks import apply_confidence
from core.datasets.frame_search import find_frame_files
from core.datasets.raw_scan import Y_UP, DepthUnit, RawFrame, RawScan
from core.errors import InputError, SkipReason
from core.geometry.conventions import convert_quaternion_to_pose, swap_opengl_axes
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_count
from core.io.cameras.camera_model import parse_pinhole_parameters
from core.io.images import read_color
from core.io.limits import MAX_UNPACKED_BYTES
from core.io.lzfse import decompress_lzfse
from core.io.parsing import (
    add_error_context,
    parse_image_size,
    read_bytes,
    require_json_object,
    translate_parse_errors,
)
from core.structures.scene import RGBDFrame, UnusableFrameError


class _CaptureFiles:
    """The members of an archive, or the files of a directory, by name."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._archive = ZipFile(path) if path.is_file() else None
        except (BadZipFile, NotImplementedError, ValueError) as error:
            raise InputError("is truncated or not an .r3d archive: copy it again") from error

    def __contains__(self, name: str) -> bool:
        return name in self._archive.NameToInfo if self._archive else (self._path / name).is_file()

    def read_member(self, name: str) -> bytes:
        if name not in self:
            raise UnusableFrameError(f"{name} is missing", SkipReason.MISSING_DATA)
        if self._archive is None:
            return read_bytes(self._path / name)
        with add_error_context(name):
            member = self._archive.getinfo(name)
            check_count(member.file_size, MAX_UNPACKED_BYTES, "decompressed bytes")
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # Others have no output limit.
                raise InputError("uses a compression method that Record3D never writes")
            try:
                with self._archive.open(member) as file:
                    return file.read(member.file_size)
            except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
                raise InputError("is corrupt") from error

    def read_color(self, frame_id: int, min_width: int | None) -> np.ndarray:
        return read_color(self.read_member(f"rgbd/{frame_id}.jpg"), min_width)

    def read_depth(self, frame_id: int, color_size: ImageSize) -> np.ndarray:
        with translate_parse_errors(name := f"rgbd/{frame_id}.depth"):
            values = np.frombuffer(decompress_lzfse(self.read_member(name)), "<f4")
            # Old captures state no depth size, but its aspect ratio is always the color's.
            return values.reshape(-1, round(sqrt(len(values) * color_size[0] / color_size[1])))

    def apply_confidence(self, frame_id: int, frame: RGBDFrame) -> RGBDFrame:
        if (name := f"rgbd/{frame_id}.conf") not in self:  # Only LiDAR captures have confidence.
            return frame
        with translate_parse_errors(name):
            confidence = np.frombuffer(decompress_lzfse(self.read_member(name)), np.uint8).reshape(
                frame.depth.shape
            )
        return apply_confidence(frame, confidence)


def matches_path(path: Path) -> bool:
    if path.is_file():
        return path.suffix.lower() == ".r3d"
    is_extracted_archive = (path / "metadata").is_file() and (path / "rgbd").is_dir()
    return is_extracted_archive or ((path / "metadata.json").is_file() and any(path.glob("depth/*.exr")))


def read_scan(path: Path) -> RawScan:
    capture = _CaptureFiles(path)
    is_exr_export = "metadata.json" in capture and (path / "depth").is_dir()
    frame_files = find_frame_files(path) if is_exr_export else None
    metadata_name = "metadata.json" if is_exr_export else "metadata"
    with translate_parse_errors(metadata_name):
        metadata = require_json_object(json.loads(capture.read_member(metadata_name)))
        color_size = parse_image_size(metadata["w"], metadata["h"])
        frame_count = len(metadata["poses"])

    def read_pose(frame_id: int) -> np.ndarray:
        with translate_parse_errors(metadata_name):
            values = np.array(metadata["poses"][frame_id], float).reshape(7)
        return swap_opengl_axes(convert_quaternion_to_pose(values[4:], values[:4]))

    def index_frame(frame_id: int) -> RawFrame:
        with translate_parse_errors(metadata_name):
            per_frame_values = metadata.get("perFrameIntrinsicCoeffs")
            values = per_frame_values[frame_id] if per_frame_values else np.reshape(metadata["K"], (3, 3)).T
            calibration = Calibration(Intrinsics(*color_size, *parse_pinhole_parameters(values)))
        if frame_files:
            return frame_files.index_frame(frame_id, calibration)
        return RawFrame(
            calibration,
            partial(capture.read_color, frame_id),
            partial(capture.read_depth, frame_id, color_size),
            partial(capture.apply_confidence, frame_id),
        )

    return RawScan(
        "Record3D",
        range(frame_count),
        read_pose,
        index_frame,
        intrinsics_source="its metadata",
        pose_source=metadata_name,
        depth_unit=DepthUnit(1, "the format"),
        up=Y_UP,
        may_have_border=False,
    )
