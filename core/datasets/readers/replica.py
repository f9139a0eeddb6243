"""Replica as packaged for NICE-SLAM."""

from dataclasses import replace
from pathlib import Path

from core.datasets.calibration import Calibration
from core.datasets.calibration_search import ScanCalibration
from core.datasets.frame_files import FrameFiles
from core.datasets.pose_search import ScanPoses
from core.datasets.raw_scan import Z_UP, RawScan, get_frame_data
from core.datasets.readers.generic import create_raw_scan
from core.geometry.intrinsics import Intrinsics
from core.io.cameras.camera_model import read_calibration_file
from core.io.cameras.trajectory_text import read_trajectory
from core.io.file_search import find_entries, find_entry_or_in_parent
from core.io.images import COLOR_SUFFIX_PATTERN

_DEPTH_SCALE = 6553.5
_PUBLISHED_CALIBRATION = ScanCalibration(
    Calibration(Intrinsics(1200, 680, 600, 600, 599.5, 339.5)), "Replica's published camera", _DEPTH_SCALE
)


def matches_path(path: Path) -> bool:
    return (path / "traj.txt").is_file() and (path / "results").is_dir()


def read_scan(path: Path) -> RawScan:
    frame_files = FrameFiles.from_paths(
        find_entries(path / "results", rf"frame\d+\.({COLOR_SUFFIX_PATTERN})"),
        find_entries(path / "results", r"depth\d+\.png"),
    )
    # The format defines row i as the pose of frame i. A subset may come with only its own rows.
    rows = read_trajectory(path / "traj.txt")
    frame_ids = frame_files.frame_ids if len(rows) == len(frame_files.keys) else range(len(rows))
    records = dict(zip(frame_ids, rows, strict=True))
    poses = ScanPoses(lambda frame_id: get_frame_data(records, frame_id, "pose").parse_pose(), "traj.txt")

    scan_calibration = _PUBLISHED_CALIBRATION
    if calibration_path := find_entry_or_in_parent(path, r"cam_params\.json"):
        calibration_file = read_calibration_file(calibration_path)
        calibration = Calibration(calibration_file.intrinsics)
        scan_calibration = ScanCalibration(calibration, calibration_path.name, calibration_file.depth_scale)
    scan = create_raw_scan("Replica", path, frame_files, poses, scan_calibration, _DEPTH_SCALE)
    return replace(scan, up=Z_UP, may_have_border=False)
