"""Finding a scan's poses, and pairing them with its frames."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from core.datasets.frame_files import FrameFiles
from core.datasets.pairing import pair_poses
from core.datasets.raw_scan import get_frame_data
from core.errors import InputError, SkipReason
from core.geometry.transforms import is_rigid_transform
from core.io.cameras.pose_record import PoseRecord
from core.io.cameras.trajectory_text import read_pose, read_trajectory
from core.io.file_search import find_entries, find_entry
from core.structures.scene import UnusableFrameError

POSE_DIRECTORY_PATTERN = "poses?"

_POSE_FILE_PATTERN = r".*\d.*\.(txt|csv)"
_FLAT_POSE_FILE_PATTERNS = (
    rf"(?=.*pose){_POSE_FILE_PATTERN}",
    r"(frame|cam|camera|extrinsics?)?[-_]?[\d.]+\.txt",
)
_TRAJECTORY_SUFFIX = r"\.(txt|tum|csv|tsv|log|traj|kitti|freiburg)"
# Within a pattern, alphabetical order prefers RTAB-Map's NAME_camera_poses.txt to NAME_poses.txt, and
# ORB-SLAM's CameraTrajectory.txt to KeyFrameTrajectory.txt.
_TRAJECTORY_PATTERNS = (
    r"trajectory\.log",
    rf"(.*[-_])?(traj|trajectory|poses?|groundtruth){_TRAJECTORY_SUFFIX}",
    r".*trajectory\.txt|.*\.(tum|traj)",
)
# Files with these names may have other content, so they are used only if they parse.
_FALLBACK_TRAJECTORY_PATTERNS = (
    r".*\.log",
    rf".*(traj|pose|odom|truth).*{_TRAJECTORY_SUFFIX}",
    rf"(?!.*(intrinsic|extrinsics?_(colou?r|depth)|calib|readme|license|info|scene\d|imu)|k\.).*{_TRAJECTORY_SUFFIX}",
)
_MAX_NUMBERED_TRAJECTORY_COUNT = 3
_MAX_FALLBACK_COUNT = 20
_PROBE_POSE_COUNT = 20


@dataclass(frozen=True, eq=False)
class ScanPoses:
    read_pose: Callable[[int], np.ndarray]  # takes a frame ID
    source: str
    unpaired_poses: Sequence[Callable[[], np.ndarray]] = ()


def find_poses(directory: Path, frame_files: FrameFiles) -> ScanPoses:
    """Use one pose file per frame if there are such files, and otherwise a trajectory."""
    pose_directory = find_entry(directory, POSE_DIRECTORY_PATTERN)
    pose_paths = frame_files.associate_files(find_entries(pose_directory, _POSE_FILE_PATTERN))
    source = f"{pose_directory.name}/" if pose_directory and pose_paths else "each frame's pose file"
    for pattern in _FLAT_POSE_FILE_PATTERNS:
        if not pose_paths:
            flat_paths = find_entries(directory, pattern)
            # A few numbered files beside many frames are trajectories, such as poses_v2.txt.
            if len(flat_paths) > min(_MAX_NUMBERED_TRAJECTORY_COUNT, len(frame_files.keys) / 2):
                pose_paths = frame_files.associate_files(flat_paths)
    if pose_paths:
        return ScanPoses(lambda frame_id: read_pose(get_frame_data(pose_paths, frame_id, "pose")), source)
    # Open3D's reconstruction system writes scene/trajectory.log.
    for trajectory_directory in (directory, find_entry(directory, "scene"), pose_directory):
        if trajectory := _find_trajectory(trajectory_directory):
            return pair_trajectory(frame_files, *trajectory)
    if path := find_entry(directory.parent, *_TRAJECTORY_PATTERNS):
        return replace(pair_trajectory(frame_files, path, read_trajectory(path)), source=f"../{path.name}")
    raise InputError(
        "pose/ is missing or empty, and there is no trajectory file: export the scan with its poses"
    )


def _find_trajectory(directory: Path | None) -> tuple[Path, list[PoseRecord]] | None:
    if path := find_entry(directory, *_TRAJECTORY_PATTERNS):
        return path, read_trajectory(path)
    for path in find_entries(directory, *_FALLBACK_TRAJECTORY_PATTERNS)[:_MAX_FALLBACK_COUNT]:
        try:
            records = read_trajectory(path)
        except InputError:
            if re.search("traj|pose", path.stem, re.IGNORECASE) and path.suffix.lower() != ".log":
                raise
            continue
        for record in records[:_PROBE_POSE_COUNT]:
            with suppress(InputError):
                if is_rigid_transform(record.parse_pose()):
                    return path, records
    return None


def pair_trajectory(frame_files: FrameFiles, path: Path, records: Sequence[PoseRecord]) -> ScanPoses:
    records_by_frame_id = pair_poses(frame_files.keys, records)

    def read_frame_pose(frame_id: int) -> np.ndarray:
        if not records_by_frame_id or frame_id not in records_by_frame_id:
            raise UnusableFrameError(f"{path.name} has no pose for it", SkipReason.MISSING_DATA)
        return records_by_frame_id[frame_id].parse_pose()

    unpaired_poses = [record.parse_pose for record in records] if records_by_frame_id is None else []
    return ScanPoses(read_frame_pose, path.name, unpaired_poses)
