"""3D Scanner App's "All Data" export."""

from functools import partial
from pathlib import Path

import numpy as np

from core.datasets.calibration import Calibration
from core.datasets.frame_files import FrameFiles
from core.datasets.frame_masks import apply_confidence_file
from core.datasets.raw_scan import Y_UP, RawFrame, RawScan, get_frame_data
from core.errors import InputError
from core.geometry.conventions import convert_values_to_pose, swap_opengl_axes
from core.io.cameras.camera_model import parse_pinhole_parameters
from core.io.file_search import find_entries, find_entry, index_files_by_frame_id
from core.io.parsing import read_json, translate_parse_errors

_CAMERA_PATTERN = r"frame_\d+\.json"


def matches_path(path: Path) -> bool:
    return find_entry(path, _CAMERA_PATTERN) is not None


def read_scan(path: Path) -> RawScan:
    frame_files = FrameFiles.from_paths(
        find_entries(path, r"frame_\d+\.jpe?g"), find_entries(path, r"depth_\d+\.png")
    )
    if not frame_files.depth_paths:
        raise InputError('contains no depth: capture in a LiDAR mode and export "All Data"')
    camera_paths = index_files_by_frame_id(path, _CAMERA_PATTERN)
    confidence_paths = index_files_by_frame_id(path, r"conf_\d+\.png")

    def read_pose(frame_id: int) -> np.ndarray:
        with translate_parse_errors(camera_path := get_frame_data(camera_paths, frame_id, "camera")):
            return swap_opengl_axes(convert_values_to_pose(read_json(camera_path)["cameraPoseARFrame"]))

    def index_frame(frame_id: int) -> RawFrame:
        with translate_parse_errors(camera_path := get_frame_data(camera_paths, frame_id, "camera")):
            calibration = Calibration(parse_pinhole_parameters(read_json(camera_path)["intrinsics"]))
        return frame_files.index_frame(
            frame_id, calibration, partial(apply_confidence_file, confidence_paths.get(frame_id))
        )

    unused_count = len(frame_files.keys) - len(frame_files.color_paths)
    warning = f"The app saved no color image for {unused_count:,} of the depth maps, so those are not used."
    return RawScan(
        "3D Scanner App",
        frame_files.color_paths,
        read_pose,
        index_frame,
        intrinsics_source="each frame's JSON",
        pose_source="each frame's JSON",
        up=Y_UP,
        may_have_border=False,
        warnings=[warning] if unused_count else [],
    )
