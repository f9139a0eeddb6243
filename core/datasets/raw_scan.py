"""A reader's index of a scan's files, before validation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from core.datasets.calibration import Calibration
from core.errors import SkipReason
from core.io.images import read_color, read_depth
from core.structures.scene import RGBDFrame, UnusableFrameError

Y_UP = (0.0, 1.0, 0.0)
Z_UP = (0.0, 0.0, 1.0)

FrameProcessor = Callable[[RGBDFrame], RGBDFrame]


@dataclass(frozen=True, eq=False)
class RawFrame:
    calibration: Calibration
    read_color: Callable[[int | None], np.ndarray]  # takes the minimum width
    read_depth: Callable[[], np.ndarray]  # returns the stored values
    postprocess: FrameProcessor | None = None  # a format-specific step, such as applying a mask

    @classmethod
    def from_files(
        cls,
        color_path: Path,
        depth_path: Path,
        calibration: Calibration,
        postprocess: FrameProcessor | None = None,
    ) -> Self:
        return cls(calibration, partial(read_color, color_path), partial(read_depth, depth_path), postprocess)


@dataclass(frozen=True)
class DepthUnit:
    scale: float | None  # stored units per meter; None if the user must supply it
    source: str
    is_assumed: bool = False  # Neither a file nor the format's definition states it.


FORMAT_MILLIMETERS = DepthUnit(1000, "the format")


@dataclass(frozen=True, eq=False)
class RawScan:
    """`read_pose` and `index_frame` take a frame ID, and raise InputError for a frame to skip."""

    format_name: str
    frame_ids: Iterable[int]
    read_pose: Callable[[int], np.ndarray]  # camera-to-world, OpenCV axes, before `convert_stored_pose`
    index_frame: Callable[[int], RawFrame]
    intrinsics_source: str
    pose_source: str
    depth_unit: DepthUnit = FORMAT_MILLIMETERS
    up: tuple[float, float, float] | None = None
    may_have_border: bool = True  # a black border left by undistortion
    # A conversion that also applies to camera files in the format of the scan's pose files.
    convert_stored_pose: Callable[[np.ndarray], np.ndarray] | None = None
    color_from_depth: np.ndarray | None = (
        None  # If set, poses are the depth camera's and depth is unregistered.
    )
    # If set, these rows could not be paired with the frames, and replace `read_pose` given a pose offset.
    unpaired_poses: Sequence[Callable[[], np.ndarray]] = ()
    warnings: list[str] = field(default_factory=list)


def get_frame_data[T](data_by_frame_id: Mapping[int, T], frame_id: int, description: str) -> T:
    if frame_id not in data_by_frame_id:
        raise UnusableFrameError(f"its {description} is missing", SkipReason.MISSING_DATA)
    return data_by_frame_id[frame_id]
