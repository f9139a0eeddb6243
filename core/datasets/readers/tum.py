"""TUM RGB-D: color, depth and pose streams with separate timestamps."""

import re
from dataclasses import replace
from pathlib import Path

from core.datasets.calibration import Calibration
from core.datasets.calibration_search import ScanCalibration, find_calibration
from core.datasets.frame_files import FrameFiles
from core.datasets.frame_search import read_image_list
from core.datasets.pose_search import find_poses, pair_trajectory
from core.datasets.raw_scan import Z_UP, RawScan
from core.datasets.readers.generic import create_raw_scan
from core.geometry.intrinsics import Intrinsics
from core.io.cameras.trajectory_text import read_trajectory

_DEPTH_SCALE = 5000
_INTRINSICS_BY_SENSOR = {
    "1": Intrinsics(640, 480, 517.3, 516.5, 318.6, 255.3),
    "2": Intrinsics(640, 480, 520.9, 521.0, 325.1, 249.7),
    "3": Intrinsics(640, 480, 535.4, 539.2, 320.1, 247.6),
}
_SENSOR_NAME = re.compile(r"(?:freiburg|(?<![a-z])fr)([123])", re.IGNORECASE)


def matches_path(path: Path) -> bool:
    return (path / "rgb.txt").is_file() and (path / "depth.txt").is_file()


def read_scan(path: Path) -> RawScan:
    frame_files = FrameFiles.from_timestamps(
        read_image_list(path / "rgb.txt"), read_image_list(path / "depth.txt")
    )
    ground_truth_path = path / "groundtruth.txt"
    has_ground_truth = ground_truth_path.is_file()
    if has_ground_truth:
        poses = pair_trajectory(frame_files, ground_truth_path, read_trajectory(ground_truth_path))
    else:
        poses = find_poses(path, frame_files)

    sensor = _SENSOR_NAME.search(path.name)
    scan_calibration = find_calibration(path, search_parent=sensor is None)
    if sensor and not scan_calibration.source:
        calibration = Calibration(_INTRINSICS_BY_SENSOR[sensor[1]])
        scan_calibration = ScanCalibration(calibration, f"TUM's calibration of freiburg{sensor[1]}")
    scan = create_raw_scan("TUM RGB-D", path, frame_files, poses, scan_calibration, _DEPTH_SCALE)
    # The motion capture world is z-up, but a SLAM estimate starts at the first camera.
    return replace(scan, up=Z_UP if has_ground_truth else None)
