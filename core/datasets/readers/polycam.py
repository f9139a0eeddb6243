"""Polycam's raw data export."""

from functools import partial
from pathlib import Path

import numpy as np

from core.datasets.calibration import Calibration
from core.datasets.frame_files import FrameFiles
from core.datasets.frame_masks import apply_confidence_file
from core.datasets.raw_scan import Y_UP, RawFrame, RawScan, get_frame_data
from core.geometry.conventions import convert_values_to_pose, swap_opengl_axes
from core.geometry.intrinsics import Intrinsics
from core.io.file_search import find_entries, find_entry, index_files_by_frame_id
from core.io.parsing import parse_image_size, read_json, translate_parse_errors

_CAMERA_PATTERN = r"\d+\.json"
_POSE_KEYS = [f"t_{row}{column}" for row in range(3) for column in range(4)]


def matches_path(path: Path) -> bool:
    camera_directory = find_entry(path, "corrected_cameras", "cameras")
    return (
        (path / "depth").is_dir()
        and find_entry(camera_directory, _CAMERA_PATTERN) is not None
        and not (path / "pose").is_dir()
    )


def read_scan(path: Path) -> RawScan:
    # The corrected cameras are globally optimized; ARKit's own drift, so the two are never mixed.
    is_corrected = (
        bool(find_entry(path / "corrected_cameras", _CAMERA_PATTERN)) and (path / "corrected_images").is_dir()
    )
    prefix = "corrected_" if is_corrected else ""
    color_files, depth_files = (
        list(index_files_by_frame_id(path / name, r"\d+\.(jpe?g|png)").items())
        for name in (f"{prefix}images", "depth")
    )
    frame_files = FrameFiles.from_timestamps(color_files, depth_files)
    camera_paths = frame_files.associate_files(find_entries(path / f"{prefix}cameras", _CAMERA_PATTERN))
    confidence_paths = frame_files.associate_files(find_entries(path / "confidence", r"\d+\.png"))

    def read_pose(frame_id: int) -> np.ndarray:
        with translate_parse_errors(camera_path := get_frame_data(camera_paths, frame_id, "camera")):
            camera = read_json(camera_path)
            return swap_opengl_axes(convert_values_to_pose([camera[key] for key in _POSE_KEYS]))

    def index_frame(frame_id: int) -> RawFrame:
        with translate_parse_errors(camera_path := get_frame_data(camera_paths, frame_id, "camera")):
            camera = read_json(camera_path)
            size = parse_image_size(camera["width"], camera["height"])
            intrinsics = Intrinsics(*size, *(float(camera[key]) for key in ("fx", "fy", "cx", "cy")))
        apply_confidence = partial(apply_confidence_file, confidence_paths.get(frame_id))
        return frame_files.index_frame(frame_id, Calibration(intrinsics), apply_confidence)

    source = f"{prefix}cameras/"
    return RawScan(
        "Polycam",
        frame_files.frame_ids,
        read_pose,
        index_frame,
        source,
        source,
        up=Y_UP,
        may_have_border=is_corrected,
    )
