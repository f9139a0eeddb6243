"""Building a Scene from a reader's RawScan and the user's overrides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import mode

import numpy as np

from core.datasets.calibration import (
    Calibration,
    FrameIntrinsics,
    ImageSize,
    assign_shared_intrinsics,
    fit_intrinsics,
    has_same_aspect_ratio,
    override_color_intrinsics,
)
from core.datasets.calibration_overrides import CalibrationOverrides, MissingCalibrationError, OverrideName
from core.datasets.frame_decoder import CalibratedFrame, FrameDecoder
from core.datasets.raw_scan import DepthUnit, RawFrame, RawScan
from core.datasets.scan_poses import create_pose_converter, get_depth_extrinsics, read_poses
from core.errors import InputError, SkipReason
from core.geometry.camera import Camera
from core.geometry.conventions import PoseConvention
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_count
from core.io.limits import MAX_FRAME_COUNT
from core.structures.scene import Scene, SkippedFrame, SkipRegistry

_MAX_PROBE_FRAME_COUNT = 3


@dataclass(frozen=True)
class _ImageProbe:
    """The image sizes of the first decodable frames, and the frames that failed to decode."""

    color_size: ImageSize
    depth_size: ImageSize
    unreadable_frames: Mapping[int, SkippedFrame]


def build_scene(
    scan: RawScan, name: str, overrides: CalibrationOverrides, recovered_poses: Mapping[int, np.ndarray]
) -> Scene:
    frame_ids = sorted(scan.frame_ids)
    check_count(len(frame_ids), MAX_FRAME_COUNT, "frames")
    poses, skipped_frames = read_poses(scan, frame_ids, overrides, recovered_poses)
    raw_frames = {}
    for frame_id in poses:
        try:
            raw_frames[frame_id] = scan.index_frame(frame_id)
        except InputError as error:
            skipped_frames[frame_id] = SkippedFrame.from_error(error, SkipReason.UNREADABLE)

    probe = _probe_images(raw_frames, skipped_frames)
    skipped_frames |= probe.unreadable_frames
    raw_frames = {frame_id: frame for frame_id, frame in raw_frames.items() if frame_id not in skipped_frames}
    depth_unit = DepthUnit(overrides.depth_scale, "the user") if overrides.depth_scale else scan.depth_unit
    color_from_depth = get_depth_extrinsics(scan)
    fit_frame_intrinsics = _create_intrinsics_fitter(probe, overrides, is_registered=color_from_depth is None)
    frames, uncalibrated_frames = _calibrate_frames(raw_frames, poses, fit_frame_intrinsics)
    skipped_frames |= uncalibrated_frames
    first_calibration = next(iter(raw_frames.values())).calibration
    if not frames:
        _check_intrinsics_can_be_supplied(fit_frame_intrinsics(first_calibration), probe)
    # Frames may differ in size, but some frame's intrinsics must have the shape of the probed images.
    intrinsics_sizes = {
        (frame.color_camera.intrinsics.width, frame.color_camera.intrinsics.height)
        for frame in frames.values()
    }
    has_intrinsics = any(has_same_aspect_ratio(size, probe.color_size) for size in intrinsics_sizes)
    depth_scale = _require_calibration(has_intrinsics, depth_unit, probe)

    first_frame = next(iter(frames.values()))
    return Scene(
        name=name,
        path=None,
        cameras={frame_id: frame.color_camera for frame_id, frame in frames.items()},
        decode_frame=FrameDecoder(
            frames, skipped_frames, depth_scale, scan.may_have_border, color_from_depth
        ),
        skip_registry=SkipRegistry(skipped_frames),
        up=np.array(scan.up) if scan.up else None,
        warnings=scan.warnings + ([] if overrides.intrinsics else _describe_rescaling(first_frame)),
        format_name=scan.format_name,
        intrinsics_source="the user" if overrides.intrinsics else scan.intrinsics_source,
        depth_scale=depth_scale,
        depth_scale_source=depth_unit.source,
        depth_scale_assumed=depth_unit.is_assumed,
        pose_source=scan.pose_source,
        pose_convention=overrides.pose_convention or PoseConvention.OPENCV,
        pose_offset=overrides.pose_offset or 0,
        pose_scale=overrides.pose_scale or 1,
        convert_stored_pose=create_pose_converter(scan, overrides),
    )


def _probe_images(
    raw_frames: Mapping[int, RawFrame], skipped_frames: Mapping[int, SkippedFrame]
) -> _ImageProbe:
    """Decode frames until two agree on the image sizes, or three have been decoded."""
    sizes: list[tuple[ImageSize, ImageSize]] = []
    unreadable_frames = {}
    for frame_id, raw_frame in raw_frames.items():
        try:
            depth, color = raw_frame.read_depth(), raw_frame.read_color(None)
        except InputError as error:
            unreadable_frames[frame_id] = SkippedFrame.from_error(error, SkipReason.UNREADABLE)
            continue
        sizes.append(((color.shape[1], color.shape[0]), (depth.shape[1], depth.shape[0])))
        if len(sizes) == _MAX_PROBE_FRAME_COUNT or len(set(sizes)) < len(sizes):
            break
    if not sizes:
        raise _create_no_frames_error({**skipped_frames, **unreadable_frames})
    return _ImageProbe(*mode(sizes), unreadable_frames)


def _create_no_frames_error(skipped_frames: Mapping[int, SkippedFrame]) -> InputError:
    if not skipped_frames:
        return InputError("the scan contains no frames")
    frame_id, skipped_frame = next(reversed(list(skipped_frames.items())))
    return InputError(
        f"none of the scan's {len(skipped_frames)} frames is usable; frame {frame_id}: {skipped_frame}"
    )


def _create_intrinsics_fitter(
    probe: _ImageProbe, overrides: CalibrationOverrides, is_registered: bool
) -> Callable[[Calibration], FrameIntrinsics]:
    @cache  # Most scans have one calibration for all frames.
    def fit_frame_intrinsics(calibration: Calibration) -> FrameIntrinsics:
        calibration = assign_shared_intrinsics(calibration, probe.color_size, probe.depth_size)
        if overrides.intrinsics:
            color_intrinsics = Intrinsics(*probe.color_size, *overrides.intrinsics)
            calibration = override_color_intrinsics(calibration, color_intrinsics, is_registered)
        return fit_intrinsics(calibration, probe.color_size, probe.depth_size)

    return fit_frame_intrinsics


def _calibrate_frames(
    raw_frames: Mapping[int, RawFrame],
    poses: Mapping[int, np.ndarray],
    fit_frame_intrinsics: Callable[[Calibration], FrameIntrinsics],
) -> tuple[dict[int, CalibratedFrame], dict[int, SkippedFrame]]:
    frames, skipped_frames = {}, {}
    for frame_id, raw_frame in raw_frames.items():
        try:
            intrinsics = fit_frame_intrinsics(raw_frame.calibration)
        except InputError as error:
            skipped_frames[frame_id] = SkippedFrame(SkipReason.NO_INTRINSICS, str(error))
            continue
        if intrinsics.color and intrinsics.depth:
            frames[frame_id] = CalibratedFrame(
                raw_frame, Camera(intrinsics.color, poses[frame_id]), intrinsics.depth
            )
        else:
            skipped_frames[frame_id] = SkippedFrame(
                SkipReason.NO_INTRINSICS, "it has no intrinsics that fit its images"
            )
    return frames, skipped_frames


def _check_intrinsics_can_be_supplied(intrinsics: FrameIntrinsics, probe: _ImageProbe) -> None:
    """The override is for the color camera, so it cannot replace missing depth intrinsics."""
    if intrinsics.color and not intrinsics.depth:
        color_size, depth_size = ("{}x{}".format(*size) for size in (probe.color_size, probe.depth_size))
        raise InputError(
            f"its color ({color_size}) and depth ({depth_size}) differ in aspect ratio, so they need "
            "separate intrinsics: add intrinsic_depth.txt with the depth camera's matrix at that size"
        )


def _require_calibration(has_intrinsics: bool, depth_unit: DepthUnit, probe: _ImageProbe) -> float:
    """Return the depth scale, or raise an error that names what the user must supply."""
    depth_scale = depth_unit.scale if depth_unit.scale and 0 < depth_unit.scale < np.inf else None
    descriptions: dict[OverrideName, str] = {}
    if not has_intrinsics:
        descriptions["intrinsics"] = "no intrinsics that fit its {}x{} images".format(*probe.color_size)
    if depth_scale is None:
        descriptions["depth_scale"] = "no unit for its depth"
    if descriptions or depth_scale is None:
        message = f"the scan has {' and '.join(descriptions.values())}"
        raise MissingCalibrationError(message, list(descriptions), probe.color_size)
    return depth_scale


def _describe_rescaling(frame: CalibratedFrame) -> list[str]:
    calibration = frame.raw_frame.calibration
    return [
        f"The {role} intrinsics are for another image size, "
        f"and were rescaled to {fitted.width}x{fitted.height}."
        for role, stated, fitted in (
            ("color", calibration.color, frame.color_camera.intrinsics),
            ("depth", calibration.depth, frame.depth_intrinsics),
        )
        if isinstance(stated, tuple) and stated[0] != fitted.fx
    ]
