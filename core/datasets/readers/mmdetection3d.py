"""MMDetection3D's posed_images: 00000.jpg, with the pose in 00000.txt and the depth in 00000.png."""

from pathlib import Path

from core.datasets.frame_files import FrameFiles
from core.datasets.pose_search import find_poses
from core.datasets.raw_scan import RawScan
from core.datasets.readers.generic import create_raw_scan
from core.errors import InputError
from core.io.file_search import find_entries, find_entry

_COLOR_PATTERN = r"\d+\.jpe?g"
_DEPTH_PATTERN = r"\d+\.png"
_POSE_PATTERN = r"\d+\.txt"


def matches_path(path: Path) -> bool:
    return bool(find_entry(path, _COLOR_PATTERN) and find_entry(path, _POSE_PATTERN))


def read_scan(path: Path) -> RawScan:
    frame_files = FrameFiles.from_paths(
        find_entries(path, _COLOR_PATTERN), find_entries(path, _DEPTH_PATTERN)
    )
    if not frame_files.depth_paths:
        raise InputError("contains no depth, which the stock posed_images script omits: open the .sens file")
    return create_raw_scan("ScanNet posed_images", path, frame_files, find_poses(path, frame_files))
