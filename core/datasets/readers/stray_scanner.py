"""Stray Scanner: a video, a depth map for each of its frames, and a table of poses."""

from functools import partial
from pathlib import Path

from core.datasets.calibration import Calibration
from core.datasets.frame_masks import apply_confidence_file
from core.datasets.frame_search import find_color_directory
from core.datasets.raw_scan import Y_UP, RawFrame, RawScan, get_frame_data
from core.errors import SkipReason
from core.io.cameras.camera_model import parse_pinhole_parameters, read_calibration_file
from core.io.cameras.pose_table import parse_numeric_cells
from core.io.cameras.trajectory_text import read_trajectory
from core.io.file_search import index_files_by_frame_id
from core.io.images import read_depth
from core.io.video_reader import VideoReader
from core.structures.scene import UnusableFrameError

_ODOMETRY_FILE_NAME = "odometry.csv"
_INTRINSICS_COLUMNS = ("fx", "fy", "cx", "cy")


def matches_path(path: Path) -> bool:
    # With a color directory instead of the video, the generic reader handles it.
    has_images = not (path / "rgb.mp4").exists() and find_color_directory(path) is not None
    return (path / _ODOMETRY_FILE_NAME).is_file() and (path / "depth").is_dir() and not has_images


def read_scan(path: Path) -> RawScan:
    depth_paths = index_files_by_frame_id(path / "depth", r".*\.(png|npy)")
    confidence_paths = index_files_by_frame_id(path / "confidence", r".*\.png")
    rows = read_trajectory(path / _ODOMETRY_FILE_NAME)
    if "frame" in rows[0].cells:
        records = {row.frame_id: row for row in rows if row.frame_id is not None and row.frame_id >= 0}
    else:  # Early recordings have one row per video frame, and no frame column.
        records = dict(enumerate(rows))
    # Newer recordings have each frame's intrinsics; camera_matrix.csv holds only the last frame's.
    has_frame_intrinsics = "fx" in rows[0].cells
    matrix_path = path / "camera_matrix.csv"
    shared_intrinsics = read_calibration_file(matrix_path).intrinsics if matrix_path.is_file() else None
    video = VideoReader(path / "rgb.mp4")

    def index_frame(frame_id: int) -> RawFrame:
        if frame_id >= len(video):
            raise UnusableFrameError("rgb.mp4 ends before it", SkipReason.MISSING_DATA)
        values = parse_numeric_cells(get_frame_data(records, frame_id, "pose"), _INTRINSICS_COLUMNS)
        return RawFrame(
            Calibration(parse_pinhole_parameters(values) if values else shared_intrinsics),
            partial(video.read_frame, frame_id),
            partial(read_depth, get_frame_data(depth_paths, frame_id, "depth")),
            partial(apply_confidence_file, confidence_paths.get(frame_id)),
        )

    return RawScan(
        "Stray Scanner",
        {*records, *depth_paths},
        lambda frame_id: get_frame_data(
            records, frame_id, "pose"
        ).parse_pose(),  # It has OpenCV axes already.
        index_frame,
        intrinsics_source=_ODOMETRY_FILE_NAME if has_frame_intrinsics else matrix_path.name,
        pose_source=_ODOMETRY_FILE_NAME,
        up=Y_UP,
        may_have_border=False,
    )
