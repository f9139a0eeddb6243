"""PerspectiveNet's own exports, in which each view has its own intrinsics and a mask of measured pixels."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from core.datasets.calibration import Calibration
from core.datasets.frame_search import find_frame_files
from core.datasets.raw_scan import RawFrame, RawScan
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_image_size
from core.image.resampling import resize_nearest
from core.io.cameras.camera_model import parse_pinhole_parameters
from core.io.cameras.trajectory_text import read_pose
from core.io.images import read_mask
from core.io.manifest import read_manifest
from core.io.parsing import read_numbers
from core.structures.scene import RGBDFrame


def matches_path(path: Path) -> bool:
    return read_manifest(path) is not None


def read_scan(path: Path) -> RawScan:
    manifest = read_manifest(path)
    assert manifest is not None
    frame_files, views = find_frame_files(path), manifest["views"]

    def index_frame(frame_id: int) -> RawFrame:
        size = views[frame_id]["width"], views[frame_id]["height"]
        check_image_size(*size)
        intrinsics = Intrinsics(
            *size, *parse_pinhole_parameters(read_numbers(path / f"intrinsic/{frame_id}.txt"))
        )
        mark_inpainted_pixels = partial(_mark_inpainted_pixels, path / f"mask/{frame_id}.png")
        calibration = Calibration(intrinsics, intrinsics)
        return frame_files.index_frame(frame_id, calibration, mark_inpainted_pixels)

    up = manifest["up"] or []
    return RawScan(
        "PerspectiveNet export",
        range(len(views)),
        lambda frame_id: read_pose(path / f"pose/{frame_id}.txt"),
        index_frame,
        intrinsics_source="each view's own file",
        pose_source="pose/",
        up=(up[0], up[1], up[2]) if len(up) == 3 and abs(np.hypot.reduce(up) - 1) < 0.01 else None,
        may_have_border=False,
    )


def _mark_inpainted_pixels(mask_path: Path, frame: RGBDFrame) -> RGBDFrame:
    return replace(frame, inpainted_mask=resize_nearest(read_mask(mask_path), frame.depth.shape) < 128)
