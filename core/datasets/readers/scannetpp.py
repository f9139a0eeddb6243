"""ScanNet++'s iPhone captures, after its toolkit has extracted them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from core.datasets.calibration import Calibration
from core.datasets.frame_masks import apply_ignore_mask
from core.datasets.frame_search import find_frame_files
from core.datasets.raw_scan import Z_UP, RawFrame, RawScan, get_frame_data
from core.errors import InputError, SkipReason
from core.geometry.conventions import convert_values_to_pose
from core.io.cameras.camera_model import parse_pinhole_parameters
from core.io.file_search import index_files_by_frame_id
from core.io.images import read_mask
from core.io.parsing import read_json, translate_parse_errors
from core.io.video_reader import VideoReader
from core.structures.scene import RGBDFrame, UnusableFrameError

MaskReader = Callable[[int], np.ndarray]  # takes a frame ID; 0 marks anonymized pixels and 255 valid ones

_CAMERAS_FILE_NAME = "pose_intrinsic_imu.json"


def matches_path(path: Path) -> bool:
    return (path / _CAMERAS_FILE_NAME).is_file()


def read_scan(path: Path) -> RawScan:
    if not (path / "depth").is_dir():
        raise InputError("is still packed: extract its rgb and depth with the ScanNet++ toolkit")
    frame_files, cameras = find_frame_files(path), read_json(path / _CAMERAS_FILE_NAME)
    read_frame_mask = _find_anonymization_masks(path)

    def read_pose(frame_id: int) -> np.ndarray:
        with translate_parse_errors(_CAMERAS_FILE_NAME):
            # `pose` is in the phone's own world; only `aligned_pose` is registered to the mesh.
            return convert_values_to_pose(cameras[f"frame_{frame_id:06}"]["aligned_pose"])

    def index_frame(frame_id: int) -> RawFrame:
        with translate_parse_errors(_CAMERAS_FILE_NAME):
            calibration = Calibration(parse_pinhole_parameters(cameras[f"frame_{frame_id:06}"]["intrinsic"]))
        apply_mask = (
            partial(_apply_anonymization_mask, read_frame_mask, frame_id) if read_frame_mask else None
        )
        return frame_files.index_frame(frame_id, calibration, apply_mask)

    warning = "The scan has neither rgb_masks/ nor rgb_mask.mkv, so anonymized regions cannot be identified."
    return RawScan(
        "ScanNet++ iPhone",
        frame_files.color_paths,
        read_pose,
        index_frame,
        intrinsics_source=_CAMERAS_FILE_NAME,
        pose_source=_CAMERAS_FILE_NAME,
        up=Z_UP,
        may_have_border=False,
        warnings=[] if read_frame_mask else [warning],
    )


def _find_anonymization_masks(directory: Path) -> MaskReader | None:
    if mask_paths := index_files_by_frame_id(directory / "rgb_masks", r".*\.png"):
        return lambda frame_id: read_mask(get_frame_data(mask_paths, frame_id, "anonymization mask"))
    if not (directory / "rgb_mask.mkv").is_file():
        return None
    video = VideoReader(directory / "rgb_mask.mkv")

    def read_video_mask(frame_id: int) -> np.ndarray:
        if frame_id >= len(video):
            raise UnusableFrameError("rgb_mask.mkv ends before it", SkipReason.MISSING_DATA)
        return video.read_frame(frame_id)[..., 0]

    return read_video_mask


def _apply_anonymization_mask(read_frame_mask: MaskReader, frame_id: int, frame: RGBDFrame) -> RGBDFrame:
    return apply_ignore_mask(frame, read_frame_mask(frame_id) < 128)
