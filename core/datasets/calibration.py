"""Fitting the intrinsics that a scan states to the sizes of its images."""

from dataclasses import dataclass, replace

import numpy as np

from core.geometry.distortion import NO_DISTORTION, Distortion
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_intrinsics
from core.io.cameras.camera_model import PinholeParameters

ImageSize = tuple[int, int]  # width, height
StatedIntrinsics = Intrinsics | PinholeParameters | None  # Intrinsics where the image size is stated too

# Intrinsics that do not fit their images are likely to be for one of these sensor resolutions.
_SENSOR_SIZES = (
    (1920, 1440),
    (1920, 1080),
    (1296, 968),
    (1280, 720),
    (1024, 768),
    (848, 480),
    (800, 600),
    (640, 480),
    (320, 240),
    (256, 192),
)
# Offsets of the principal point from the image center, as fractions of half the image size.
_MAX_COMMON_OFFSET = 0.04  # Larger offsets with one sign on both axes indicate that the image was resized.
_MAX_SINGLE_AXIS_OFFSET = 0.12
_MATCHING_SIZE_OFFSETS = (0.02, 0.07)  # limits on the better and the worse axis, to identify a resolution
_MAX_ASPECT_RATIO_ERROR = 0.02
_MAX_REDUNDANT_FOCAL_ERROR = 0.005


@dataclass(frozen=True)
class Calibration:
    """What a scan states about one frame's cameras."""

    color: StatedIntrinsics = None
    depth: StatedIntrinsics = None
    distortion: Distortion = NO_DISTORTION
    shares_field_of_view: bool = False  # The format defines depth as the color's view, at any aspect ratio.


@dataclass(frozen=True)
class FrameIntrinsics:
    color: Intrinsics | None
    depth: Intrinsics | None


def has_same_aspect_ratio(size: ImageSize, other_size: ImageSize) -> bool:
    ratio = size[0] * other_size[1] / (size[1] * other_size[0])
    return abs(ratio - 1) <= max(_MAX_ASPECT_RATIO_ERROR, 1 / min(*size, *other_size))


def override_color_intrinsics(
    calibration: Calibration, intrinsics: Intrinsics, is_registered: bool
) -> Calibration:
    """Replace the color intrinsics. Depth intrinsics that only restate the replaced ones are dropped."""
    if is_registered and calibration.color and calibration.depth:
        color, depth = (_get_parameters(stated) for stated in (calibration.color, calibration.depth))
        # Resizing preserves each focal length's ratio to the principal point's distance from the edge.
        errors = color[:2] * (depth[2:] + 0.5) / (depth[:2] * (color[2:] + 0.5)) - 1
        aspect_error = color[0] * depth[1] / (color[1] * depth[0]) - 1
        if np.abs(errors).max() <= _MAX_REDUNDANT_FOCAL_ERROR:
            is_stretched = bool(abs(aspect_error) > _MAX_ASPECT_RATIO_ERROR)
            return replace(calibration, color=intrinsics, depth=None, shares_field_of_view=is_stretched)
    return replace(calibration, color=intrinsics)


def _get_parameters(stated: Intrinsics | PinholeParameters) -> np.ndarray:
    return np.array(
        (stated.fx, stated.fy, stated.cx, stated.cy) if isinstance(stated, Intrinsics) else stated
    )


def fit_intrinsics(calibration: Calibration, color_size: ImageSize, depth_size: ImageSize) -> FrameIntrinsics:
    """Return the intrinsics of both images. A field is None if the calibration does not determine it."""
    color = _fit_to_size(calibration.color, color_size, depth_size)
    depth = _fit_to_size(calibration.depth, depth_size, color_size)
    # Depth is registered to color, so one calibration serves both images if they show the same view.
    if calibration.shares_field_of_view or has_same_aspect_ratio(color_size, depth_size):
        color = color or (depth and depth.resize(*color_size))
        depth = depth or (color and color.resize(*depth_size))
    return FrameIntrinsics(color, depth)


def assign_shared_intrinsics(
    calibration: Calibration, color_size: ImageSize, depth_size: ImageSize
) -> Calibration:
    """Assign a scan's only intrinsics to depth if they fit its aspect ratio and not the color's."""
    stated = calibration.color
    if stated is None or calibration.depth or calibration.shares_field_of_view:
        return calibration
    if has_same_aspect_ratio(color_size, depth_size):
        return calibration
    if isinstance(stated, Intrinsics):
        is_for_depth = has_same_aspect_ratio((stated.width, stated.height), depth_size)
    else:
        is_for_depth = (
            np.abs(_compute_offsets(stated, depth_size)).max()
            < np.abs(_compute_offsets(stated, color_size)).max()
        )
    return replace(calibration, color=None, depth=stated) if is_for_depth else calibration


def _fit_to_size(stated: StatedIntrinsics, size: ImageSize, other_size: ImageSize) -> Intrinsics | None:
    if stated is None:
        return None
    if isinstance(stated, Intrinsics):
        check_intrinsics(stated)
        return stated
    check_intrinsics(Intrinsics(*size, *stated))
    calibrated_size = _infer_calibrated_size(stated, size, other_size)
    if calibrated_size is None:
        return None
    intrinsics = Intrinsics(*calibrated_size, *stated)
    return intrinsics if calibrated_size == size else intrinsics.resize(*size)


def _compute_offsets(parameters: PinholeParameters, size: ImageSize) -> np.ndarray:
    """Return the principal point's offset from the center, with half a pixel allowed for the pixel origin."""
    offsets = np.array(parameters[2:]) - (np.array(size) - 1) / 2
    return (offsets - offsets.clip(-0.5, 0.5)) / (np.array(size) / 2)


def _infer_calibrated_size(
    parameters: PinholeParameters, size: ImageSize, other_size: ImageSize
) -> ImageSize | None:
    """Infer the resolution from the principal point, as exporters resize images but not their intrinsics."""
    offsets = _compute_offsets(parameters, size)
    is_resized = (offsets > _MAX_COMMON_OFFSET).all() or (offsets < -_MAX_COMMON_OFFSET).all()
    if not is_resized and np.abs(offsets).max() < _MAX_SINGLE_AXIS_OFFSET:
        return size

    def compute_errors(candidate_size: ImageSize) -> np.ndarray:
        return np.sort(np.abs(_compute_offsets(parameters, candidate_size)))

    nearest_size = min(
        other_size, *_SENSOR_SIZES, key=lambda candidate_size: compute_errors(candidate_size).sum()
    )
    if not (compute_errors(nearest_size) < _MATCHING_SIZE_OFFSETS).all():
        return None if is_resized else size
    # If only one side differs, the image may have been either cropped or stretched.
    return None if (nearest_size[0] == size[0]) != (nearest_size[1] == size[1]) else nearest_size
