"""Decoding a RawFrame into a registered, undistorted RGBDFrame in meters."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from cachetools import LRUCache, cached

from core.datasets.border_mask import detect_border_mask
from core.datasets.calibration import has_same_aspect_ratio
from core.datasets.depth_registration import register_depth
from core.datasets.frame_masks import apply_ignore_mask
from core.datasets.raw_scan import RawFrame
from core.datasets.undistortion import undistort_frame
from core.errors import InputError, SkipReason
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.image.resampling import resize_nearest
from core.io.limits import MAX_DEPTH_METERS
from core.structures.scene import RGBDFrame, SkippedFrame, UnusableFrameError

SATURATED_DEPTH = 65535  # Kinect's marker for invalid depth

_DEPTH_CACHE_BYTES = 64 * 2**20
_MIN_DOWNSCALED_WIDTH = 160
_UNKNOWN_FRAME = SkippedFrame(SkipReason.MISSING_DATA, "the scan has no such frame")


@dataclass(frozen=True, eq=False)
class CalibratedFrame:
    raw_frame: RawFrame
    color_camera: Camera
    depth_intrinsics: Intrinsics


def _create_depth_reader() -> Callable[[CalibratedFrame], np.ndarray]:
    @cached(LRUCache(_DEPTH_CACHE_BYTES, getsizeof=lambda depth: depth.nbytes), lock=threading.Lock())
    def read_stored_depth(frame: CalibratedFrame) -> np.ndarray:
        return frame.raw_frame.read_depth()

    return read_stored_depth


@dataclass(frozen=True, eq=False)
class FrameDecoder:
    """Implements `Scene.decode_frame`. Threads can share it."""

    frames: Mapping[int, CalibratedFrame]
    skipped_frames: Mapping[int, SkippedFrame]
    depth_scale: float
    may_have_border: bool
    color_from_depth: np.ndarray | None
    # Validation, reference selection and rendering each read a frame, and its depth is the slowest to decode.
    _read_stored_depth: Callable[[CalibratedFrame], np.ndarray] = field(default_factory=_create_depth_reader)

    def __call__(self, frame_id: int, min_width: int | None) -> RGBDFrame:
        if frame_id not in self.frames:
            skipped_frame = self.skipped_frames.get(frame_id, _UNKNOWN_FRAME)
            raise UnusableFrameError(skipped_frame.message, skipped_frame.reason)
        try:
            frame = self._decode_frame(self.frames[frame_id], min_width)
        except UnusableFrameError:
            raise
        except InputError as error:
            raise UnusableFrameError(str(error)) from error
        if not frame.depth.any():
            raise UnusableFrameError("it has no valid depth", SkipReason.NO_DEPTH)
        return frame

    def _decode_frame(self, calibrated_frame: CalibratedFrame, min_width: int | None) -> RGBDFrame:
        raw_frame, camera = calibrated_frame.raw_frame, calibrated_frame.color_camera
        depth = convert_depth_to_meters(self._read_stored_depth(calibrated_frame), self.depth_scale)
        color = raw_frame.read_color(min_width)
        color_camera = camera.with_intrinsics(_resize_intrinsics(camera.intrinsics, color, "color"))
        depth_camera = camera.with_intrinsics(
            _resize_intrinsics(calibrated_frame.depth_intrinsics, depth, "depth")
        )
        frame = RGBDFrame(color, color_camera, depth, depth_camera)
        if self.may_have_border:
            frame = apply_ignore_mask(frame, detect_border_mask(color))
            if color.shape[1] < camera.intrinsics.width:  # Downscaling blends a thin border into gray.
                frame = apply_ignore_mask(frame, self._common_border_mask)
        if raw_frame.postprocess:
            frame = raw_frame.postprocess(frame)
        if self.color_from_depth is not None:
            frame = register_depth(frame, self.color_from_depth)
        return undistort_frame(frame, raw_frame.calibration.distortion)

    @cached_property
    def _common_border_mask(self) -> np.ndarray | None:
        """The intersection of the full-size border masks of the first, middle and last frames."""
        frames = list(self.frames.values())
        common_mask = None
        for index in {0, len(frames) // 2, len(frames) - 1}:
            try:
                mask = detect_border_mask(frames[index].raw_frame.read_color(None))
            except InputError:
                continue
            if mask is None:
                return None
            common_mask = (
                mask if common_mask is None else common_mask & resize_nearest(mask, common_mask.shape)
            )
        if common_mask is not None:  # The outermost pixels are masked even at the smallest scale.
            margin = common_mask.shape[1] // _MIN_DOWNSCALED_WIDTH
            interior = np.zeros(np.subtract(common_mask.shape, 2 * margin), bool)
            common_mask |= np.pad(interior, margin, constant_values=True)
        return common_mask


def convert_depth_to_meters(stored_depth: np.ndarray, depth_scale: float) -> np.ndarray:
    """Return float32 meters, with 0 for values that are invalid or out of range."""
    with np.errstate(all="ignore"):  # Overflows and NaNs are zeroed next.
        depth = np.divide(stored_depth, depth_scale, dtype=np.float32)
        depth[~((depth > 0) & (depth <= MAX_DEPTH_METERS)) | (stored_depth == SATURATED_DEPTH)] = 0
    return depth


def _resize_intrinsics(intrinsics: Intrinsics, image: np.ndarray, role: str) -> Intrinsics:
    height, width = image.shape[:2]
    if (width, height) == (intrinsics.width, intrinsics.height):
        return intrinsics
    if not has_same_aspect_ratio((width, height), (intrinsics.width, intrinsics.height)):
        raise UnusableFrameError(
            f"its {role} is {width}x{height}, "
            f"but the intrinsics are for {intrinsics.width}x{intrinsics.height}",
            SkipReason.NO_INTRINSICS,
        )
    return intrinsics.resize(width, height)
