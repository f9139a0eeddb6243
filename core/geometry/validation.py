"""Limits on image sizes, intrinsics and poses. Each is checked before memory is allocated."""

from collections.abc import Sequence

import numpy as np

from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import is_rigid_transform

MAX_IMAGE_SIDE = 16_384
MAX_IMAGE_PIXEL_COUNT = 50_000_000
# For completions that hold all their views in memory.
MAX_COMPLETION_CAMERA_COUNT = 500
MAX_COMPLETION_PIXEL_COUNT = 250_000_000
MAX_TRANSLATION_METERS = 100_000  # At this distance from the origin, float32 resolves only centimeters.


def check_count(count: int, limit: int, item_description: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {item_description} are more than the limit of {limit:,}")


def check_completion_size(cameras: Sequence[Camera]) -> None:
    pixel_count = sum(camera.intrinsics.width * camera.intrinsics.height for camera in cameras)
    check_count(len(cameras), MAX_COMPLETION_CAMERA_COUNT, "cameras in one run")
    check_count(pixel_count, MAX_COMPLETION_PIXEL_COUNT, "pixels in one run")


def check_image_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_IMAGE_SIDE and 0 < height <= MAX_IMAGE_SIDE):
        raise InputError(f"the size {width}x{height} is outside 1 to {MAX_IMAGE_SIDE:,} pixels a side")
    check_count(width * height, MAX_IMAGE_PIXEL_COUNT, "pixels in one image")


def check_intrinsics(intrinsics: Intrinsics) -> None:
    width, height, fx, fy = intrinsics.width, intrinsics.height, intrinsics.fx, intrinsics.fy
    check_image_size(width, height)
    long_side = max(width, height)
    if not all(long_side / 100 <= focal_length <= long_side * 1000 for focal_length in (fx, fy)):
        raise InputError(f"fx={fx:g}, fy={fy:g} are not focal lengths in pixels for {width}x{height}")
    if not all(abs(coordinate) <= long_side * 100 for coordinate in (intrinsics.cx, intrinsics.cy)):
        raise InputError(f"cx={intrinsics.cx:g}, cy={intrinsics.cy:g} is not a principal point in pixels")


def check_pose(pose: np.ndarray) -> None:
    if not np.isfinite(pose).all():
        raise InputError("the pose is not finite")
    if not is_rigid_transform(pose):
        raise InputError("the pose is not rigid: it scales, shears or mirrors, or is transposed")
    if np.abs(pose[:3, 3]).max() > MAX_TRANSLATION_METERS:
        raise InputError(f"the pose is more than {MAX_TRANSLATION_METERS // 1000} km from the origin")
