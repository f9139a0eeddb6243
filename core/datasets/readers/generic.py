"""Any directory in which color images, depth maps, poses and a calibration have their conventional names.

It covers ScanNet's Python exporter, Redwood, Open3D, RTAB-Map, ORB-SLAM and ARKitScenes.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from core.datasets.calibration import Calibration
from core.datasets.calibration_search import (
    CALIBRATION_DIRECTORY_PATTERN,
    CALIBRATION_SUFFIX_PATTERN,
    ScanCalibration,
    find_calibration,
    find_depth_extrinsics,
)
from core.datasets.frame_files import FrameFiles
from core.datasets.frame_masks import apply_confidence_file
from core.datasets.frame_search import (
    add_listed_timestamps,
    find_color_directory,
    find_depth_directory,
    find_frame_files,
    find_image_lists,
    has_flat_frames,
    has_image_lists,
)
from core.datasets.pose_search import POSE_DIRECTORY_PATTERN, ScanPoses, find_poses
from core.datasets.raw_scan import DepthUnit, RawFrame, RawScan, get_frame_data
from core.io.cameras.camera_model import read_calibration_file
from core.io.file_search import find_entries, find_entry

_FORMAT_NAMES = (
    (r"pose/", "ScanNet directory"),
    (r".*\.log", "Redwood"),
    (r".*\.traj", "ARKitScenes"),
    (r"(Camera|KeyFrame)Trajectory\.txt", "ORB-SLAM"),
    (r".+_camera_poses\.txt", "RTAB-Map"),
    (r".*", "RGB-D directory"),
)


def matches_path(path: Path) -> bool:
    return _has_named_frames(path) or has_image_lists(path)


def _has_named_frames(directory: Path) -> bool:
    """Two of the three subdirectories are enough, so that the error can name the missing one."""
    pose_directory = find_entry(directory, POSE_DIRECTORY_PATTERN)
    subdirectories = (find_color_directory(directory), find_depth_directory(directory), pose_directory)
    return sum(path is not None and path.is_dir() for path in subdirectories) >= 2 or has_flat_frames(
        directory
    )


def _index_frames(directory: Path) -> FrameFiles:
    """Pair color and depth by their file names, or through lists if the names do not pair them."""
    if _has_named_frames(directory):
        frame_files = find_frame_files(directory)
        has_pairs = not frame_files.depth_paths.keys().isdisjoint(frame_files.color_paths)
        if has_pairs or not has_image_lists(directory):
            return add_listed_timestamps(directory, frame_files)
    return FrameFiles.from_timestamps(*find_image_lists(directory))


def read_scan(path: Path) -> RawScan:
    frame_files = _index_frames(path)
    poses = find_poses(path, frame_files)
    format_name = next(
        name for pattern, name in _FORMAT_NAMES if re.fullmatch(pattern, poses.source, re.IGNORECASE)
    )
    return create_raw_scan(format_name, path, frame_files, poses)


def create_raw_scan(
    format_name: str,
    directory: Path,
    frame_files: FrameFiles,
    poses: ScanPoses,
    scan_calibration: ScanCalibration | None = None,
    assumed_depth_scale: float = 1000,
) -> RawScan:
    """Add the calibration and the confidence maps that `directory` holds."""
    calibration_paths = {} if scan_calibration else _find_frame_calibrations(directory, frame_files)
    if calibration_paths:
        scan_calibration = ScanCalibration(source=f"{next(iter(calibration_paths.values())).parent.name}/")
    shared_calibration = scan_calibration or find_calibration(directory)
    confidence_paths = frame_files.associate_files(
        find_entries(find_entry(directory, "confidence"), r".*\.png")
    )

    def index_frame(frame_id: int) -> RawFrame:
        calibration = shared_calibration.calibration
        if calibration_paths:
            calibration_file = read_calibration_file(
                get_frame_data(calibration_paths, frame_id, "calibration")
            )
            calibration = Calibration(calibration_file.intrinsics, distortion=calibration_file.distortion)
        return frame_files.index_frame(
            frame_id, calibration, partial(apply_confidence_file, confidence_paths.get(frame_id))
        )

    if shared_calibration.depth_scale:
        depth_unit = DepthUnit(shared_calibration.depth_scale, shared_calibration.source)
    else:
        depth_unit = frame_files.assume_depth_unit(assumed_depth_scale)
    return RawScan(
        format_name,
        frame_files.frame_ids,
        poses.read_pose,
        index_frame,
        intrinsics_source=shared_calibration.source,
        pose_source=poses.source,
        depth_unit=depth_unit,
        convert_stored_pose=_find_body_pose_converter(poses, calibration_paths),
        color_from_depth=find_depth_extrinsics(directory),
        unpaired_poses=poses.unpaired_poses,
    )


def _find_frame_calibrations(directory: Path, frame_files: FrameFiles) -> dict[int, Path]:
    """Return each frame's calibration file, if a directory holds one for most frames."""
    for calibration_directory in find_entries(
        directory, "lowres_wide_intrinsics", CALIBRATION_DIRECTORY_PATTERN
    ):
        paths = frame_files.associate_files(
            find_entries(calibration_directory, f".*{CALIBRATION_SUFFIX_PATTERN}")
        )
        if 2 * len(paths) > len(frame_files.color_paths):
            return paths
    return {}


def _find_body_pose_converter(
    poses: ScanPoses, calibration_paths: Mapping[int, Path]
) -> Callable[[np.ndarray], np.ndarray] | None:
    """RTAB-Map's NAME_poses.txt holds the robot's base, and NAME_calib/ the camera's pose on that base."""
    path = next(iter(calibration_paths.values()), None)
    if path is None or poses.source != f"{path.parent.name.removesuffix('_calib')}_poses.txt":
        return None
    body_from_camera = read_calibration_file(path).body_from_camera
    return None if body_from_camera is None else lambda world_from_body: world_from_body @ body_from_camera
