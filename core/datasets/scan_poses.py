"""Reading a RawScan's poses as color camera-to-world matrices in meters."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.raw_scan import RawScan, get_frame_data
from core.errors import InputError, SkipReason
from core.geometry.conventions import PoseConvention
from core.geometry.transforms import is_rigid_transform
from core.geometry.validation import check_pose
from core.structures.scene import SkippedFrame, UnusableFrameError

PoseConverter = Callable[[np.ndarray], np.ndarray]


def get_depth_extrinsics(scan: RawScan) -> np.ndarray | None:
    """Return `color_from_depth`, or None if depth is already registered to color."""
    extrinsics = scan.color_from_depth
    if (
        extrinsics is None
        or not is_rigid_transform(extrinsics)
        or np.abs(extrinsics - np.eye(4)).max() < 1e-6
    ):
        return None
    return extrinsics


def create_pose_converter(scan: RawScan, overrides: CalibrationOverrides) -> PoseConverter | None:
    """Return the function from a stored pose to the color camera's pose, or None if it is the identity."""
    convention = overrides.pose_convention or PoseConvention.OPENCV
    pose_scale = overrides.pose_scale or 1
    color_from_depth = get_depth_extrinsics(scan)
    if (
        convention is PoseConvention.OPENCV
        and pose_scale == 1
        and not scan.convert_stored_pose
        and color_from_depth is None
    ):
        return None
    depth_from_color = np.eye(4) if color_from_depth is None else np.linalg.inv(color_from_depth)

    def convert_pose(stored_pose: np.ndarray) -> np.ndarray:
        pose = stored_pose.copy()
        pose[:3, 3] /= pose_scale
        if scan.convert_stored_pose:
            pose = scan.convert_stored_pose(pose)
        return convention.convert_pose(pose) @ depth_from_color

    return convert_pose


def read_poses(
    scan: RawScan,
    frame_ids: Sequence[int],
    overrides: CalibrationOverrides,
    recovered_poses: Mapping[int, np.ndarray],
) -> tuple[dict[int, np.ndarray], dict[int, SkippedFrame]]:
    """Return the valid poses, and the reason why each other frame has none."""
    pose_readers = _assign_pose_readers(scan, frame_ids, overrides.pose_offset)
    convert_pose = create_pose_converter(scan, overrides)
    poses, skipped_frames = {}, {}
    for frame_id in frame_ids:
        try:
            pose = get_frame_data(pose_readers, frame_id, "pose")()
            if not np.isfinite(pose).all():
                if frame_id not in recovered_poses:
                    raise UnusableFrameError("the pose is not finite", SkipReason.TRACKING_LOST)
                pose = recovered_poses[frame_id]
            elif convert_pose and is_rigid_transform(pose):
                pose = convert_pose(pose)
            check_pose(pose)
            poses[frame_id] = pose
        except InputError as error:
            skipped_frames[frame_id] = SkippedFrame.from_error(error, SkipReason.INVALID_POSE)
    return poses, skipped_frames


def _assign_pose_readers(
    scan: RawScan, frame_ids: Sequence[int], pose_offset: int | None
) -> dict[int, Callable[[], np.ndarray]]:
    if scan.unpaired_poses:
        if pose_offset is None:
            raise InputError(
                f"{scan.pose_source} has {len(scan.unpaired_poses):,} poses for {len(frame_ids):,} frames, "
                "and no frame number or timestamp that pairs them: add that column, or give --pose-offset N "
                "to use row i + N, counting from 0, for frame i"
            )
        return {row - pose_offset: read_pose for row, read_pose in enumerate(scan.unpaired_poses)}
    offset = pose_offset or 0
    return {
        frame_id: partial(scan.read_pose, frame_ids[index + offset])
        for index, frame_id in enumerate(frame_ids)
        if 0 <= index + offset < len(frame_ids)
    }
