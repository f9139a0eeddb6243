"""ICL-NUIM's TUM-style package, whose cameras and world are left-handed."""

from pathlib import Path

import numpy as np

from core.datasets.calibration import Calibration
from core.datasets.frame_search import find_frame_files
from core.datasets.raw_scan import Z_UP, DepthUnit, RawScan, get_frame_data
from core.geometry.conventions import PoseConvention
from core.geometry.intrinsics import Intrinsics
from core.io.cameras.pose_record import convert_to_frame_id
from core.io.cameras.trajectory_text import read_trajectory
from core.io.file_search import find_entry

_TRAJECTORY_PATTERN = r".*\.gt\.freiburg"
# The published fy is -480. Converting the poses negates the camera's y axis, which makes it +480.
_CALIBRATION = Calibration(Intrinsics(640, 480, 481.2, 480, 319.5, 239.5))


def matches_path(path: Path) -> bool:
    return (path / "depth").is_dir() and find_entry(path, _TRAJECTORY_PATTERN) is not None


def read_scan(path: Path) -> RawScan:
    frame_files = find_frame_files(path)
    trajectory_path = find_entry(path, _TRAJECTORY_PATTERN) or path
    records = {
        frame_id: record
        for record in read_trajectory(trajectory_path)
        if (frame_id := convert_to_frame_id(record.timestamp)) is not None
    }

    def read_pose(frame_id: int) -> np.ndarray:
        return get_frame_data(records, frame_id, "pose").parse_pose()

    return RawScan(
        "ICL-NUIM",
        frame_files.frame_ids,
        read_pose,
        lambda frame_id: frame_files.index_frame(frame_id, _CALIBRATION),
        intrinsics_source="ICL-NUIM's calibration",
        pose_source=trajectory_path.name,
        depth_unit=DepthUnit(5000, "the format"),
        up=Z_UP,
        convert_stored_pose=PoseConvention.LEFT_HANDED.convert_pose,
        warnings=[
            "ICL-NUIM's world is left-handed, so its y and z axes are swapped, in cameras and in exports."
        ],
    )
