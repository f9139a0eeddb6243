"""Flat directories of frame-000000.color.png and so on: ScanNet's C++ exporter, 7-Scenes and 3DMatch."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from core.datasets.calibration import Calibration
from core.datasets.calibration_search import ScanCalibration, find_calibration
from core.datasets.frame_decoder import SATURATED_DEPTH
from core.datasets.frame_files import FrameFiles
from core.datasets.pose_search import find_poses
from core.datasets.raw_scan import FORMAT_MILLIMETERS, RawScan
from core.datasets.readers.generic import create_raw_scan
from core.errors import InputError
from core.geometry.conventions import convert_values_to_pose
from core.geometry.intrinsics import Intrinsics
from core.io.cameras.camera_model import parse_pinhole_parameters
from core.io.file_search import find_entries, find_entry
from core.io.images import COLOR_SUFFIX_PATTERN, DEPTH_SUFFIX_PATTERN, read_depth
from core.io.parsing import parse_number, parse_numbers, read_key_values, translate_parse_errors

_COLOR_PATTERN = rf"frame-\d+\.color\.({COLOR_SUFFIX_PATTERN})"
_DEPTH_PATTERN = rf"frame-\d+\.depth\.({DEPTH_SUFFIX_PATTERN})"
_SCENE_NAMES = ("chess", "fire", "heads", "pumpkin", "redkitchen", "stairs")  # "office" is too common a name

# 7-Scenes has no calibration. This is the one in common use, which was measured on another Kinect.
_KINECT_CALIBRATION = ScanCalibration(
    Calibration(Intrinsics(640, 480, 525, 525, 320, 240), Intrinsics(640, 480, 585, 585, 320, 240)),
    "the standard Kinect calibration",
)
_KINECT_COLOR_FROM_DEPTH = convert_values_to_pose(
    [
        [0.999965, 0.002677, -0.007904, -0.025559],
        [-0.002741, 0.999963, -0.008150, 0.000101],
        [0.007882, 0.008172, 0.999936, 0.002032],
    ]
)


def matches_path(path: Path) -> bool:
    return find_entry(path, _COLOR_PATTERN) is not None


def read_scan(path: Path) -> RawScan:
    frame_files = FrameFiles.from_paths(
        find_entries(path, _COLOR_PATTERN), find_entries(path, _DEPTH_PATTERN)
    )
    poses = find_poses(path, frame_files)
    if info_path := find_entry(path, r"_?info\.txt"):
        key_values = read_key_values(info_path)
        with translate_parse_errors(info_path):
            color_matrix, depth_matrix, extrinsics = (
                parse_numbers(key_values[f"m_calibration{name}"])
                for name in ("ColorIntrinsic", "DepthIntrinsic", "DepthExtrinsic")
            )
            calibration = Calibration(
                parse_pinhole_parameters(color_matrix), parse_pinhole_parameters(depth_matrix)
            )
            depth_scale = parse_number(key_values["m_depthShift"][0])
            color_from_depth = convert_values_to_pose(extrinsics)
        scan_calibration = ScanCalibration(calibration, info_path.name, depth_scale)
        scan = create_raw_scan("ScanNet frames", path, frame_files, poses, scan_calibration)
        return replace(scan, color_from_depth=color_from_depth)

    scan_calibration = find_calibration(path)
    is_sequence = re.fullmatch(r"seq-\d+", path.name, re.IGNORECASE) is not None
    # 3DMatch's copy of 7-Scenes has intrinsics, but they are those of the unregistered depth camera.
    is_3dmatch_copy = path.parent.name.lower().startswith("7-scenes-")
    if is_3dmatch_copy or (
        is_sequence and not scan_calibration.source and _is_seven_scenes(path, frame_files)
    ):
        return replace(
            create_raw_scan("7-Scenes", path, frame_files, poses, _KINECT_CALIBRATION),
            depth_unit=FORMAT_MILLIMETERS,
            color_from_depth=_KINECT_COLOR_FROM_DEPTH,
            warnings=["Read as 7-Scenes: depth is registered to color with the standard Kinect calibration."],
        )
    return create_raw_scan(
        "3DMatch" if is_sequence else "ScanNet frames", path, frame_files, poses, scan_calibration
    )


def _is_seven_scenes(sequence_directory: Path, frame_files: FrameFiles) -> bool:
    """Other datasets in this layout have other cameras and registered depth, so require evidence."""
    scene_directory = sequence_directory.parent
    if scene_directory.name.lower() in _SCENE_NAMES or find_entry(scene_directory, r"(Train|Test)Split\.txt"):
        return True
    if re.search(r"(7|seven)[-_ ]?scenes", scene_directory.parent.name, re.IGNORECASE):
        return True
    for depth_path in list(frame_files.depth_paths.values())[:1]:
        with suppress(InputError):
            return bool((read_depth(depth_path) == SATURATED_DEPTH).any())
    return False
